package lockimpl

import (
	"context"
	"fmt"
	"time"
)

// noLock grants everything and sends nothing.
type noLock struct{}

func (noLock) Acquire(context.Context, string, time.Duration) (Lease, error) { return noLock{}, nil }

// Release reports ErrNotHeld, since there is never a key to remove.
func (noLock) Release(context.Context) error { return ErrNotHeld }

func (noLock) Close() error { return nil }

// ErrLockless is the answer to whatever needs Atomic to take a lock.
var ErrLockless = fmt.Errorf("%w: atomic takes no lock, so it has none to check or to strike; run it under a load, with no fault", ErrUnsupported)

// Lockless is the Locker of Atomic. A load never calls it, and goes straight to the store.
type Lockless struct{ noLock }

// Acquire returns ErrLockless.
func (Lockless) Acquire(context.Context, string, time.Duration) (Lease, error) {
	return nil, ErrLockless
}
