package bench

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

// instance is one open Locker of the lock under test.
type instance struct {
	lockimpl.Locker
	// number counts from 1, and decides which network faults it suffers.
	number int
	// ownProcess means that stall and crash stop all of its clients.
	ownProcess bool
	// monitors follow its availability, by replica set; nil if nothing does.
	monitors []*monitor
	// stoppedUntil is the run's time up to which lockbench itself has kept its
	// process from working.
	stoppedUntil atomic.Int64
}

// openInstance connects the lock. The run closes it.
func (r *run) openInstance(number int, traffic *lockimpl.Traffic) (_ *instance, err error) {
	defer catchPanic(&err)
	target, err := r.servers.Target(number)
	if err != nil {
		return nil, err
	}
	target.Traffic = traffic
	ctx, cancel := context.WithTimeout(r.ctx, choreTimeout)
	defer cancel()
	locker, err := r.Open(ctx, target)
	if err != nil {
		return nil, err
	}
	r.lockers.add(locker)
	_, ownProcess := locker.(lockimpl.Subprocess)
	in := &instance{Locker: locker, number: number, ownProcess: ownProcess}
	in.stoppedUntil.Store(int64(beforeAll))
	return in, nil
}

// noteStopped records until when a stall or a crash keeps the instance from working.
// That is no outage, and its renewers cannot be blamed for it.
func (in *instance) noteStopped(until time.Duration) {
	if in.ownProcess {
		in.stoppedUntil.Store(int64(until))
	}
}

// resumedBetween reports whether a stall or a crash of its process ended in a span of time.
func (in *instance) resumedBetween(from, to time.Duration) bool {
	until := time.Duration(in.stoppedUntil.Load())
	return from <= until && until < to
}

// lockers are those that a run has yet to close.
type lockers struct {
	mu   sync.Mutex
	open []lockimpl.Locker
}

func (l *lockers) add(locker lockimpl.Locker) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.open = append(l.open, locker)
}

// close returns the error of the first locker that turns out to be broken.
func (l *lockers) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var closing sync.WaitGroup
	broken := make(chan error, len(l.open))
	for _, locker := range l.open {
		closing.Go(func() {
			// What any other error leaves behind shows as leaked keys.
			if err := closeOnce(locker); errors.Is(err, lockimpl.ErrBroken) {
				broken <- err
			}
		})
	}
	l.open = nil
	finishes(context.Background(), closing.Wait, releaseTimeout)
	select {
	case err := <-broken:
		return err
	default:
		return nil
	}
}

// acquireOnce is the one place that calls a lock's Acquire.
func acquireOnce(ctx context.Context, in *instance, key string, ttl time.Duration) (lease lockimpl.Lease, err error) {
	defer catchPanic(&err)
	lease, err = in.Acquire(ctx, key, ttl)
	if err == nil && lease == nil {
		err = errors.Join(lockimpl.ErrBroken, errors.New("its Acquire returned neither a lease nor an error"))
	}
	return lease, err
}

// releaseOnce is the one place that calls a lease's Release.
func releaseOnce(ctx context.Context, lease lockimpl.Lease) (err error) {
	defer catchPanic(&err)
	return lease.Release(ctx)
}

// abortIfFatal ends the run if a lock's error is no answer from Redis, or is
// the OOM of a user's server.
func (r *run) abortIfFatal(err error) {
	r.stopIfFull(err)
	broken := errors.Is(err, lockimpl.ErrBroken) || errors.Is(err, lockimpl.ErrUnsupported)
	outOfFiles := errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
	if broken || outOfFiles {
		r.abort(err)
	}
}

func closeOnce(locker lockimpl.Locker) (err error) {
	defer catchPanic(&err)
	return locker.Close()
}
