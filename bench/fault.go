package bench

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/alarm"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// Fault is a fault and its timing.
type Fault struct {
	containers.Fault
	// At counts from the end of the warm-up. For is how long the fault lasts,
	// and for a node that dies, the delay before it restarts. Whatever is still
	// in force at the end of the window is healed then.
	At, For time.Duration
	// Sequential makes the fault wait until the sequential faults before it have
	// healed, and then strike whichever node they have left as the master. It is left
	// out if it could then not heal before the window ends.
	Sequential bool
}

// String is the fault as the fault setting takes it, which reads it back as the same
// fault. A parameter that is zero is left out, unless its default is something else.
func (f Fault) String() string {
	fields := []string{string(f.Kind), "at=" + f.At.String()}
	for _, p := range f.Kind.Parameters() {
		value := f.parameter(p.Name)
		if value != (Fault{}).parameter(p.Name) || p.Default != nil {
			fields = append(fields, p.Name+"="+value)
		}
	}
	return strings.Join(fields, " ")
}

func (f Fault) parameter(name string) string {
	switch name {
	case "node":
		return strconv.Itoa(f.Node)
	case "for":
		return f.For.String()
	case "instances":
		numbers := make([]string, len(f.Instances))
		for i, instance := range f.Instances {
			numbers[i] = strconv.Itoa(instance)
		}
		return strings.Join(numbers, ",")
	case "cut":
		return string(f.Cut)
	case "by":
		return f.By.String()
	case "lag":
		return f.Lag.String()
	case "policy":
		return f.Policy
	}
	return ""
}

// Check reports whether the fault fits a load whose defaults are filled in, and the
// servers: a *containers.Deployment, or a containers.Config before they start. The
// error wraps lockimpl.ErrUnsupported if the fault is well formed but cannot exist there.
func (f Fault) Check(load workloads.Load, servers interface{ Check(containers.Fault) error }) error {
	switch {
	case f.At < 0 || f.For < 0:
		return fmt.Errorf("fault %q: at and for must not be negative", f)
	case f.At >= load.Duration:
		return fmt.Errorf("fault %q would strike after the trial's %v; raise duration, or lower at", f, load.Duration)
	case len(f.Instances) > 0 && slices.Max(f.Instances) > load.Instances:
		return fmt.Errorf("%w: fault %q names an instance past the last, %d; raise instances", lockimpl.ErrUnsupported, f, load.Instances)
	}
	return servers.Check(f.Fault)
}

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

// Strike is a fault in force in the servers.
type Strike struct {
	run          *run
	active       *containers.ActiveFault
	entry        *faultEntry
	closed       int64 // holds, before the strike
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
	s.closed = closedBy(s.Effect().Struck)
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
		opened, _ := s.run.holdCounts()
		ctx, cancel := context.WithTimeout(s.run.healing, 2*choreTimeout)
		defer cancel()
		s.healErr = s.active.Heal(ctx)
		s.run.recordEffect(s.entry, s.Effect(), opened-s.closed+s.witnessHolds)
	})
	return s.healErr
}

// holderStrike is a stall or a crash that waits for a holder.
type holderStrike struct {
	fault Fault
	done  chan struct{}
}

func (r *run) strikeNextHolder(window context.Context, fault Fault) {
	strike := &holderStrike{fault: fault, done: make(chan struct{})}
	r.faults.offer(strike)
	select {
	case <-strike.done:
	case <-window.Done():
		if r.faults.withdraw(strike) {
			r.faults.add(fault, r.now()).miss("no client held a lock")
		}
	}
}

// hit strikes a holder that has checked its lease and is about to write, which
// is the worst moment. It reports whether the holder is gone.
func (s *holderStrike) hit(c *client) (crashed bool) {
	defer close(s.done)
	if s.fault.Kind == containers.Crash {
		c.run.crash(c, s.fault)
		return true
	}
	resume := c.run.stall(c, s.fault)
	stopRival := c.run.witnessStall(c.key)
	c.holdUntil(c.run.now()+s.fault.For, nil)
	stopRival()
	resume()
	return false
}

func (r *run) crash(c *client, fault Fault) {
	entry := r.faults.add(fault, r.now())
	r.faults.orphan(c.key, entry)
	c.crash()
	entry.closeInHolder(r.now(), fmt.Sprintf("client %d died holding %s and never released it", c.index+1, r.keys.label(c.key)))
}

func (r *run) stall(c *client, fault Fault) (resume func()) {
	start := r.now()
	entry, thaw := r.faults.add(fault, start), c.stall()
	return sync.OnceFunc(func() {
		thaw()
		now := r.now()
		entry.closeInHolder(now, fmt.Sprintf("client %d froze for %v holding %s", c.index+1, (now-start).Round(time.Millisecond), r.keys.label(c.key)))
	})
}
