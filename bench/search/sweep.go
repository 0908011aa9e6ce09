package search

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/lists"
)

// sweep is the schedules that are not left to chance: each fault on each of the lock's
// commands, in each of a few situations. A slow lock has time for little else.
type sweep struct {
	mu   sync.Mutex
	left []Schedule
}

// situation is a schedule with a place for a fault of A.
type situation struct {
	steps string
	// long means the longest TTL, which orphan needs. Steps that wait are better off without.
	long bool
	// hangs means that the fault must make A wait.
	hangs bool
}

const faultPlace = "FAULT"

var situations = []situation{
	{steps: "FAULT | acquire A", long: true},
	{steps: "FAULT | acquire A | cancel A", long: true, hangs: true},
	{steps: "FAULT | acquire A | wait 0.6 ttl", long: true, hangs: true},
	{steps: "FAULT | acquire A | crash A", hangs: true},
	{steps: "FAULT | acquire A | acquire B | release B", hangs: true},
	{steps: "FAULT | acquire A | wait 1.2 ttl | acquire B", hangs: true},
	{steps: "FAULT | acquire A | wait 0.4 ttl | heal A | wait 0.75 ttl", hangs: true},
	{steps: "acquire A | FAULT | release A"},
	{steps: "acquire A | FAULT | release A | wait 1.2 ttl | acquire B", hangs: true},
	{steps: "acquire B | FAULT | acquire A"},
	{steps: "acquire B | FAULT | acquire A | release B", hangs: true},
	{steps: "acquire B | wait 1.2 ttl | FAULT | acquire A | acquire C", hangs: true},
}

// renewing has B try all through a lease, whenever in it the renewals come.
var renewing = situation{steps: "acquire A | FAULT" + strings.Repeat(" | wait 0.2 ttl | acquire B", 5)}

var failingOver = situation{steps: "lag-replicas | acquire A | wait 0.6 ttl | fail-over"}

// with puts a fault in its place.
func (c situation) with(fault []Step, ttl time.Duration) Schedule {
	schedule := Schedule{TTL: ttl}
	for text := range strings.SplitSeq(c.steps, " | ") {
		if text == faultPlace {
			schedule.Steps = append(schedule.Steps, fault...)
			continue
		}
		step, _ := ParseStep(text) // A test reads them all.
		schedule.Steps = append(schedule.Steps, step)
	}
	return schedule
}

// sweepSchedules are in a random order, so that a short search sees some of each kind.
func (s *searcher) sweepSchedules(r *rand.Rand) (schedules []Schedule) {
	ttls, usual, long := s.lock.ttls, s.lock.usualTTL(), slices.Max(s.lock.ttls)
	applying := situations
	if s.lock.renews {
		applying = append(slices.Clip(applying), renewing)
	}
	if s.lock.usesReplicas() {
		schedules = append(schedules, failingOver.with(nil, usual))
	}
	for _, fault := range s.sweepFaults() {
		hangs := Schedule{Steps: fault}.has(holdRequest, holdReply, lagReplicas)
		for _, c := range lists.Filter(applying, func(c situation) bool { return hangs || !c.hangs }) {
			ttl := usual
			if c.long {
				ttl = long
			}
			schedules = append(schedules, c.with(fault, ttl))
		}
	}
	for _, ttl := range ttls {
		// A lease lasts as long as it says, and one that spans nodes may be over before the vote.
		schedules = append(schedules, situation{steps: "acquire A | wait 0.9 ttl"}.with(nil, ttl))
		if s.lock.spans && ttl < wholeSecond {
			schedules = append(schedules, situation{steps: "hold-reply A node 1 | acquire A | wait 2 ttl"}.with(nil, ttl))
		}
	}
	r.Shuffle(len(schedules), func(i, j int) { schedules[i], schedules[j] = schedules[j], schedules[i] })
	return schedules
}

// sweepFaults strike each command once, all of them, and what follows an error.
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
		w.left = schedules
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
