package search

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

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
	var longestWait time.Duration
	for _, c := range p.waiters() {
		longestWait = max(longestWait, free.Sub(c.began))
	}
	limit := 400*time.Millisecond + 5*p.lock.wakesIn + 2*longestWait
	onlyDelays := !slices.ContainsFunc(p.faults(), func(s Step) bool { return s.verb != holdRequest && s.verb != holdReply && s.verb != heal })
	allSucceeded := !slices.ContainsFunc(p.calls, func(c *call) bool {
		return c.err != nil || !c.cancelled.IsZero() || c.client == clientZ && c.ended.IsZero()
	})
	if onlyDelays && allSucceeded {
		return limit
	}
	return limit + p.TTL + 2*time.Second + p.queueAllowance()
}
