package bench

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// Strike is a fault in force in the servers.
type Strike struct {
	run          *run
	active       *containers.ActiveFault
	entry        *faultEntry
	closedBefore int64 // holds that had ended before the strike
	witnessHolds int64
	heal         sync.Once
	healErr      error
}

func (r *run) strike(fault Fault) (*Strike, error) {
	fault.Pattern = r.keys.checkedPattern()
	s := &Strike{run: r, entry: r.faults.add(fault, r.now())}
	closedBy := r.followClosedHolds()
	ctx, cancel := context.WithTimeout(r.ctx, choreTimeout+fault.Lag)
	defer cancel()
	var err error
	if s.active, err = r.servers.Strike(ctx, fault.Fault); err != nil {
		closedBy(time.Time{})
		s.entry.miss(err.Error())
		return nil, err
	}
	s.closedBefore = closedBy(s.Effect().Struck)
	r.faults.track(s)
	return s, nil
}

// followClosedHolds counts the closed holds each millisecond, since the moment at
// which a fault came into force is known only afterwards. stop gives the first
// count from that moment on, so that no hold is wrongly called struck.
func (r *run) followClosedHolds() (stop func(moment time.Time) int64) {
	moments, answer := make(chan time.Time), make(chan int64)
	go func() {
		var times []time.Time
		var counts []int64
		tick := time.NewTicker(time.Millisecond)
		defer tick.Stop()
		count := func() {
			times = append(times, time.Now())
			_, closed := r.holdCounts()
			counts = append(counts, closed)
		}
		for {
			select {
			case <-tick.C:
				count()
			case moment := <-moments:
				count()
				i, _ := slices.BinarySearchFunc(times, moment, time.Time.Compare)
				answer <- counts[min(i, len(counts)-1)]
				return
			}
		}
	}()
	return func(moment time.Time) int64 {
		moments <- moment
		return <-answer
	}
}

// Effect is what the fault has been seen to do so far.
func (s *Strike) Effect() containers.Effect { return s.active.Effect() }

// Heal undoes the fault, once, and returns when the servers have recovered.
func (s *Strike) Heal() error {
	s.heal.Do(func() {
		if s.run.Script != nil {
			s.entry.lasted(time.Since(s.Effect().ForFrom))
		}
		opened, _ := s.run.holdCounts()
		ctx, cancel := context.WithTimeout(s.run.healing, 2*choreTimeout)
		defer cancel()
		s.healErr = s.active.Heal(ctx)
		s.run.recordEffect(s.entry, s.Effect(), opened-s.closedBefore+s.witnessHolds)
	})
	return s.healErr
}
