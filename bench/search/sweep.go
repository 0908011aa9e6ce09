package search

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// sweep is the schedules that are not left to chance: each fault on each of the lock's
// commands, in each of a few situations. A slow lock has time for little else.
type sweep struct {
	mu   sync.Mutex
	left []Schedule
	// rounds counts the times that it has been begun.
	rounds int
}

// keepSweeping fills a sweep, and now and then again, since a busy machine can hide a breach.
func (s *searcher) keepSweeping() *sweep {
	const period = 12 * time.Second
	w, r := &sweep{}, rand.New(rand.NewPCG(uint64(s.Seed), 0))
	w.refill(s.sweepSchedules(r))
	go func() {
		for sleep(s.ctx, period); s.ctx.Err() == nil; sleep(s.ctx, period) {
			w.refill(s.sweepSchedules(r))
		}
	}()
	return w
}

// sweepSchedules are in a random order, so that a short search sees some of each kind.
func (s *searcher) sweepSchedules(r *rand.Rand) (schedules []Schedule) {
	add := func(c situation, fault []Step, ttl time.Duration) {
		if c.long {
			ttl = slices.Max(s.lock.ttls)
		}
		if !c.hangs || (Schedule{Steps: fault}).has(holdRequest, holdReply, lagReplicas) {
			schedules = append(schedules, c.with(fault, ttl))
		}
	}
	for _, fault := range s.sweepFaults() {
		for _, c := range s.lock.trapSituations() {
			add(c, fault, s.lock.usualTTL())
		}
	}
	for _, c := range s.lock.plainSituations() {
		add(c, nil, s.lock.usualTTL())
	}
	for _, ttl := range s.lock.ttls {
		for _, c := range s.lock.ttlSituations(ttl) {
			add(c, nil, ttl)
		}
	}
	r.Shuffle(len(schedules), func(i, j int) { schedules[i], schedules[j] = schedules[j], schedules[i] })
	return schedules
}

// sweepFaults strike each command once, all of them, and what follows an error or a lost reply.
func (s *searcher) sweepFaults() (faults [][]Step) {
	if s.lock.commands == 0 {
		return nil
	}
	nodeSets := [][]int{nil}
	if all := s.servers.numbers(nil); s.lock.spans {
		nodeSets = slices.CompactFunc(append(nodeSets, all[:1], all[:(len(all)-1)/2], all[(len(all)-1)/2:]), slices.Equal)
	}
	for _, nodes := range nodeSets {
		trap := func(kind verb, after, times int) Step {
			return Step{verb: kind, clients: []client{victim}, nodes: nodes, after: after, times: times}
		}
		for _, kind := range traps {
			faults = append(faults, []Step{trap(kind, 0, always)})
			for after := range s.lock.reach() {
				faults = append(faults, []Step{trap(kind, after, 1)})
			}
		}
		for errors := 1; errors < s.lock.reach(); errors++ {
			for _, kind := range []verb{holdRequest, holdReply} {
				faults = append(faults, []Step{trap(refuse, 0, errors), trap(kind, errors, always)})
			}
		}
		for after := range s.lock.reach() {
			faults = append(faults, []Step{trap(dropReply, 0, 1), trap(holdRequest, 1+after, 1)})
		}
	}
	if s.lock.usesReplicas() {
		faults = append(faults, []Step{{verb: lagReplicas}})
	}
	return faults
}

// refill begins the sweep, or begins it again if it is over.
func (w *sweep) refill(schedules []Schedule) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.left) == 0 {
		w.left, w.rounds = schedules, w.rounds+1
	}
}

// unplayed counts the schedules that have never been taken.
func (w *sweep) unplayed() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.rounds > 1 {
		return 0
	}
	return len(w.left)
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
