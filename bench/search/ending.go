package search

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// Every schedule ends alike. The faults end, and Z tries for a lock that is held. Then
// every holder releases, and Z and each instance that is still alive must get the lock.

const leastTryTime = 250 * time.Millisecond

// tryTime is the deadline of one of the ending's calls.
func (p *profile) tryTime() time.Duration { return max(leastTryTime, 3*p.takesIn) }

func (p *play) end() {
	p.locked(func() { p.stepCalls = len(p.calls) })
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
	// A lock may keep what makes it free, such as a token in a list, among the keys that were
	// lost. One that overstays may rightly be kept for longer than a schedule lasts.
	if broken || p.has(loseKey, failOver) || p.lock.overstays && len(p.faults()) > 0 {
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
		if h == nil || h.renewed {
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
		if slices.ContainsFunc(p.holds, func(h *hold) bool { return h.goodAt(time.Now()) || h.open() && h.renewed }) {
			try = p.acquire(clientZ, p.TTL, p.lock.tryTime())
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
