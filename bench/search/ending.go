package search

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
)

// Every schedule ends alike. The faults end, and Z tries for a lock that is held. Then
// every holder releases, and Z and each instance that is still alive must get the lock.

// tryTime is the deadline of one of the ending's calls.
const tryTime = 250 * time.Millisecond

func (p *play) end() {
	p.awaitDueTelling()
	if instance, ok := p.minorityIsCut(); ok {
		p.testMinority(instance)
	}
	p.healAll()
	p.observe()
	p.awaitEarlyExpiry()
	p.challenge()
	p.awaitDueTelling()
	broken := false
	p.locked(func() { broken = len(p.breaches) > 0 })
	// A lock may keep what makes it free, such as a token in a list, among the keys that were lost.
	if broken || p.has(loseKey, failOver) {
		return
	}
	p.drain()
	if !p.testProgress(clientZ) {
		return
	}
	p.cancelWaiters()
	for _, c := range []client{clientA, clientB} {
		alive := false
		p.locked(func() { alive = p.used(c.instance()) && !p.instances[c.instance()].crashed })
		if alive && !p.testProgress(c) {
			return
		}
	}
}

// awaitDueTelling waits while a holder has lost its lease and may yet be told in time.
func (p *play) awaitDueTelling() {
	for due := p.lock.renews; due && p.ctx.Err() == nil; {
		p.locked(func() {
			p.judge()
			_, broken := p.breachOf(result.PropertyNotTold)
			due = !broken && slices.ContainsFunc(p.holds, func(h *hold) bool {
				deadline, since, _ := p.tellBy(h)
				return !deadline.IsZero() && (since.Before(time.Now()) || !h.displaced.IsZero())
			})
		})
		if due {
			sleep(p.ctx, p.TTL/8)
		}
	}
}

func (p *play) healAll() {
	p.strikeNodes(catchUp, slices.Clone(p.lagging))
	var struck []int
	for _, step := range p.faults() {
		if step.verb.isTrap() || step.verb == freeze {
			struck = append(struck, step.clients[0].instance())
		} else if step.verb == heal {
			struck = slices.DeleteFunc(struck, func(i int) bool { return i == step.clients[0].instance() })
		}
	}
	for instance := range instanceCount {
		if slices.Contains(struck, instance) {
			p.strikeInstance(heal, instance)
		}
	}
}

// awaitEarlyExpiry waits for names that the servers will drop while their holder still
// counts on them. It only chooses when Z tries: whether Z gets the lock is what is judged.
func (p *play) awaitEarlyExpiry() {
	const pastExpiry = 2 * time.Millisecond
	var last time.Time
	p.locked(func() {
		h := p.sighting.holder
		if h == nil || h.lost != nil {
			return
		}
		for _, value := range p.sighting.found {
			if gone := value.expires.Add(pastExpiry); h.goodAt(p.soon(gone)) {
				last = latest(last, gone)
			}
		}
	})
	sleep(p.ctx, time.Until(last))
}

// challenge has Z try for the lock, if a holder counts on it.
func (p *play) challenge() {
	var try *call
	p.locked(func() {
		if slices.ContainsFunc(p.holds, func(h *hold) bool { return h.goodAt(time.Now()) || h.open() && h.lost != nil }) {
			try = p.acquire(clientZ, p.TTL, tryTime)
		}
	})
	if try != nil {
		p.settle(try)
		p.observe()
	}
}

// drain has every holder release, now and from now on.
func (p *play) drain() {
	var releases []*call
	p.locked(func() {
		p.draining = true
		for _, h := range p.holds {
			if h.ended.IsZero() {
				releases = append(releases, p.release(h))
			}
		}
	})
	p.settle(releases...)
}

func (p *play) cancelWaiters() {
	var waiters []*call
	p.locked(func() { waiters = p.waiters() })
	for _, c := range waiters {
		c.cancel()
	}
	p.settle(waiters...)
}

func (p *play) waiters() []*call { return p.pending(func(c *call) bool { return c.verb == acquire }) }

// try has a client call Acquire, and waits for its answer and its release until a time.
// A TTL too short for a busy machine is no reason to fail, so later tries have a longer one.
func (p *play) try(c client, again bool, patience time.Duration, until time.Time) (attempt *call, granted bool) {
	ttl := p.TTL
	if again && slices.Contains(p.lock.ttls, wholeSecond) {
		ttl = max(ttl, wholeSecond)
	}
	p.locked(func() { attempt = p.acquire(c, ttl, patience) })
	for busy := true; busy && p.ctx.Err() == nil && time.Now().Before(until); {
		p.awaitChange(time.Until(until))
		p.locked(func() {
			granted = !attempt.ended.IsZero() && attempt.err == nil
			busy = len(p.pending(func(other *call) bool { return other.client == c && !other.began.Before(attempt.began) })) > 0
		})
	}
	return attempt, granted
}

