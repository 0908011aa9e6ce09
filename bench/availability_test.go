package bench_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// unanimous is a RedLock that stops at one dead node.
func unanimous(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	locker, err := lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: time.Second}.Open(ctx, target)
	return needsNode{locker, redis.NewClient(target.Options(target.Addrs[2]))}, err
}

type needsNode struct {
	lockimpl.Locker
	node *redis.Client
}

func (l needsNode) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	if err := l.node.Ping(ctx).Err(); err != nil {
		return nil, err
	}
	return l.Locker.Acquire(ctx, key, ttl)
}

func TestAvailabilityIsThatOfTheLockUnderTest(t *testing.T) {
	t.Parallel()
	redlock := lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: time.Second}
	for name, test := range map[string]struct {
		open  lockimpl.Opener
		stops bool
	}{"redlock": {redlock.Open, false}, "one that needs every node": {unanimous, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			load := light
			load.Duration = 2 * time.Second
			got := faulted(t, containers.Config{Topology: lockimpl.Independent}, test.open, load, on(3, containers.Kill, 0, 1500*time.Millisecond))
			assert.Equal(t, test.stops, got.UnavailableMS > 1200, "unavailable for %v ms", got.UnavailableMS)
		})
	}
}

func TestAnOutageIsSeenWhoeverCausedIt(t *testing.T) {
	t.Parallel()
	const pause = time.Second
	for name, load := range map[string]workloads.Load{
		"a busy load":            {Clients: 2, Keys: own, Hold: workloads.FixedHold(time.Millisecond)},
		"a load that never asks": {Clients: 1, Keys: own, Hold: workloads.FixedHold(2 * time.Second)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			servers := containerstest.Single(t)
			var once sync.Once
			lock := onRedis{take: func(ctx context.Context, client redis.Cmdable, key, token string, ttl time.Duration) (bool, error) {
				taken, err := setNX(ctx, client, key, token, ttl)
				if strings.Contains(key, ":k") {
					once.Do(func() { assert.NoError(t, servers.Node(1).ClientPause(ctx, pause).Err()) })
				}
				return taken, err
			}}
			load.Duration = 2 * time.Second
			got := run(t, bench.Trial{On: servers, Open: lock.Open, Load: load})
			assert.True(t, got.AvailabilityMeasured)
			assert.NotEmpty(t, got.Outages)
			assert.Greater(t, got.UnavailableMS, 800.0)
			assert.Greater(t, got.RecoveryMS, 800.0)
		})
	}
}

func TestABusyKeyIsNoOutage(t *testing.T) {
	t.Parallel()
	got := run(t, bench.Trial{Open: lua.Open, Load: workloads.Load{
		Clients: 4, Keys: hotKey, Hold: workloads.FixedHold(2 * time.Second), Timeout: time.Second, Duration: time.Second,
	}})
	assert.True(t, got.AvailabilityMeasured)
	assert.Positive(t, got.Attempts.GaveUp)
	assert.Less(t, got.UnavailableMS, 800.0)
}
