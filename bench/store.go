package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/internal/check"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// ErrStoreLeft means that a trial could not remove its data from the store.
var ErrStoreLeft = errors.New("the store was not cleared")

// shop is what a run's clients sell from, and what watches them do it.
type shop struct {
	store workloads.Store
	// spares has the witnesses' own keys, so that the store has the load's alone.
	spares workloads.Store
	// decrementer is the store, if the clients take no lock.
	decrementer workloads.Decrementer

	// calls go on after an abort, since a commit that is cut off has no known outcome.
	calls    *deadlines
	endCalls context.CancelFunc

	lateCommits *check.LateCommits // nil if commits come before the release
	deadlocks   *check.Deadlocks   // nil if a request has one key
}

// openShop needs the instances to be open.
func (r *run) openShop() error {
	_, lockless := r.instances[0].Locker.(lockimpl.Lockless)
	switch {
	case lockless && (r.Script != nil || len(r.Faults) > 0):
		return lockimpl.ErrLockless
	case lockless && r.Load.Commit == workloads.AfterRelease:
		return fmt.Errorf("%w: atomic releases nothing, so it cannot commit after a release", lockimpl.ErrUnsupported)
	}
	s := &r.shop
	if err := r.openStore(); err != nil {
		return fmt.Errorf("open the store: %w", err)
	}
	s.spares = workloads.Memory(workloads.Inventory{Items: len(r.keys.names) - r.keys.load})
	if lockless {
		if s.decrementer, _ = s.store.(workloads.Decrementer); s.decrementer == nil {
			return fmt.Errorf("%w: atomic needs a store with a Decrement method", lockimpl.ErrUnsupported)
		}
		return nil
	}
	config := check.Config{Now: r.now, KeyName: r.keys.label}
	if r.Load.Commit == workloads.AfterRelease {
		s.lateCommits = check.NewLateCommits(config)
	}
	if r.Load.KeysPerRequest > 1 {
		s.deadlocks = check.NewDeadlocks(config)
	}
	return nil
}

func (r *run) openStore() (err error) {
	defer catchPanic(&err)
	inventory := workloads.Inventory{Items: r.keys.load, Units: r.Load.Stock, Clients: r.Load.Clients}
	if r.Store == nil {
		r.shop.store = workloads.Memory(inventory)
		return nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, choreTimeout)
	defer cancel()
	store, err := r.Store(ctx, inventory)
	switch {
	case err != nil:
		return err
	case store == nil:
		return errors.New("it returned neither a store nor an error")
	}
	r.shop.store = store
	return nil
}

// startShop needs the epoch.
func (r *run) startShop() {
	ctx, cancel := context.WithCancel(context.WithoutCancel(r.ctx))
	r.shop.calls, r.shop.endCalls = newDeadlines(ctx, r.epoch, r.storeTimeout), cancel
}

func (s *shop) close() (err error) {
	if s.endCalls != nil {
		s.endCalls()
	}
	if s.store == nil {
		return nil
	}
	defer catchPanic(&err)
	if err := s.store.Close(); err != nil {
		return fmt.Errorf("%w: %w", ErrStoreLeft, err)
	}
	return nil
}

// failStore ends the run: what a store has sold is unknown once a call has failed.
func (r *run) failStore(err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("it did not answer within %v: %w", r.storeTimeout, err)
	}
	r.abort(fmt.Errorf("the store failed: %w", err))
}
