package bench_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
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
				if isLoads(key) {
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

func TestNoWitnessWritesBesideAHealthyLoad(t *testing.T) {
	t.Parallel()
	// A cycle takes 200 ms, so that no hiccup of the machine is long enough to look like trouble.
	var mu sync.Mutex
	var keys []string
	lock := onRedis{take: func(ctx context.Context, client redis.Cmdable, key, token string, ttl time.Duration) (bool, error) {
		mu.Lock()
		keys = append(keys, key)
		mu.Unlock()
		time.Sleep(200 * time.Millisecond)
		return setNX(ctx, client, key, token, ttl)
	}}
	run(t, bench.Trial{Open: lock.Open, Load: workloads.Load{Clients: 2, Instances: 2, Keys: own, Rate: 2, Duration: 2 * time.Second}})
	first := slices.IndexFunc(keys, isLoads)
	for _, key := range keys[first : first+4] {
		assert.True(t, isLoads(key), "%s was asked for during the load", key)
	}
}

func TestSlotsThatAReshardKeepsBusyAreAnOutage(t *testing.T) {
	t.Parallel()
	// A script with two keys cannot run while their slot is between two masters.
	for _, fence := range []bool{true, false} {
		load := light
		load.Duration = 2 * time.Second
		lock := lockimpl.Config{Algorithm: lockimpl.Lua, Fence: fence}
		got := faulted(t, containers.Config{Topology: lockimpl.Cluster}, lock.Open, load, on(1, containers.Reshard, 0, 1500*time.Millisecond))
		assert.Equal(t, fence, got.UnavailableMS > 1000, "fence %v: unavailable for %v ms", fence, got.UnavailableMS)
	}
}

// inChild passes for a lock in a process of its own, which a crash ends.
type inChild struct {
	lockimpl.Locker
	crashed *atomic.Bool
	// afterCrash is called at each grant that follows a crash.
	afterCrash func()
}

func (inChild) RunsInSubprocess() {}

func (l inChild) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	lease, err := l.Locker.Acquire(ctx, key, ttl)
	if err != nil {
		return nil, err
	}
	if l.crashed.Load() {
		l.afterCrash()
	}
	return childLease{lease, l.crashed}, nil
}

type childLease struct {
	lockimpl.Lease
	crashed *atomic.Bool
}

func (childLease) Stall() (resume func()) { return func() {} }
func (l childLease) Crash()               { l.crashed.Store(true) }

func TestAnOutageIsSeenAfterACrashHasBlockedTheOnlyKey(t *testing.T) {
	t.Parallel()
	servers := containerstest.Single(t)
	pause := sync.OnceFunc(func() {
		time.Sleep(60 * time.Millisecond) // A grant in the first 50 ms may be the dead process's.
		assert.NoError(t, servers.Node(1).ClientPause(t.Context(), time.Second).Err())
	})
	open := func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		locker, err := lua.Open(ctx, target)
		return inChild{locker, new(atomic.Bool), pause}, err
	}
	got := run(t, bench.Trial{
		On: servers, Open: open, Faults: []bench.Fault{on(0, containers.Crash, 0, 0)},
		Load: workloads.Load{Clients: 1, Keys: hotKey, TTL: time.Minute, Timeout: time.Second, Duration: 2 * time.Second},
	})
	assert.Greater(t, got.UnavailableMS, 800.0)
}
