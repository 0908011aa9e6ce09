package redsync

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-redsync/redsync/v4"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

type locker struct {
	library.Clients
	options   Options
	mutexes   *redsync.Redsync
	configure redsync.Option
}

func (l *locker) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	mutex := l.mutexes.NewMutex(key, l.configure, redsync.WithExpiry(ttl))
	err := mutex.LockContext(ctx)
	switch {
	case err == nil:
		return lease{mutex}, nil
	case wraps[*redsync.ErrTaken](err) || wraps[*redsync.ErrNodeTaken](err):
		return nil, lockimpl.ErrBusy
	case ctx.Err() != nil:
		// redsync does not say why the attempts of an interrupted wait failed.
		return nil, ctx.Err()
	case errors.Is(err, redsync.ErrFailed) || len(l.Clients) > 1:
		// Here ErrFailed can only mean a majority that came after the lease's end.
		return nil, fmt.Errorf("%w: %w", lockimpl.ErrNoQuorum, err)
	}
	return nil, library.Outcome(err)
}

func (l *locker) Describe() map[string]string {
	facts := library.Describe("github.com/go-redsync/redsync/v4", library.GoRedisModule, l.options)
	if l.options.RetryDelay == 0 {
		facts["retry-delay"] = "50ms to 250ms"
	}
	return facts
}

// lease is Expiring through the mutex's own Until.
type lease struct{ *redsync.Mutex }

func (l lease) Release(ctx context.Context) error {
	released, err := l.UnlockContext(ctx)
	switch {
	case released:
		return nil
	case wraps[*redsync.RedisError](err):
		return library.Outcome(err)
	}
	return lockimpl.ErrNotHeld
}

func wraps[E error](err error) bool {
	_, found := errors.AsType[E](err)
	return found
}
