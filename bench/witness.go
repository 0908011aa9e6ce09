package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// witnesses are extra clients of the lock under test. They test exclusion where
// the load may not: it may have no contention, one instance, or no lock held when
// a fault strikes. They go through the checker and a stock, and stay out of the
// trial's speeds and counts.
type witnesses struct {
	// holders are on instances of their own that suffer the network faults of
	// instance 1, and of each instance that a fault names. rival suffers only
	// the faults that name none.
	holders []*instance
	rival   *instance

	recorder *recorder
	// calls counts their acquires, and challenges the holds that a rival tried for.
	calls, challenges atomic.Int64
	releaseHung       atomic.Bool
	// working waits for the witnesses that go on after their fault has healed.
	working sync.WaitGroup
}

// spareKeys is the most that the witnesses of a trial can need.
func (t Trial) spareKeys() int {
	holders := 1 + len(t.instancesNamedByFaults())
	return 1 + maxRaces + len(t.Faults)*holders*2 // before a failover, and during its lag
}

func (t Trial) instancesNamedByFaults() (numbers []int) {
	for _, fault := range t.Faults {
		numbers = append(numbers, fault.Instances...)
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

// openWitnesses connects the instances that the trial's faults need.
func (r *run) openWitnesses() error {
	w := &r.witnesses
	w.recorder = newRecorder(workloads.Load{Clients: 1}, true)
	if len(r.Faults) == 0 {
		return nil
	}
	if slices.ContainsFunc(r.Faults, func(f Fault) bool { return !f.InHolder() }) {
		for _, number := range slices.Compact(append([]int{1}, r.instancesNamedByFaults()...)) {
			holder, err := r.openInstance(number, nil)
			if err != nil {
				return err
			}
			w.holders = append(w.holders, holder)
		}
	}
	return r.openRival()
}

func (r *run) openRival() (err error) {
	if r.witnesses.rival == nil {
		r.witnesses.rival, err = r.openInstance(r.Load.Instances+1, nil)
	}
	return err
}

// witness is one extra client, with the key that it wants.
type witness struct{ Actor }

// newWitness takes the number by which the evidence will call it. Call leave when
// it is done.
func (r *run) newWitness(number int, in *instance, key int, ttl time.Duration) *witness {
	c := newClient(r, 0, in)
	c.ttl, c.journal.recorder = ttl, r.witnesses.recorder
	c.checked.Client, c.checked.Witness = number, true
	c.lateCommits = nil
	if key >= r.keys.load {
		c.store, c.firstKey = r.shop.spares, r.keys.load
	}
	return &witness{Actor{client: c, key: key}}
}

// Try is Actor.Try, counted.
func (w *witness) Try(ctx context.Context) error {
	w.client.run.witnesses.calls.Add(1)
	return w.Actor.Try(ctx)
}

// tryWithin calls the lock once.
func (w *witness) tryWithin(limit time.Duration) error {
	ctx, cancel := context.WithTimeout(w.client.run.ctx, limit)
	defer cancel()
	return w.Try(ctx)
}

// obtain tries until a time is up, and returns the last error.
func (w *witness) obtain(limit time.Duration) error {
	ctx, cancel := context.WithTimeout(w.client.run.ctx, limit)
	defer cancel()
	for {
		err := w.Try(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pollPeriod):
		}
	}
}

// intruded reports whether the witness got in beside another holder.
func (w *witness) intruded() bool { return w.holding && w.client.sample.violation }

// leave ends the witness's hold, if it has one. Set sell only if the hold overlapped
// another: a witness whose lease has lapsed must not write, and one sale cannot oversell.
func (w *witness) leave(sell bool) {
	if w.holding {
		w.holding = false
		run, lease := w.client.run, w.client.lease
		_, _ = w.client.release(sell, lockimpl.ReleaseFunc(func(context.Context) error { return run.releaseAsWitness(lease) }))
	}
	w.client.journal.close()
}

// releaseAsWitness waits less once a release has gone unanswered, or a lock that
// answers none would keep the trial for minutes. Only the load's releases are
// counted, so callers need not look at the error.
func (r *run) releaseAsWitness(lease lockimpl.Lease) error {
	limit := r.profile.patience()
	if !r.witnesses.releaseHung.Load() {
		limit += grace
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), limit)
	defer cancel()
	err := releaseOnce(ctx, lease)
	if errors.Is(err, lockimpl.ErrBroken) {
		r.abort(err)
	}
	if ctx.Err() != nil {
		r.witnesses.releaseHung.Store(true)
	}
	return err
}

func (w *witnesses) report(out *result.Trial) {
	w.recorder.mu.Lock()
	defer w.recorder.mu.Unlock()
	out.Exposure.Challenges = w.challenges.Load()
	out.FencedOff += w.recorder.fencedOff
}
