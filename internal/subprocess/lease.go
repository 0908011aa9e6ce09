package subprocess

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

type lease struct {
	locker *locker
	child  *child
	asked  time.Time
	ttl    time.Duration
	lost   chan struct{}

	id    uint64
	fence uint64
	// guessed means that the adapter did not say when the lease ends.
	guessed atomic.Bool
	lasts   atomic.Int64 // nanoseconds from asked
}

func (l *lease) grant(m message) error {
	l.id, l.fence = m.ID, m.Fence
	if m.UntilMS != 0 {
		return l.extend(m)
	}
	l.guessed.Store(true)
	// The key was set at some moment since the request. Err early, but not by the
	// whole of a long wait.
	l.lasts.Store(int64(l.ttl + max(0, time.Since(l.asked)-l.ttl/10)))
	return nil
}

func (l *lease) extend(m message) error {
	lasts, err := m.lasts(l.asked)
	if err == nil {
		l.lasts.Store(int64(lasts))
		l.guessed.Store(false)
	}
	return err
}

func (l *lease) Release(ctx context.Context) error {
	l.child.mu.Lock()
	delete(l.child.leases, l.id)
	l.child.mu.Unlock()
	if l.child.crashed() {
		return fmt.Errorf("%w: the process that held it has crashed", lockimpl.ErrNotHeld)
	}
	return l.child.do(ctx, releaseCall(l.id))
}

func (l *lease) Until() time.Time { return l.asked.Add(time.Duration(l.lasts.Load())) }

// Guessed reports whether Until is still lockbench's guess, and not the lock's word.
func (l *lease) Guessed() bool { return l.guessed.Load() }

func (l *lease) Lost() <-chan struct{} { return l.lost }

func (l *lease) Fence() uint64 { return l.fence }

// Stall stops the whole process, and so every client of this instance.
func (l *lease) Stall() (resume func()) { return l.child.process.stall() }

// Crash kills the process, whose other leases are lost with it.
func (l *lease) Crash() { l.locker.replace(l.child) }
