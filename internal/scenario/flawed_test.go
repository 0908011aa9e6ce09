package scenario_test

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// patience is how long a client waits for the lock in the tests of a card.
const patience = 4 * time.Second

// flaw is one mistake that a lock can make.
type flaw string

const (
	sound          flaw = "has no flaw"
	checksThenSets flaw = "checks for the key and then sets it"
	neverFrees     flaw = "releases under the wrong token"
	sleepsForEver  flaw = "waits for a signal that nobody sends"
	neverGrants    flaw = "is always busy"
	hidesItsLoss   flaw = "promises to renew, and neither does nor says so"
	// This is no flaw, though nine such clients take longer than patience to have a turn each.
	pollsSlowly flaw = "tries only on the clock's whole seconds"
)

var unlock = redis.NewScript(`if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0`)

// flawedLock is a lock on one node, sound but for its flaw.
type flawedLock struct {
	*redis.Client
	flaw flaw
}

func (f flaw) open(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	l := flawedLock{redis.NewClient(target.Options(target.Addrs[0])), f}
	return l, unlock.Load(ctx, l).Err()
}

func (l flawedLock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	token, until := rand.Text(), time.Now().Add(ttl)
	taken, err := l.take(ctx, key, token, ttl)
	if l.flaw == neverFrees {
		token = "another"
	}
	lease, err := lockimpl.Attempt(taken, err, func(ctx context.Context) error { return unlock.Run(ctx, l, []string{key}, token).Err() })
	if err == nil && l.flaw == hidesItsLoss {
		return silentLease{lease, until}, nil
	}
	return lease, err
}

func (l flawedLock) take(ctx context.Context, key, token string, ttl time.Duration) (bool, error) {
	switch l.flaw {
	case checksThenSets:
		if n, err := l.Exists(ctx, key).Result(); err != nil || n > 0 {
			return false, err
		}
		return true, l.Set(ctx, key, token, ttl).Err()
	case neverGrants:
		return false, nil
	case pollsSlowly:
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	taken, err := l.SetNX(ctx, key, token, ttl).Result()
	if err == nil && !taken && l.flaw == sleepsForEver {
		<-ctx.Done()
		return false, ctx.Err()
	}
	return taken, err
}

type silentLease struct {
	lockimpl.Lease
	until time.Time
}

func (l silentLease) Until() time.Time    { return l.until }
func (silentLease) Lost() <-chan struct{} { return make(chan struct{}) }
