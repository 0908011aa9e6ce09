package gotest

import (
	"context"
	"crypto/rand"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
)

type lock struct{ redis.UniversalClient }

func (l lock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	token, unlock := rand.Text(), `return redis.call('get',KEYS[1])==ARGV[1] and redis.call('del',KEYS[1]) or 0`
	taken, err := l.SetNX(ctx, key, token, ttl).Result()
	return lockimpl.Attempt(taken, err, func(ctx context.Context) error {
		return l.Eval(context.WithoutCancel(ctx), unlock, []string{key}, token).Err()
	})
}

func TestLockHolds(t *testing.T) {
	open := func(_ context.Context, to lockimpl.Target) (lockimpl.Locker, error) { return lock{to.Client()}, nil }
	if run, _ := bench.Run(t.Context(), bench.Trial{On: containerstest.Single(t), Open: open}); run.Verdict != "held" {
		t.Fatal(run.Surprise())
	}
}
