package search

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// minorityIsCut reports whether the schedule's only faults have cut one instance off from
// a minority of the nodes for good. Only a long TTL leaves room for any node timeout.
func (p *play) minorityIsCut() (instance int, cut bool) {
	faults := p.faults()
	if p.TTL < 2*time.Second || len(faults) == 0 || !p.trapsOnlyMinority(faults) {
		return 0, false
	}
	instance = faults[0].clients[0].instance()
	return instance, !slices.ContainsFunc(faults, func(s Step) bool { return s.times != always || s.clients[0].instance() != instance })
}

// trapsOnlyMinority reports whether the faults are traps that leave the lock a majority of
// its nodes untouched.
func (p *play) trapsOnlyMinority(faults []Step) bool {
	var nodes []int
	for _, step := range faults {
		if !step.verb.isTrap() {
			return false
		}
		nodes = append(nodes, p.servers.numbers(step.nodes)...)
	}
	slices.Sort(nodes)
	return p.lock.spans && 2*len(slices.Compact(nodes)) < len(p.servers.masters)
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
		sleep(p.ctx, leastTryTime)
	}
	p.locked(func() {
		p.breaks(result.PropertyMinority, result.CostsTime, "%s could reach a majority of the nodes, and could not get the free lock in %s, with a TTL of %s.",
			client(instance), span(time.Since(began)), span(p.TTL))
	})
}
