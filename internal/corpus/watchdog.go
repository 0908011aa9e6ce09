package corpus

import (
	"context"
	"errors"
	"sync"

	"github.com/lockbench/lockbench/lockimpl"
)

var extendInSecondsScript = ifOwner(`return redis.call('expire', KEYS[1], ARGV[2])`)

// watchdogLocks are flaws of the renewer.
func watchdogLocks() []Lock {
	return []Lock{{
		Name: "renew-in-seconds", Kind: "renewal", Breaks: []string{"stuck"},
		Flaw:   "A renewal gives its milliseconds to EXPIRE, so the key outlives a crashed holder by a thousand TTLs.",
		Source: "https://github.com/leandromoreira/redlock-rb/issues/44",
		Open:   opener(newRenewer, func(r *renewer) { r.extend = asOwner(r.client, extendInSecondsScript) }),
	}, {
		Name: "renew-dies-on-error", Kind: "renewal", Breaks: []string{"not-told"},
		Flaw:   "One error from Redis ends the renewals, and the holder is not told.",
		Source: "https://github.com/redisson/redisson/pull/3334",
		Open:   opener(newRenewer, dieOnError),
	}, {
		Name: "renew-stale-entry", Kind: "renewal", Breaks: []string{"not-told"},
		Flaw:   "A lease whose key was lost stays listed as being renewed, so the instance's later leases of that key get no renewer.",
		Source: "https://github.com/redisson/redisson/issues/3714",
		Open:   opener(newRenewer, keepStaleEntry),
	}}
}

// fallSilent neither renews nor tells the holder, for the rest of the locker's life.
func (r *renewer) fallSilent() error {
	<-r.life.Done()
	return r.life.Err()
}

func dieOnError(r *renewer) {
	await := r.await
	r.await = func(ctx context.Context, c *claim) error {
		err := await(ctx, c)
		if err == nil || ctx.Err() != nil || errors.Is(err, lockimpl.ErrNotHeld) {
			return err
		}
		return r.fallSilent()
	}
}

func keepStaleEntry(r *renewer) {
	var stale sync.Map // a set of keys
	await := r.await
	r.await = func(ctx context.Context, c *claim) error {
		if _, listed := stale.Load(c.key); listed {
			return r.fallSilent()
		}
		err := await(ctx, c)
		if errors.Is(err, lockimpl.ErrNotHeld) && ctx.Err() == nil {
			stale.Store(c.key, true)
		}
		return err
	}
}
