package search

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

const (
	playsPerRound = 3
	proofRounds   = 2
	// racePlays is how many plays a race has in which to show itself.
	racePlays = 36
)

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
	if r.blamesMachine(property) {
		return nil
	}
	return lists.Filter(r.plays, func(p *play) bool { return p.broke(property) })
}

// blamesMachine reports whether a property that rests on time broke with no fault too.
func (r round) blamesMachine(property result.Property) bool {
	return r.control.broke(property) && r.control.lock.restsOnTime(property)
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
	s.awaitTurn(ctx)
	defer s.proving.Add(-1)
	c, dismiss, err := s.hire(ctx, schedule.TTL)
	if err != nil {
		s.stop(err)
		return nil
	}
	defer s.proofs.Go(dismiss)
	return s.replayOn(ctx, c, schedule)
}

// awaitTurn spaces out the dozens of crews that a proof asks for at once. Their connecting
// would stall its own plays, and some locks' instances take megabytes.
func (s *searcher) awaitTurn(ctx context.Context) {
	const alwaysAllowed = 2 * (playsPerRound + 1)
	s.hiring.Lock()
	defer s.hiring.Unlock()
	for full := true; full && ctx.Err() == nil; full = s.proving.Load() >= alwaysAllowed && s.memoryAdded() > memoryLimit {
		sleep(ctx, time.Duration(len(s.servers.nodes))*time.Millisecond)
	}
	s.proving.Add(1)
}

func (s *searcher) replayOn(ctx context.Context, c *crew, schedule Schedule) *play {
	p, err := s.play(ctx, c, schedule, true)
	if err != nil {
		s.stop(err)
		return nil
	}
	return p
}

// standard is how often a schedule must break a property to count as doing so: twice at
// least, and in a share of its plays. Those come in batches, up to most.
type standard struct {
	batch, most int
	share       float64
}

var (
	mostly    = standard{batch: 2, most: 4, share: 0.75}
	everyTime = standard{batch: 6, most: 6, share: 1}
	sometimes = standard{batch: 4, most: 16, share: 0.15}
)

// comesAgain plays a schedule until it has met a standard, or no longer can.
func (s *searcher) comesAgain(ctx context.Context, property result.Property, schedule Schedule, bar standard) bool {
	for played, broke := 0, 0; float64(broke+bar.most-played) >= bar.share*float64(bar.most) && played < bar.most; {
		played, broke = played+bar.batch, broke+s.playBatch(ctx, property, schedule, bar.batch)
		if float64(broke) >= max(2, bar.share*float64(played)) {
			return true
		}
	}
	return false
}

// playBatch returns how many of the plays broke a property. It spares processes where it can.
func (s *searcher) playBatch(ctx context.Context, property result.Property, schedule Schedule, plays int) int {
	broke := sideBySide(slices.Repeat([]Schedule{schedule}, plays), func(schedule Schedule) bool {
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
