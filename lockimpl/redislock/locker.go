package redislock

import (
	"context"
	"errors"
	"time"

	"github.com/bsm/redislock"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

type locker struct {
	library.Clients
	options Options
	locks   *redislock.Client
}

func (l *locker) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	lease := &lease{strategy: l.options.strategy(), attempt: time.Now(), ttl: ttl.Truncate(time.Millisecond)}
	var err error
	lease.lock, err = l.locks.Obtain(ctx, key, ttl, &redislock.Options{RetryStrategy: lease})
	switch {
	case err == nil:
		return lease, nil
	case errors.Is(err, redislock.ErrNotObtained):
		return nil, lockimpl.ErrBusy
	}
	return nil, library.Outcome(err)
}

func (l *locker) Describe() map[string]string {
	facts := library.Describe("github.com/bsm/redislock", library.GoRedisModule, l.options)
	switch {
	case !l.options.retries():
		facts["backoff"] = "no retry"
	case l.options.RetryLimit == 0:
		facts["retry-limit"] = "until the deadline"
	}
	return facts
}

type lease struct {
	lock     *redislock.Lock
	strategy redislock.RetryStrategy
	attempt  time.Time // no later than the start of the last attempt
	ttl      time.Duration
}

// NextBackoff passes on the strategy's wait, and so learns when the next
// attempt starts.
func (l *lease) NextBackoff() time.Duration {
	backoff := l.strategy.NextBackoff()
	l.attempt = time.Now().Add(backoff)
	return backoff
}

func (l *lease) Until() time.Time { return l.attempt.Add(l.ttl) }

func (l *lease) Release(ctx context.Context) error {
	err := l.lock.Release(ctx)
	if errors.Is(err, redislock.ErrLockNotHeld) {
		return lockimpl.ErrNotHeld
	}
	return library.Outcome(err)
}