// stuckAfter is how long the lock may be out of reach when everyone has gone. It allows
// for a lock that counts in seconds, and for the place in a queue of a waiter that crashed.
func (p *play) stuckAfter() time.Duration {
	limit := 2*p.TTL + 2*time.Second
	p.locked(func() {
		for _, c := range p.calls {
			failed := c.verb == acquire && c.client != clientZ && (c.err != nil || c.ended.IsZero())
			if failed && p.lock.waits && c != p.calls[0] && len(p.faults()) > 0 {
				limit += 5 * time.Second
				return
			}
		}
	})
	return limit
}

// lastProgress is when a call last gave or gave up the lock, or else since.
func (p *play) lastProgress(since time.Time) time.Time {
	p.locked(func() {
		for _, c := range p.calls {
			if c.verb == release || c.err == nil {
				since = latest(since, c.ended)
			}
		}
	})
	return since
}

// testProgress has a client keep trying for a lock that nobody holds, and reports whether
// it got it. Clients that are already waiting get their turn first.
func (p *play) testProgress(c client) bool {
	began, limit := time.Now(), p.stuckAfter()
	judgesOrphan := p.mayNotOrphan()
	for again := false; p.ctx.Err() == nil; again = true {
		if c == clientZ && !p.awaitWaiters() {
			return false
		}
		attempt, granted := p.try(c, again, tryTime, time.Now().Add(limit))
		free := p.lastProgress(began)
		blocked := time.Since(free) - p.slack()
		p.locked(func() {
			p.tests(result.PropertyStuck)
			if judgesOrphan {
				p.tests(result.PropertyOrphan)
			}
		})
		switch {
		case granted:
			return true
		case blocked > limit:
			p.blocked(result.PropertyStuck, "Everyone had released or crashed, and %s could not get the lock in %s, with a TTL of %s.", c, free)
			return false
		case judgesOrphan && p.pastCleaningUp(attempt, free):
			p.blocked(result.PropertyOrphan, "Nobody held the lock, and yet %s could not get it in %s, with a TTL of %s.", c, free)
			judgesOrphan = false // It may be stuck too.
		}
		sleep(p.ctx, time.Until(attempt.began.Add(min(p.TTL/4, tryTime))))
	}
	return false
}

// pastCleaningUp reports whether an attempt was refused so long after the last call had
// ended that nothing but an expiry would have freed the lock. That is most of a TTL, or
// less if a key that was written when the call began is about to expire.
func (p *play) pastCleaningUp(attempt *call, free time.Time) (past bool) {
	const leastBlocked = 400 * time.Millisecond
	tried := attempt.began.Sub(free) - p.slack()
	if tried > p.ttls(0.45) && time.Since(free)-p.slack() > p.ttls(0.7) {
		return true
	}
	p.locked(func() {
		asked := p.start
		for _, c := range p.calls {
			if c.verb == acquire && c.client != clientZ {
				asked = c.began
			}
		}
		past = tried > leastBlocked && attempt.began.Sub(asked) > p.ttls(0.8)
	})
	return past
}

// blocked records that a client has been kept from a free lock, and what stands in its way.
func (p *play) blocked(property result.Property, format string, c client, since time.Time) {
	names := p.lock.held
	if len(names) == 0 {
		names = p.lock.names
	}
	found, err := p.servers.read(p.ctx, names.names(p.key))
	if err != nil {
		p.abort(err)
	}
	left := ""
	var last time.Time
	for _, value := range found {
		if value.expires.IsZero() {
			left = " Its key has no expiry."
			break
		}
		last = latest(last, value.expires)
		left = fmt.Sprintf(" Its key had %s left.", span(time.Until(last)))
	}
	p.locked(func() {
		p.breaks(property, result.CostsTime, format+"%s", c, span(time.Since(since)), span(p.TTL), left)
	})
}

// mayNotOrphan reports whether the lock had every chance to leave no key behind. Then
// nothing was struck, or only the first acquire, once on each node, before anyone else
// came. A request that is held can arrive after any cleaning up, so it never counts.
func (p *play) mayNotOrphan() (may bool) {
	faults := lists.Filter(p.faults(), func(s Step) bool {
		return !slices.Contains([]verb{heal, flushScripts, lagReplicas, catchUp}, s.verb)
	})
	if p.TTL < wholeSecond || len(faults) > 1 {
		return false
	}
	if len(faults) == 0 {
		return true
	}
	trap := faults[0]
	if !trap.verb.isTrap() || trap.verb == holdRequest || trap.times != 1 {
		return false
	}
	messages := p.tap.Messages()
	strikes := lists.Filter(messages, func(m gate.Message) bool { return m.Fault != "" && !m.Reply })
	if len(strikes) == 0 {
		return true
	}
	p.locked(func() {
		first, last := p.calls[0], strikes[len(strikes)-1].At
		alone := len(p.calls) == 1 || p.calls[1].began.After(last)
		during := first.ended.IsZero() || first.ended.After(last)
		// A caller that leaves is a second fault, unless it left during the one held reply.
		leaves := !first.cancelled.IsZero() || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.verb == acquire && s.ttls > 0 })
		answered := slices.ContainsFunc(messages, func(m gate.Message) bool { return m.Late && m.At.Before(first.ended) })
		timedOutToo := !first.cancelled.IsZero() && !answered && first.ended.Sub(first.cancelled) > 4*quietTime
		may = alone && during && (!leaves || trap.verb == holdReply && !timedOutToo)
	})
	return may
}

