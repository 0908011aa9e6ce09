package corpus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// bare grants a lease that can only be released. It takes a key with SET NX GET,
// so a command that is sent again knows its own token.
type bare struct {
	*locker
	client redis.UniversalClient
	// grain is what a TTL must be a multiple of.
	grain time.Duration
}

func newBare(target lockimpl.Target) *bare {
	b := &bare{client: target.Client(), grain: time.Nanosecond}
	b.locker = newLocker(b.setOrRecognize, asOwner(b.client, deleteScript), b.client)
	return b
}

func (b *bare) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	if ttl%b.grain != 0 {
		return nil, fmt.Errorf("a TTL of %v is no multiple of %v: %w", ttl, b.grain, lockimpl.ErrUnsupported)
	}
	c, err := b.try(ctx, key, ttl)
	return lockimpl.Attempt(true, err, lease{b.locker, c}.Release)
}

func (b *bare) setOrRecognize(ctx context.Context, c *claim) error {
	holder, err := b.client.SetArgs(ctx, c.key, c.token, redis.SetArgs{Mode: "nx", Get: true, TTL: c.ttl}).Result()
	if errors.Is(err, redis.Nil) {
		return nil
	}
	return orBusy(holder == c.token, err)
}

func bareLocks() []Lock {
	return []Lock{{
		Name: "bare-whole-seconds", Open: opener(newBare, func(b *bare) { b.grain = time.Second }),
	}, {
		Name: "bare-releases-latest-token", Kind: "tokens", Breaks: []string{"interference", "overlap"},
		Flaw:   "An instance remembers only the latest token of a key, so a late release removes the key of its next holder.",
		Source: "https://github.com/redis/redis-py/issues/416",
		Open:   opener(newBare, releaseLatestToken),
	}, {
		Name: "bare-reentry-overwrites", Kind: "tokens", Breaks: []string{"interference"},
		Flaw:   "A try that reads its own token writes the key again without a check, though it may have passed on since.",
		Source: "https://github.com/redisson/redisson/issues/84",
		Open:   opener(newBare, func(b *bare) { b.take = b.setOrRewrite }),
	}, {
		Name: "bare-cleanup-is-cancelled", Kind: "errors", Breaks: []string{"orphan"},
		Flaw:   "A try is undone on the caller's context, so nothing is sent once the caller is cancelled.",
		Source: "https://github.com/blnkfinance/blnk/pull/355",
		Open: opener(newBare, func(b *bare) {
			b.undo = func(ctx context.Context, c *claim, _ error) { _ = b.free(ctx, c) }
		}),
	}, {
		Name: "bare-loser-sets-expiry", Kind: "expiry", Breaks: []string{"interference", "stuck"},
		Flaw:   "Every try sets the expiry, even one that is refused, so rivals keep a dead holder's key alive.",
		Source: "https://github.com/rogermadjos/node-mutex/issues/2",
		Open:   opener(newBare, func(b *bare) { b.take = b.setAndAlwaysExpire }),
	}, {
		Name: "bare-repairs-missing-key", Kind: "expiry", Breaks: []string{"orphan", "interference"},
		Flaw:   "A refused try writes the key anew if it finds no expiry, which is also so of a key that was just released.",
		Source: "https://github.com/oaeproject/Hilary/pull/793",
		Open:   opener(newBare, func(b *bare) { b.take = b.setOrRepair }),
	}}
}

func releaseLatestToken(b *bare) {
	var latest sync.Map // of claims, by key
	b.take = func(ctx context.Context, c *claim) error {
		err := b.setOrRecognize(ctx, c)
		if err == nil {
			latest.Store(c.key, c)
		}
		return err
	}
	b.release = func(ctx context.Context, c *claim) error {
		last, _ := latest.Load(c.key)
		return b.free(ctx, last.(*claim))
	}
}

func (b *bare) setOrRewrite(ctx context.Context, c *claim) error {
	if err := setIfFree(b.client)(ctx, c); !errors.Is(err, lockimpl.ErrBusy) {
		return err
	}
	holder, err := orEmpty(b.client.Get(ctx, c.key).Result())
	if holder != c.token {
		return orBusy(false, err)
	}
	return b.client.Set(ctx, c.key, c.token, c.ttl).Err()
}

func (b *bare) setAndAlwaysExpire(ctx context.Context, c *claim) error {
	transaction := b.client.TxPipeline()
	set := transaction.SetNX(ctx, c.key, c.token, c.ttl)
	transaction.PExpire(ctx, c.key, c.ttl)
	_, err := transaction.Exec(ctx)
	return orBusy(set.Val(), err)
}

func (b *bare) setOrRepair(ctx context.Context, c *claim) error {
	if err := b.setOrRecognize(ctx, c); !errors.Is(err, lockimpl.ErrBusy) {
		return err
	}
	left, err := b.client.PTTL(ctx, c.key).Result()
	if err == nil && left < 0 {
		err = b.client.Set(ctx, c.key, "locked", c.ttl).Err()
	}
	return orBusy(false, err)
}

// orEmpty reads a missing key as an empty one.
func orEmpty(value string, err error) (string, error) {
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return value, err
}
