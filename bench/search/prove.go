package search

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// A suspicion becomes a finding when it has come again, has been shrunk, and has then
// broken in most plays of two rounds on new instances.
const (
	playsPerRound = 3
	proofRounds   = 2
)

// suspicion is a schedule that broke a property once.
type suspicion struct {
	Schedule
	seen time.Time
}

// inquiry is the work on one property. Its fields need searcher.mu.
type inquiry struct {
	next    *suspicion
	busy    bool
	finding *result.Finding
}

// suspect has a schedule looked into, if it could be shorter than what is known.
func (s *searcher) suspect(b breach, schedule Schedule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.inquiries[b.property]
	if !q.improvedBy(schedule) || q.next != nil && q.next.cost() <= schedule.cost() {
		return
	}
	q.next = &suspicion{schedule, b.at}
	if !q.busy {
		q.busy = true
		s.proofs.Go(func() { s.inquire(b.property, q) })
	}
}

func (q *inquiry) improvedBy(schedule Schedule) bool {
	return q.finding == nil || len(schedule.Steps) < len(q.finding.Steps)
}

// cost ranks schedules by how long they take to shrink.
func (s Schedule) cost() time.Duration {
	return time.Duration(len(s.Steps)) * max(s.TTL, 100*time.Millisecond)
}

func (s *searcher) inquire(property result.Property, q *inquiry) {
	for {
		s.mu.Lock()
		next := q.next
		q.next = nil
		q.busy = next != nil && q.improvedBy(next.Schedule)
		busy := q.busy
		s.mu.Unlock()
		if !busy {
			return
		}
		if finding, proven := s.prove(s.ctx, property, next.Schedule); proven {
			finding.SeenMS, finding.ProvenMS = result.MS(next.seen.Sub(s.began)), result.MS(time.Since(s.began))
			s.report(q, finding)
		} else if s.ctx.Err() == nil {
			s.extent.addUnsteady()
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

// prove turns a suspicion into a finding, if it can. A busy machine can use up a short
// lease between two steps, so a schedule that is not steady is tried with a longer one.
func (s *searcher) prove(ctx context.Context, property result.Property, schedule Schedule) (result.Finding, bool) {
	ttls := []time.Duration{schedule.TTL}
	if next := slices.Index(s.lock.ttls, schedule.TTL) + 1; next < len(s.lock.ttls) && schedule.TTL < wholeSecond {
		ttls = append(ttls, s.lock.ttls[next])
	}
	for _, schedule.TTL = range ttls {
		if !s.comesAgain(ctx, property, schedule) {
			continue
		}
		schedule = s.shrink(ctx, property, schedule).renamed()
		if finding, steady := s.confirm(ctx, property, schedule); steady {
			return finding, true
		}
	}
	return result.Finding{}, false
}

func (s *searcher) confirm(ctx context.Context, property result.Property, schedule Schedule) (result.Finding, bool) {
	var broken []*play
	for range proofRounds {
		plays := s.round(ctx, schedule, restsOnTime(property)).breaking(property)
		if 2*len(plays) < playsPerRound {
			return result.Finding{}, false
		}
		broken = append(broken, plays...)
	}
	return s.findingOf(property, broken, proofRounds*playsPerRound), true
}

// restsOnTime reports whether a machine that is slow enough could break the property.
func restsOnTime(property result.Property) bool {
	return !slices.Contains([]result.Property{result.PropertyOverlap, result.PropertyFence, result.PropertyInterference}, property)
}

// round is plays of one schedule at the same moment, each on new instances.
type round struct {
	plays []*play
	// control is the schedule without its faults, or nil.
	control *play
}

func (s *searcher) round(ctx context.Context, schedule Schedule, controlled bool) (r round) {
	schedules := slices.Repeat([]Schedule{schedule}, playsPerRound)
	// A lock that never grants has no control to pass.
	if controlled = controlled && s.lock.grants; controlled {
		schedules = append(schedules, schedule.control())
	}
	r.plays = sideBySide(schedules, func(schedule Schedule) *play { return s.playAnew(ctx, schedule) })
	if controlled {
		r.plays, r.control = r.plays[:playsPerRound], r.plays[playsPerRound]
	}
	r.plays = lists.Filter(r.plays, func(p *play) bool { return p != nil })
	return r
}

// control is the schedule without its faults. If it has none, it is only the ending.
func (s Schedule) control() Schedule {
	if len(s.faults()) == 0 {
		return Schedule{TTL: s.TTL}
	}
	return Schedule{TTL: s.TTL, Steps: lists.Filter(s.Steps, func(step Step) bool { return !step.verb.isFault() })}
}

// breaking returns the plays that broke a property, unless the machine may be to blame.
func (r round) breaking(property result.Property) []*play {
	if r.control != nil && restsOnTime(property) && r.control.broke(property) {
		return nil
	}
	return lists.Filter(r.plays, func(p *play) bool { return p.broke(property) })
}

// broke is false for a play that could not be finished, which is nil.
func (p *play) broke(property result.Property) bool {
	if p == nil {
		return false
	}
	_, broken := p.breachOf(property)
	return broken
}

// playAnew plays on new instances. If it cannot, it fails the search and returns nil.
func (s *searcher) playAnew(ctx context.Context, schedule Schedule) *play {
	c, dismiss, err := s.hire(ctx, schedule.TTL)
	if err != nil {
		s.stop(err)
		return nil
	}
	defer s.proofs.Go(dismiss)
	return s.replayOn(ctx, c, schedule)
}

func (s *searcher) replayOn(ctx context.Context, c *crew, schedule Schedule) *play {
	p, err := s.play(ctx, c, schedule, true)
	if err != nil {
		s.stop(err)
		return nil
	}
	return p
}

// comesAgain reports whether a schedule breaks a property in two plays of two, or else in
// three of four.
func (s *searcher) comesAgain(ctx context.Context, property result.Property, schedule Schedule) bool {
	broke := s.playTwice(ctx, property, schedule)
	return broke == 2 || broke == 1 && s.playTwice(ctx, property, schedule) == 2
}

// playTwice returns how many of the plays broke a property. It spares processes where it can.
func (s *searcher) playTwice(ctx context.Context, property result.Property, schedule Schedule) int {
	broke := sideBySide([]Schedule{schedule, schedule}, func(schedule Schedule) bool {
		if s.canShare(schedule) {
			return s.replayOn(ctx, s.shared, schedule).broke(property)
		}
		return s.playAnew(ctx, schedule).broke(property)
	})
	return len(lists.Filter(broke, func(broke bool) bool { return broke }))
}

func sideBySide[T any](schedules []Schedule, play func(Schedule) T) []T {
	outcomes := make([]T, len(schedules))
	var plays sync.WaitGroup
	for i, schedule := range schedules {
		plays.Go(func() { outcomes[i] = play(schedule) })
	}
	plays.Wait()
	return outcomes
}
