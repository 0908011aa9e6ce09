package search

import (
	"context"
	"math"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// shrink returns a schedule that still breaks the property, from which no step can go
// and in which no step can be plainer.
func (s *searcher) shrink(ctx context.Context, property result.Property, schedule Schedule, bar standard) Schedule {
	return shrink(schedule, func(candidates []Schedule) []bool {
		return sideBySide(candidates, func(c Schedule) bool { return !s.isOutOfTime() && s.comesAgain(ctx, property, c, bar) })
	}).renamed().waitsJoined()
}

// leadingTo is a play's schedule without the steps that had no part in a breach: those
// that did nothing, and those that came after it.
func (p *play) leadingTo(b breach) Schedule {
	schedule := Schedule{TTL: p.TTL}
	for _, step := range p.done {
		if step.began.Before(b.at) && (!step.verb.isTrap() || p.sprang(step.Step)) {
			schedule.Steps = append(schedule.Steps, step.Step)
		}
	}
	if len(schedule.Steps) == 0 {
		return p.Schedule // The ending alone broke it, and a file needs a step.
	}
	return schedule.waitsJoined()
}

// edit puts a plainer step, or none, in the place of one.
type edit struct {
	at    int
	steps []Step
}

// shrink tries every edit at once, and then as many together as it can. A try can take
// seconds, so it is the rounds that count, and not the tries.
func shrink(schedule Schedule, stillBreak func([]Schedule) []bool) Schedule {
	for {
		edits := schedule.edits()
		breaks := stillBreak(lists.Map(edits, func(e edit) Schedule { return schedule.edited([]edit{e}) }))
		var good []edit
		for i, e := range edits {
			if breaks[i] && (len(good) == 0 || good[len(good)-1].at != e.at) {
				good = append(good, e)
			}
		}
		if len(good) == 0 {
			return schedule
		}
		var combined []Schedule
		for n := len(good); n > 1; n-- {
			if c := schedule.edited(good[:n]); len(c.Steps) > 0 {
				combined = append(combined, c)
			}
		}
		if i := slices.Index(stillBreak(combined), true); i >= 0 {
			schedule = combined[i]
		} else {
			schedule = schedule.edited(good[:1])
		}
	}
}

// edits are in the order of the steps, with each step's removal first.
func (s Schedule) edits() (edits []edit) {
	for at, step := range s.Steps {
		if len(s.Steps) > 1 {
			edits = append(edits, edit{at: at})
		}
		for _, plainer := range step.plainer() {
			edits = append(edits, edit{at, []Step{plainer}})
		}
	}
	return edits
}

// edited applies edits of different steps, which are in order.
func (s Schedule) edited(edits []edit) Schedule {
	steps := slices.Clone(s.Steps)
	for _, e := range slices.Backward(edits) {
		steps = slices.Replace(steps, e.at, e.at+1, e.steps...)
	}
	return Schedule{TTL: s.TTL, Steps: steps}
}

// plainer returns the step with one detail less, in each way that it can be.
func (s Step) plainer() (steps []Step) {
	without := func(has bool, remove func(*Step)) {
		if step := s; has {
			remove(&step)
			steps = append(steps, step)
		}
	}
	without(len(s.clients) > 1, func(s *Step) { s.clients = s.clients[:1] })
	without(len(s.clients) > 1, func(s *Step) { s.clients = s.clients[1:] })
	without(s.verb == acquire && s.ttls > 0, func(s *Step) { s.ttls = 0 })
	without(s.after > 0, func(s *Step) { s.after = 0 })
	without(s.verb.isTrap() && s.times != 1, func(s *Step) { s.times = 1 })
	without(s.times > 2, func(s *Step) { s.times = always })
	without(len(s.nodes) > 0, func(s *Step) { s.nodes = nil })
	return steps
}

// renamed is the same schedule, with its first callers named A and B where the names make
// no difference.
func (s Schedule) renamed() Schedule {
	callers := s.callers()
	if slices.Contains(callers, clientA2) && !slices.Contains(callers, clientA) {
		return s.withClients(map[client]client{clientA2: clientA}).renamed()
	}
	if len(callers) > 0 && callers[0] == clientB && !slices.Contains(callers, clientA2) {
		return s.withClients(map[client]client{clientA: clientB, clientB: clientA})
	}
	return s
}

// callers are the clients that the calls name, in order.
func (s Schedule) callers() (callers []client) {
	for _, step := range s.Steps {
		if !step.verb.isFault() {
			callers = append(callers, step.clients...)
		}
	}
	return callers
}

func (s Schedule) withClients(names map[client]client) Schedule {
	s.Steps = lists.Map(s.Steps, func(step Step) Step {
		step.clients = lists.Map(step.clients, func(c client) client {
			if name, changes := names[c]; changes {
				return name
			}
			return c
		})
		return step
	})
	return s
}

// waitsJoined is the same schedule, with one wait for each run of them.
func (s Schedule) waitsJoined() Schedule {
	var steps []Step
	for _, step := range s.Steps {
		if last := len(steps) - 1; last >= 0 && step.verb == wait && steps[last].verb == wait {
			steps[last].ttls = math.Round(100*(steps[last].ttls+step.ttls)) / 100
		} else {
			steps = append(steps, step)
		}
	}
	return Schedule{TTL: s.TTL, Steps: steps}
}
