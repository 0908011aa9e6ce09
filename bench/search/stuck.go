package search

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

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
// for a lock that counts in seconds.
func (p *play) stuckAfter() (limit time.Duration) {
	p.locked(func() { limit = 2*p.TTL + 2*time.Second + p.queueAllowance() })
	return limit
}

// queueAllowance is for the places in a queue that waiters may have left behind, when a
// fault kept them from withdrawing. It needs p.mu.
func (p *play) queueAllowance() (allowance time.Duration) {
	const forEach = 5 * time.Second
	if !p.lock.waits || len(p.faults()) == 0 || p.stepCalls < 2 {
		return 0
	}
	for _, c := range p.calls[:p.stepCalls] {
		gone := c.err != nil || c.ended.IsZero() && p.instances[c.client.instance()].crashed
		if c.verb == acquire && gone {
			allowance += forEach
		}
	}
	return allowance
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
	began := time.Now()
	judgesOrphan := p.mayNotOrphan()
	for again := false; p.ctx.Err() == nil; again = true {
		if c == clientZ && !p.awaitWaiters() {
			return false
		}
		limit := p.stuckAfter()
		attempt, granted := p.try(c, again, p.lock.tryTime(), time.Now().Add(limit))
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
		sleep(p.ctx, time.Until(attempt.began.Add(min(p.TTL/4, leastTryTime))))
	}
	return false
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
