package corpus

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// sortedSet keeps the holder's token in a sorted set, scored by its deadline on
// the server's clock. The key has no expiry: each try drops a member that is late.
type sortedSet struct {
	*locker
	client redis.UniversalClient
	// grain is what the deadline is rounded down to.
	grain time.Duration
	run   func(*redis.Script, context.Context, redis.Scripter, []string, ...any) *redis.Cmd
}

var joinScript = redis.NewScript(`
local time = redis.call('time')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('zremrangebyscore', KEYS[1], '-inf', now - 1)
if redis.call('zscore', KEYS[1], ARGV[1]) then return 1 end
if redis.call('zcard', KEYS[1]) > 0 then return 0 end
local deadline = now + ARGV[2]
return redis.call('zadd', KEYS[1], deadline - deadline % ARGV[3], ARGV[1])`)

func newSortedSet(target lockimpl.Target) *sortedSet {
	s := &sortedSet{client: target.Client(), grain: time.Millisecond, run: (*redis.Script).Run}
	s.locker = newLocker(s.join, s.leave, s.client)
	return s
}

func (s *sortedSet) join(ctx context.Context, c *claim) error {
	joined := s.run(joinScript, ctx, s.client, []string{c.key}, c.token, c.ttl.Milliseconds(), s.grain.Milliseconds())
	return orBusy(joined.Bool())
}

func (s *sortedSet) leave(ctx context.Context, c *claim) error {
	removed, err := s.client.ZRem(ctx, c.key, c.token).Result()
	return orNotHeld(removed == 1, err)
}

func sortedSetLocks() []Lock {
	return []Lock{{
		Name: "zset", Open: opener(newSortedSet),
	}, {
		Name: "zset-error-is-grant", Kind: "errors", Breaks: []string{"overlap"},
		Flaw:   "Only a busy key counts as a refusal, so any error from Redis grants the lock.",
		Source: "https://github.com/Lumieducation/H5P-Nodejs-library/issues/4617",
		Open:   opener(newSortedSet, grantOnError),
	}, {
		Name: "zset-script-loaded-once", Kind: "errors", Breaks: []string{"stuck"},
		Flaw:   "The script is loaded only when the instance opens, so after a flush every try fails with NOSCRIPT.",
		Source: "https://github.com/leandromoreira/redlock-rb/issues/27",
		Open:   openLoadingOnce,
	}, {
		Name: "zset-deadline-rounded-down", Kind: "expiry", Breaks: []string{"overlap"},
		Flaw:   "The deadline is cut to a whole second, so the lock passes on up to a second early.",
		Source: "https://github.com/redis/redis-py/issues/370",
		Open:   opener(newSortedSet, func(s *sortedSet) { s.grain = time.Second }),
	}}
}

func grantOnError(s *sortedSet) {
	s.take = func(ctx context.Context, c *claim) error {
		if err := s.join(ctx, c); errors.Is(err, lockimpl.ErrBusy) {
			return err
		}
		return nil
	}
}

func openLoadingOnce(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	s := newSortedSet(target)
	s.run = (*redis.Script).EvalSha
	if err := joinScript.Load(ctx, s.client).Err(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}
