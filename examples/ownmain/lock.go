package main

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// unlock removes the key only if it still has the caller's token.
const unlock = `if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0`

type lock struct{ redis.UniversalClient }

func open(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	return lock{target.Client()}, nil
}

func (l lock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	token := rand.Text()
	release := func(ctx context.Context) error { return l.release(ctx, key, token) }
	taken, err := l.SetNX(ctx, key, token, ttl).Result()
	if !taken {
		// If a reply was lost, the key may be ours all the same, and would block
		// everyone until it expired.
		if releaseErr := release(ctx); !errors.Is(releaseErr, lockimpl.ErrNotHeld) {
			err = errors.Join(err, releaseErr)
		}
	}
	return lockimpl.Attempt(taken, err, release)
}

// release frees the key even if the caller's context has ended.
func (l lock) release(ctx context.Context, key, token string) error {
	removed, err := l.Eval(context.WithoutCancel(ctx), unlock, []string{key}, token).Bool()
	if err != nil {
		return err
	}
	if !removed {
		return lockimpl.ErrNotHeld
	}
	return nil
}
