package scenario_test

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// flaw is one mistake that a lock can make. The empty flaw is a sound lock.
type flaw string

const (
	checksThenSets     flaw = "checks for the key and then sets it"
	roundsUp           flaw = "rounds the TTL up to seconds"
	roundsDown         flaw = "rounds the TTL down to seconds, from one"
	refusesSubsecond   flaw = "sends EX 0 for under a second"
	expiresSeparately  flaw = "sets the expiry in a second command"
	renewsWithoutTTL   flaw = "drops the expiry when it renews"
	deletesBlindly     flaw = "deletes whoever's key is there"
	getsThenDeletes    flaw = "compares and deletes in two commands"
	ignoresLostReply   flaw = "does not clean up after a broken connection"
	loadsScriptOnce    flaw = "never loads its script again"
	ignoresCancelled   flaw = "does not clean up after a cancelled caller"
	releasesWithCaller flaw = "releases under the caller's context"
	keepsRenewing      flaw = "renews until it finds the key gone"
)

var (
	unlock = redis.NewScript(`if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0`)
	extend = redis.NewScript(`if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('pexpire',KEYS[1],ARGV[2]) end return 0`)
)

// flawedLock is a renewing lock on one node, sound but for its flaw.
type flawedLock struct {
	*redis.Client
	flaw flaw
}

func (f flaw) open(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	options := target.Options(target.Addrs[0])
	options.MaxRetries = -1
	l := flawedLock{redis.NewClient(options), f}
	return l, unlock.Load(ctx, l).Err()
}

func (l flawedLock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	token := rand.Text()
	taken, err := l.take(ctx, key, token, ttl)
	cancelled := err == nil && ctx.Err() != nil
	if err != nil && l.flaw != ignoresLostReply || cancelled && l.flaw != ignoresCancelled {
		_ = l.give(ctx, key, token)
	}
	if err = errors.Join(err, ctx.Err()); err != nil || !taken {
		return lockimpl.Attempt(taken, err, nil)
	}
	lease := &flawedLease{lock: l, key: key, token: token}
	lease.renewing, lease.stop = context.WithCancel(context.Background())
	go lease.renew(ttl)
	return lease, nil
}

func (l flawedLock) take(ctx context.Context, key, token string, ttl time.Duration) (bool, error) {
	switch l.flaw {
	case checksThenSets:
		if n, err := l.Exists(ctx, key).Result(); err != nil || n > 0 {
			return false, err
		}
		return true, l.Set(ctx, key, token, ttl).Err()
	case expiresSeparately:
		if taken, err := l.SetNX(ctx, key, token, 0).Result(); !taken {
			return false, err
		}
		return true, l.PExpire(ctx, key, ttl).Err()
	case refusesSubsecond:
		if ttl < time.Second {
			return false, l.Do(ctx, "set", key, token, "ex", 0, "nx").Err()
		}
	case roundsUp:
		ttl = (ttl + time.Second - 1).Truncate(time.Second)
	case roundsDown:
		if ttl > time.Second {
			ttl = ttl.Truncate(time.Second)
		}
	}
	return l.SetNX(ctx, key, token, ttl).Result()
}

func (l flawedLock) give(ctx context.Context, key, token string) error {
	if l.flaw != releasesWithCaller {
		ctx = context.WithoutCancel(ctx)
	}
	switch l.flaw {
	case getsThenDeletes:
		if owner, err := l.Get(ctx, key).Result(); owner != token {
			return err
		}
		fallthrough
	case deletesBlindly:
		return l.Del(ctx, key).Err()
	case loadsScriptOnce:
		return unlock.EvalSha(ctx, l, []string{key}, token).Err()
	}
	return unlock.Run(ctx, l, []string{key}, token).Err()
}

type flawedLease struct {
	lock       flawedLock
	key, token string
	renewing   context.Context
	stop       func()
}

func (l *flawedLease) renew(ttl time.Duration) {
	for held := true; held; {
		select {
		case <-l.renewing.Done():
			return
		case <-time.After(ttl / 3):
		}
		if l.lock.flaw == renewsWithoutTTL {
			held = l.lock.SetXX(l.renewing, l.key, l.token, 0).Val()
		} else {
			held, _ = extend.Run(l.renewing, l.lock, []string{l.key}, l.token, ttl.Milliseconds()).Bool()
		}
	}
}

func (l *flawedLease) Release(ctx context.Context) error {
	if l.lock.flaw != keepsRenewing {
		l.stop()
	}
	return l.lock.give(ctx, l.key, l.token)
}
