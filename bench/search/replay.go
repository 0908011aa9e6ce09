package search

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/lockimpl"
)

// check reports why the servers cannot play a schedule.
func (s *searcher) check(schedule Schedule) error {
	if schedule.TTL < time.Millisecond {
		return fmt.Errorf("the schedule's TTL must be at least 1ms, not %v", schedule.TTL)
	}
	for i, step := range schedule.Steps {
		switch nodes := len(s.servers.masters); {
		case step.verb == "":
			return fmt.Errorf("step %d is empty: make steps with ParseStep", i+1)
		case slices.Max(s.servers.numbers(step.nodes)) > nodes:
			return fmt.Errorf("%w: step %d, %q, names a node that is not among the %d of this topology", lockimpl.ErrUnsupported, i+1, step, nodes)
		case step.verb == lagReplicas && !s.servers.target.Topology.Replicated():
			return fmt.Errorf("%w: step %d, %q, needs replicas: use %s", lockimpl.ErrUnsupported, i+1, step, lockimpl.TopologiesThat(lockimpl.Topology.Replicated))
		}
	}
	return nil
}

// replay plays the rounds of a proof. One breach of a property that does not rest on time
// is enough, since no machine can have caused it. The others must come in most plays of
// each round.
func (s *searcher) replay(schedule Schedule, out *result.Trial) {
	began := time.Now()
	var rounds []round
	var plays []*play
	// A race that no step can force needs more plays, which a quick schedule has time for.
	awaitsRace := func() bool {
		const raceTime = 2 * time.Second
		broken := slices.ContainsFunc(plays, func(p *play) bool { return len(p.breaches) > 0 })
		return !broken && len(plays) < racePlays && time.Since(began) < raceTime
	}
	for s.ctx.Err() == nil && (len(rounds) < proofRounds || awaitsRace()) {
		r := s.round(s.ctx, schedule, true)
		rounds, plays = append(rounds, r), append(plays, r.plays...)
	}
	for _, p := range plays {
		s.extent.add(p)
	}
	out.Schedules = s.extent.summary(&s.lock, []time.Duration{schedule.TTL}, time.Since(began))
	for _, property := range result.Properties {
		broken := lists.Map(rounds, func(r round) []*play { return r.breaking(property) })
		if all := slices.Concat(broken...); len(all) > 0 && (steady(broken) || !s.lock.restsOnTime(property)) {
			out.Schedules.Findings = append(out.Schedules.Findings, s.findingOf(property, all, len(plays)))
		} else if n := len(lists.Filter(plays, func(p *play) bool { return p.broke(property) })); n > 0 {
			out.Schedules.Unsteady++
			out.Untested = append(out.Untested, fmt.Sprintf("%s broke in %d of %d plays, for which a busy machine may be to blame", property, n, len(plays)))
		}
	}
	if len(out.Schedules.Findings) > 0 || len(plays) == 0 {
		return
	}
	out.Schedules.Events = trimmed(plays[0].record())
	rightlyRefused := s.lock.grants && s.lock.confirms && schedule.has(failOver)
	if !rightlyRefused && !slices.ContainsFunc(plays, func(p *play) bool { return len(p.holds) > 0 }) {
		out.Untested = append(out.Untested, "no lock was granted")
	}
	if s.lock.commands == 0 {
		out.Untested = append(out.Untested, unseenCommands)
	}
	for _, step := range schedule.Steps {
		if step.verb.isTrap() && !slices.ContainsFunc(plays, func(p *play) bool { return p.sprang(step) }) {
			out.Schedules.Notes = append(out.Schedules.Notes, fmt.Sprintf("The step %q caught no command.", step))
		}
	}
}
