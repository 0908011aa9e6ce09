package rueidislock

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/rueidis/rueidislock"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

type lease struct {
	tap      *tap
	majority int
	wait     waitContext
	token    string
	held     context.Context
	unlock   context.CancelFunc // returns when the library has deleted the keys

	thawed  atomic.Pointer[chan struct{}] // open during a stall
	crashed atomic.Bool

	mu        sync.Mutex
	expiries  []int64 // of each key, in Unix milliseconds, as Redis confirmed them
	deleted   int
	deleteErr error
}

func (s *session) acquire(ctx context.Context, name string, majority int) (lockimpl.Lease, error) {
	l := &lease{tap: &s.tap, majority: majority, expiries: make([]int64, 2*majority-1)}
	l.wait = waitContext{request: ctx, lease: l}
	var err error
	l.held, l.unlock, err = s.locks.WithContext(&l.wait, name)
	if err == nil {
		return l, nil
	}
	s.tap.forget(l)
	if errors.Is(err, rueidislock.ErrLockerClosed) {
		return nil, errClosed
	}
	return nil, err
}

// waitContext ends the library's wait with the request, but not the lock. The
// library derives the lock's context from the caller's, and would also cut the
// TTL to the caller's deadline.
type waitContext struct {
	request context.Context
	lease   *lease
}

func (w *waitContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (w *waitContext) Done() <-chan struct{}       { return w.request.Done() }
func (w *waitContext) Err() error                  { return w.request.Err() }

func (w *waitContext) Value(key any) any {
	if key == (leaseKey{}) {
		return w.lease
	}
	return nil
}

// AfterFunc is how package context asks to have a derived context cancelled.
// It never is: try-next-after bounds an attempt that has begun.
func (w *waitContext) AfterFunc(func()) (stop func() bool) { return func() bool { return true } }

// Release takes no notice of ctx, as the library's release has none. It
// returns by the end of the lease at the latest.
func (l *lease) Release(context.Context) error {
	lost := l.held.Err() != nil
	l.end()
	switch {
	case lost:
		return lockimpl.ErrNotHeld
	case l.deleted >= l.majority:
		return nil
	case l.deleteErr != nil && time.Now().Before(l.Until()):
		return library.Outcome(l.deleteErr)
	}
	return lockimpl.ErrNotHeld
}

func (l *lease) end() {
	l.unlock()
	l.tap.forget(l)
}

// Until is the moment at which fewer than a majority of the keys are left.
func (l *lease) Until() time.Time {
	var buffer [3]int64
	l.mu.Lock()
	expiries := append(buffer[:0], l.expiries...)
	l.mu.Unlock()
	slices.Sort(expiries)
	now := time.Now() // Lends the result its monotonic clock.
	return now.Add(time.UnixMilli(expiries[l.majority-1]).Sub(now))
}

func (l *lease) Lost() <-chan struct{} { return l.held.Done() }

// Stall blocks this lease's commands. The instance's other clients go on.
func (l *lease) Stall() (resume func()) {
	thawed := make(chan struct{})
	l.thawed.Store(&thawed)
	return sync.OnceFunc(func() { close(thawed) })
}

// Crash lets the library forget the lock, while none of its commands gets out.
func (l *lease) Crash() {
	l.crashed.Store(true)
	go l.end()
}

func (l *lease) noteExpiry(key int, unixMilli int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expiries[key] = unixMilli
}

func (l *lease) noteDelete(deleted bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if deleted {
		l.deleted++
	} else if err != nil {
		l.deleteErr = err
	}
}
