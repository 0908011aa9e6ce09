package search

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// crewLife is about how many schedules a crew plays. Some bugs need new instances.
const crewLife = 60

// lane plays one schedule after another.
type lane struct {
	*searcher
	sweep  *sweep
	random *rand.Rand
	// shares means that it plays on the shared crew.
	shares bool
	goOn   func() bool
}

// turn is a schedule, and whether its play is to watch the holder's names.
type turn struct {
	Schedule
	watches bool
}

func (l lane) run(ctx context.Context) {
	for more := true; more && ctx.Err() == nil; {
		var err error
		if more, err = l.playSome(ctx, l.first()); err != nil && ctx.Err() == nil {
			l.stop(err)
		}
	}
}

// suits reports whether a schedule is for this lane's kind of crew.
func (l lane) suits(schedule Schedule) bool { return l.canShare(schedule) == l.shares }

// first is the schedule with which a crew begins. Half of the time goes to the shortest of
// the usual TTLs.
func (l lane) first() turn {
	if l.random.IntN(2) == 0 {
		if schedule, ok := l.sweep.take(l.suits); ok {
			return turn{schedule, true}
		}
	}
	if i := slices.IndexFunc(l.lock.ttls, func(ttl time.Duration) bool { return ttl > belowNodeTimeouts }); i >= 0 && l.random.IntN(5) < 2 {
		return l.next(l.lock.ttls[i])
	}
	return l.next(pick(l.random, l.lock.ttls...))
}

func (l lane) next(ttl time.Duration) turn {
	if schedule, ok := l.sweep.take(func(s Schedule) bool { return s.TTL == ttl && l.suits(s) }); ok {
		return turn{schedule, true}
	}
	for {
		if schedule := l.draw(l.random, ttl); l.suits(schedule) {
			return turn{schedule, l.random.IntN(3) == 0}
		}
	}
}

// playSome plays schedules on one crew, with one TTL, since some locks connect anew for
// each. It reports whether the lane is to go on.
func (l lane) playSome(ctx context.Context, t turn) (more bool, err error) {
	c, life := l.shared, 1+l.random.IntN(2*crewLife)
	if !l.shares {
		var dismiss func()
		if c, dismiss, err = l.hire(ctx, t.TTL); err != nil {
			return false, err
		}
		defer dismiss()
	}
	// The time is what is shared out among the TTLs, so a long one must not keep the crew.
	for retire := time.Now().Add(10 * time.Second); ; t = l.next(t.TTL) {
		p, err := l.play(ctx, c, t.Schedule, t.watches)
		for _, b := range p.breaches { // even of a play that the budget cut short
			l.suspect(b, p)
		}
		if err != nil {
			return false, err
		}
		l.extent.add(p)
		life--
		// Instances that are stuck may be so for every key.
		if more = l.goOn(); !more || life == 0 || time.Now().After(retire) || p.broke(result.PropertyStuck) {
			return more, nil
		}
	}
}
