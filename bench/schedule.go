package bench

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/alarm"
)

// strikeOnSchedule returns once every fault has struck and healed.
func (r *run) strikeOnSchedule(window context.Context) {
	inflict := func(fault Fault) {
		if err := r.inflict(window, fault); err != nil {
			r.abort(fmt.Errorf("fault %q: %w", fault, err))
		}
	}
	var timed sync.WaitGroup
	defer timed.Wait()
	var sequential []Fault
	for _, fault := range r.Faults {
		if fault.Sequential {
			sequential = append(sequential, fault)
		} else {
			timed.Go(func() { inflict(fault) })
		}
	}
	struck := false
	for _, fault := range sequential {
		if r.ctx.Err() == nil && max(fault.At, r.now())+fault.For+fault.Lag+time.Second <= r.Load.Duration {
			struck = true
			inflict(fault)
		}
	}
	if len(sequential) > 0 && !struck {
		r.faults.add(sequential[0], r.now()).miss("the trial was too short for it")
	}
}

func (r *run) inflict(window context.Context, fault Fault) error {
	var clock alarm.Alarm
	if !clock.Until(r.epoch.Add(fault.At), window.Done(), nil) {
		r.faults.add(fault, r.now()).miss("the trial ended before it was due")
		return nil
	}
	if fault.InHolder() {
		r.strikeNextHolder(window, fault)
		return nil
	}
	if fault.Sequential {
		fault.Node = r.servers.Master(r.ctx, fault.Node)
	}
	witnesses := r.witnessFault(fault)
	defer close(witnesses.healed)
	fault.Lagging = witnesses.takeUnreplicatedKeys
	r.faults.inForce.Add(1)
	defer r.faults.inForce.Add(-1)
	strike, err := r.strike(fault)
	if err != nil {
		return err
	}
	if slots := strike.Effect().Migrating; slots != nil {
		r.availability.moving.Store(&slots)
		defer r.availability.moving.Store(nil)
	}
	strike.witnessHolds = witnesses.holds.Load()
	clock.Until(strike.Effect().ForFrom.Add(fault.For), window.Done(), nil)
	return strike.Heal()
}
