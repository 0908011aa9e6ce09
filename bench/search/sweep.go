package search

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// sweep is the schedules that are not left to chance. A lone client holds the lock to the
// end of each TTL, and meets each fault on each of its commands. The faults come with the
// longest TTL, which orphan and minority need, and with which chance reaches few.
type sweep struct {
	mu   sync.Mutex
	left []Schedule
}

var victimTakes = Step{verb: acquire, clients: []client{victim}}

func (s *searcher) newSweep(r *rand.Rand) *sweep {
	w := &sweep{}
	for _, ttl := range s.lock.ttls {
		w.left = append(w.left, Schedule{TTL: ttl, Steps: []Step{victimTakes, {verb: wait, ttls: 0.9}}})
	}
	if s.lock.commands == 0 {
		return w
	}
	long := slices.Max(s.lock.ttls)
	nodeSets := [][]int{nil}
	all := s.servers.numbers(nil)
	if s.lock.spans {
		nodeSets = append(nodeSets, all[:len(all)/2+1])
	}
	for _, kind := range traps {
		for after := range s.lock.commands + 1 {
			for _, nodes := range nodeSets {
				w.add(long, Step{verb: kind, clients: []client{victim}, nodes: nodes, after: after, times: 1})
			}
		}
		if s.lock.spans {
			for _, nodes := range [][]int{all[:1], all[len(all)/2+1:]} {
				cut := Step{verb: kind, clients: []client{victim}, nodes: nodes, times: always}
				w.left = append(w.left, Schedule{TTL: long, Steps: []Step{cut}})
			}
		}
	}
	if slices.Contains(s.lock.faultKinds(), lagReplicas) {
		w.add(long, Step{verb: lagReplicas})
	}
	r.Shuffle(len(w.left), func(i, j int) { w.left[i], w.left[j] = w.left[j], w.left[i] })
	return w
}

// add has a fault strike an acquire and a release. An acquire that hangs is also given up
// by its caller, and given the time to give up by itself.
func (w *sweep) add(ttl time.Duration, fault Step) {
	take := victimTakes
	forms := [][]Step{{fault, take}, {take, fault, {verb: release, clients: take.clients}}}
	if fault.verb == holdRequest || fault.verb == holdReply || fault.verb == lagReplicas {
		forms = append(forms, []Step{fault, take, {verb: cancel, clients: take.clients}}, []Step{fault, take, {verb: wait, ttls: 0.6}})
	}
	for _, steps := range forms {
		w.left = append(w.left, Schedule{TTL: ttl, Steps: steps})
	}
}

// take returns a schedule that fits, if one is left, and returns it only once.
func (w *sweep) take(fits func(Schedule) bool) (Schedule, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	i := slices.IndexFunc(w.left, fits)
	if i < 0 {
		return Schedule{}, false
	}
	schedule := w.left[i]
	w.left = slices.Delete(w.left, i, i+1)
	return schedule, true
}
