package rueidislock

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

type lease struct {
	tap      *tap
	majority int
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
	// The library ends a lock with the context that it was asked under, and cuts
	// its TTL to that context's deadline. So ctx is let in only for the wait.
	waiting, giveUp := context.WithCancel(context.WithValue(context.Background(), leaseKey{}, l))
	detach := context.AfterFunc(ctx, giveUp)
	var err error
	l.held, l.unlock, err = s.locks.WithContext(waiting, name)
	inTime := detach()
	if err == nil && inTime {
		return l, nil
	}
	if err == nil {
		l.unlock()
	}
	s.tap.forget(l)
	if inTime {
		return nil, errClosed
	}
	return nil, ctx.Err()
}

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

// Stall holds back this lease's commands. The instance's other clients go on.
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
