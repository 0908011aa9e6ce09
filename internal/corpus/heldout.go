package corpus

import (
	"context"
	"slices"

	"github.com/lockbench/lockbench/lockimpl"
)

// HeldOut returns the locks that were written after the search, with no sight of it.
func HeldOut() []Lock {
	return slices.Concat(
		on(lockimpl.Single, bareLocks()),
		on(lockimpl.Single, hashLocks()),
		on(lockimpl.Single, stampedLocks()),
		on(lockimpl.Single, signalledLocks()),
		on(lockimpl.Single, fairLocks()),
		on(lockimpl.Single, watchdogLocks()),
		on(lockimpl.Independent, renewedRedLocks()),
		on(lockimpl.Sentinel, unconfirmedLocks()),
	)
}

// within returns no later than the end of ctx, and leaves the request to finish.
func (l *locker) within(ctx context.Context, request func() error) error {
	reply := make(chan error, 1)
	l.spawn(func() { reply <- request() })
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-reply:
		return err
	}
}