// awaitWaiters waits while clients wait and the lock is free. It reports false if one
// sleeps far longer than it has to.
func (p *play) awaitWaiters() bool {
	const firstLook, looks = 30 * time.Millisecond, 100 * time.Millisecond
	free := time.Now()
	for pause := firstLook; p.ctx.Err() == nil; pause = looks {
		var waiters []*call
		var limit time.Duration
		p.locked(func() { waiters, limit = p.waiters(), p.wakeLimit(free) })
		waiters = lists.Filter(waiters, func(c *call) bool { return c.client != clientZ && c.cancelled.IsZero() })
		if len(waiters) == 0 || !p.lock.waits || len(p.lock.held) == 0 {
			return true
		}
		p.locked(func() { p.tests(result.PropertyMissedWakeup) })
		p.awaitChange(pause)
		if waiters[0].isDone() || time.Since(free) < firstLook {
			continue
		}
		found, err := p.servers.read(p.ctx, p.lock.held.names(p.key))
		free = p.lastProgress(free)
		switch {
		case err != nil:
			p.abort(err)
		case len(found) > 0 && time.Since(free) > firstLook:
			return true
		case len(found) == 0 && time.Since(free) > limit+p.slack() && !waiters[0].isDone():
			p.locked(func() {
				p.breaks(result.PropertyMissedWakeup, result.CostsTime, "%s was still waiting %s after the lock had become free. It usually takes at most %s.",
					waiters[0].client, span(time.Since(free)), span(p.lock.wakesIn))
			})
			return false
		}
	}
	return false
}

// wakeLimit is how long a waiter may sleep on a lock that has been free since a time. It
// allows for a back-off that doubles. If a message may have been lost, or a lease ran out,
// the waiter may also sleep until the key would have expired. It needs p.mu.
func (p *play) wakeLimit(free time.Time) time.Duration {
	limit := 400*time.Millisecond + 5*p.lock.wakesIn
	for _, c := range p.waiters() {
		limit = max(limit, 400*time.Millisecond+5*p.lock.wakesIn+2*free.Sub(c.began))
	}
	onlyDelays := !slices.ContainsFunc(p.faults(), func(s Step) bool { return s.verb != holdRequest && s.verb != holdReply && s.verb != heal })
	allSucceeded := !slices.ContainsFunc(p.calls, func(c *call) bool {
		return c.err != nil || !c.cancelled.IsZero() || c.client == clientZ && c.ended.IsZero()
	})
	if onlyDelays && allSucceeded {
		return limit
	}
	return limit + p.TTL + 2*time.Second
}

// minorityIsCut reports whether the schedule's only faults have cut one instance off from
// a minority of the nodes for good. Only a long TTL leaves room for any node timeout.
func (p *play) minorityIsCut() (instance int, cut bool) {
	faults := p.faults()
	if !p.lock.spans || p.TTL < 2*time.Second || len(faults) == 0 {
		return 0, false
	}
	var nodes []int
	for _, step := range faults {
		if !step.verb.isTrap() || step.times != always || step.clients[0].instance() != faults[0].clients[0].instance() {
			return 0, false
		}
		nodes = append(nodes, p.servers.numbers(step.nodes)...)
	}
	slices.Sort(nodes)
	return faults[0].clients[0].instance(), 2*len(slices.Compact(nodes)) < len(p.servers.masters)
}

func (p *play) testMinority(instance int) {
	p.cancelWaiters()
	p.drain()
	p.locked(func() { p.tests(result.PropertyMinority) })
	began, limit := time.Now(), p.TTL+2*time.Second
	for time.Since(began) < limit+p.slack() && p.ctx.Err() == nil {
		if _, granted := p.try(client(instance), false, p.TTL, began.Add(limit+p.slack())); granted {
			return
		}
		sleep(p.ctx, tryTime)
	}
	p.locked(func() {
		p.breaks(result.PropertyMinority, result.CostsTime, "%s could reach a majority of the nodes, and could not get the free lock in %s, with a TTL of %s.",
			client(instance), span(time.Since(began)), span(p.TTL))
	})
}
