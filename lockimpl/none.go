package lockimpl

import (
	"context"
	"time"
)

// noLock grants everything and sends nothing.
type noLock struct{}

func (noLock) Acquire(context.Context, string, time.Duration) (Lease, error) { return noLock{}, nil }

// Release reports ErrNotHeld, since there is never a key to remove.
func (noLock) Release(context.Context) error { return ErrNotHeld }

func (noLock) Close() error { return nil }
