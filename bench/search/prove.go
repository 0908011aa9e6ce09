package search

import (
	"context"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// A suspicion becomes a finding when it has come again, has been shrunk, and has then
// come again on new instances.

// suspicion is a schedule that broke a property once.
type suspicion struct {
	Schedule
	seen time.Time
	// took is how long the schedule had been playing.
	took time.Duration
}

// inquiry is the work on one property. Its fields need searcher.mu.
type inquiry struct {
	next    *suspicion
	busy    bool
	finding *result.Finding
	// unsteady counts the suspicions that could not be proven.
	unsteady int
	// doubt, if set, says why a suspicion was neither proven nor refuted.
	doubt string
}

// suspect has a play's schedule looked into, if it could improve on what is known.
func (s *searcher) suspect(b breach, p *play) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q, schedule := s.inquiries[b.property], p.leadingTo(b)
	// The cheapest may all rest on luck, so after one that did, the latest has a turn.
	dearer := q.next != nil && q.next.cost() <= schedule.cost() && q.unsteady%2 == 0
	if dearer || !q.improvedBy(schedule) {
		return
	}
	q.next = &suspicion{schedule, b.at, b.at.Sub(p.start)}
	if !q.busy {
		q.busy = true
		s.proofs.Go(func() { s.inquire(b.property, q) })
	}
}

// improvedBy reports whether a schedule could make a shorter finding, or a steadier one.
func (q *inquiry) improvedBy(schedule Schedule) bool {
	return q.finding == nil || 2*q.finding.Broke < q.finding.Replays || len(schedule.Steps) < len(q.finding.Steps)
}

// cost ranks schedules by how long they take to shrink.
func (s Schedule) cost() time.Duration {
	cost := time.Duration(len(s.Steps)) * max(s.TTL, 100*time.Millisecond)
	for _, step := range s.Steps {
		cost += s.ttls(step.ttls)
	}
	return cost
}

func (s *searcher) inquire(property result.Property, q *inquiry) {
	for {
		s.mu.Lock()
		next, first := q.next, q.finding == nil
		q.next, q.busy = nil, next != nil && q.improvedBy(next.Schedule)
		busy := q.busy
		s.mu.Unlock()
		if !busy {
			return
		}
		finding, proven := s.prove(s.ctx, property, next.Schedule)
		if !proven && first && !s.isOutOfTime() && s.mayRace(property, next) {
			finding, proven = s.proveRace(s.ctx, property, next.Schedule)
		}
		if proven {
			finding.SeenMS, finding.ProvenMS = result.MS(next.seen.Sub(s.began)), result.MS(time.Since(s.began))
			s.report(q, finding)
		} else if s.ctx.Err() == nil {
			s.mu.Lock()
			q.unsteady++
			if s.isOutOfTime() {
				q.doubt = "it seemed to break, and time ran out before the proof; search for longer"
			}
			s.mu.Unlock()
		}
	}
}

func (s *searcher) report(q *inquiry, finding result.Finding) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if q.finding != nil {
		finding.SeenMS, finding.ProvenMS = q.finding.SeenMS, q.finding.ProvenMS
	}
	q.finding = &finding
	if s.StopAt != nil && s.StopAt(finding) {
		s.stop(errStopped)
	}
}

// ttlsToProve are those with which to try a suspicion, in order. A shorter one than its own
// makes a quicker proof. A busy machine can use up a short lease between two steps, so the
// last is a longer one.
func (p *profile) ttlsToProve(property result.Property, own time.Duration) []time.Duration {
	ttls := []time.Duration{own}
	needsLong := property == result.PropertyOrphan || property == result.PropertyMinority
	if own > p.usualTTL() && !needsLong {
		ttls = []time.Duration{p.usualTTL(), own}
	}
	if next := slices.Index(p.ttls, own) + 1; next < len(p.ttls) && (own < wholeSecond || needsLong) {
		ttls = append(ttls, p.ttls[next])
	}
	return ttls
}

// prove looks for a form of the schedule that breaks the property in most plays. Shrinking
// can leave one that needs luck, and is then done again with more care.
func (s *searcher) prove(ctx context.Context, property result.Property, schedule Schedule) (result.Finding, bool) {
	for _, schedule.TTL = range s.lock.ttlsToProve(property, schedule.TTL) {
		for _, bar := range []standard{mostly, everyTime} {
			if s.isOutOfTime() {
				return result.Finding{}, false
			}
			if !s.comesAgain(ctx, property, schedule, bar) {
				break
			}
			shrunk := s.shrink(ctx, property, schedule, bar)
			if finding, confirmed := s.confirm(ctx, property, shrunk); confirmed {
				return finding, true
			}
		}
	}
	return result.Finding{}, false
}

// isOutOfTime reports whether proofs have gone on so long after the budget that they must
// end with what they have.
func (s *searcher) isOutOfTime() bool {
	const overtime = 45 * time.Second
	return time.Since(s.began) > s.Budget+overtime
}

// confirm needs most plays of each round to break the property.
func (s *searcher) confirm(ctx context.Context, property result.Property, schedule Schedule) (result.Finding, bool) {
	playRound := func(schedule Schedule) []*play {
		r := s.round(ctx, schedule, s.lock.restsOnTime(property))
		if r.blamesMachine(property) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.inquiries[property].doubt = "it broke even with no fault, for which a busy machine may be to blame"
		}
		return r.breaking(property)
	}
	inTurn := sideBySide[[]*play]
	if s.lock.restsOnTime(property) {
		inTurn = lists.Map[Schedule, []*play] // so that one bad moment of the machine is not enough
	}
	rounds := inTurn(slices.Repeat([]Schedule{schedule}, proofRounds), playRound)
	if !steady(rounds) {
		return result.Finding{}, false
	}
	broken := slices.Concat(rounds...)
	return s.findingOf(property, broken, proofRounds*playsPerRound), true
}

// steady takes the plays of each round that broke a property.
func steady(rounds [][]*play) bool {
	return !slices.ContainsFunc(rounds, func(broken []*play) bool { return 2*len(broken) < playsPerRound })
}

// restsOnTime reports whether a machine that is slow enough could break the property.
func (p *profile) restsOnTime(property result.Property) bool {
	if property == result.PropertyOverlap && p.subprocess && p.renews {
		return true // Word of a lost lease has a pipe to pass.
	}
	return !slices.Contains([]result.Property{result.PropertyOverlap, result.PropertyFence, result.PropertyInterference}, property)
}

// mayRace reports whether a suspicion is worth many plays, as a race that no step can
// force. That needs a quick schedule, and a breach that the machine cannot have caused.
func (s *searcher) mayRace(property result.Property, suspected *suspicion) bool {
	const quick = 1500 * time.Millisecond
	return !s.lock.restsOnTime(property) && suspected.took < quick
}

func (s *searcher) proveRace(ctx context.Context, property result.Property, schedule Schedule) (result.Finding, bool) {
	if !s.comesAgain(ctx, property, schedule, sometimes) {
		return result.Finding{}, false
	}
	schedule = s.shrink(ctx, property, schedule, sometimes)
	var broken []*play
	for played := playsPerRound; played <= racePlays && ctx.Err() == nil; played += playsPerRound {
		if broken = append(broken, s.round(ctx, schedule, false).breaking(property)...); len(broken) >= playsPerRound {
			return s.findingOf(property, broken, played), true
		}
	}
	return result.Finding{}, false
}
