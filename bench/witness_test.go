package bench_test

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// inProcess is a lock that never leaves its process.
type inProcess struct{ held sync.Map }

// Open shares the one lock among all instances.
func (l *inProcess) Open(context.Context, lockimpl.Target) (lockimpl.Locker, error) { return l, nil }

func (*inProcess) Close() error { return nil }

func (l *inProcess) Acquire(_ context.Context, key string, _ time.Duration) (lockimpl.Lease, error) {
	_, busy := l.held.LoadOrStore(key, nil)
	return lockimpl.Attempt(!busy, nil, func(context.Context) error {
		l.held.Delete(key)
		return nil
	})
}

// onRedis is a lock on go-redis whose way of taking the key a test writes in place.
type onRedis struct {
	redis.UniversalClient
	take func(ctx context.Context, client redis.Cmdable, key, token string, ttl time.Duration) (bool, error)
}

func (l onRedis) Open(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	l.UniversalClient = target.Client()
	return l, nil
}

func (l onRedis) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	token := rand.Text()
	taken, err := l.take(ctx, l, key, token, ttl)
	return lockimpl.Attempt(taken, err, func(ctx context.Context) error {
		return l.Eval(ctx, `return redis.call('get',KEYS[1])==ARGV[1] and redis.call('del',KEYS[1]) or 0`, []string{key}, token).Err()
	})
}

func setNX(ctx context.Context, client redis.Cmdable, key, token string, ttl time.Duration) (bool, error) {
	return client.SetNX(ctx, key, token, ttl).Result()
}

func setAnyway(ctx context.Context, client redis.Cmdable, key, token string, ttl time.Duration) (bool, error) {
	return true, client.Set(ctx, key, token, ttl).Err()
}

// light is a load in which no two clients ever want one key.
var light = workloads.Load{Keys: own, Clients: 2, Rate: 50, Duration: brief}

func TestExclusionIsTestedWhateverTheLoad(t *testing.T) {
	t.Parallel()
	servers := containerstest.Single(t)
	for name, test := range map[string]struct {
		open lockimpl.Opener
		want result.Verdict
	}{
		"lua":            {lua.Open, result.Held},
		"a queue":        {lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true}.Open, result.Held},
		"no lock":        {none.Open, result.Violated},
		"SET without NX": {onRedis{take: setAnyway}.Open, result.Violated},
		"a mutex for each instance": {func(context.Context, lockimpl.Target) (lockimpl.Locker, error) {
			return new(inProcess), nil
		}, result.Violated},
		"one mutex for all instances": {new(inProcess).Open, result.Inconclusive},
		"a token for each instance": {func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
			mine := rand.Text()
			return onRedis{take: func(ctx context.Context, client redis.Cmdable, key, _ string, ttl time.Duration) (bool, error) {
				taken, err := setNX(ctx, client, key, mine, ttl)
				return taken || client.Get(ctx, key).Val() == mine, err
			}}.Open(ctx, target)
		}, result.Violated},
	} {
		got := run(t, bench.Trial{On: servers, Open: test.open, Load: light})
		assert.Equal(t, test.want, got.Verdict, "%s: %v", name, got.Doubts)
		assert.Positive(t, got.Exposure.Challenges, name)
		assert.EqualValues(t, 20, got.Acquire.Count, "%s: witnesses are in no count", name)
		assert.Equal(t, test.want == result.Violated, got.Oversold > 0, name)
	}
}

func TestWitnessesStayOutOfTheCosts(t *testing.T) {
	t.Parallel()
	got := run(t, bench.Trial{Open: lua.Open, Load: workloads.Load{Keys: own, Clients: 1, Rate: 5, Duration: time.Second}})
	assert.InDelta(t, 2, got.Cost.CommandsPerGrant, 1.5)
	assert.InDelta(t, 4, got.Cost.ServerCommandsPerGrant, 2.5) // the meter's own INFO, over five grants
}

func faulted(t *testing.T, config containers.Config, open lockimpl.Opener, load workloads.Load, faults ...bench.Fault) result.Trial {
	t.Helper()
	for _, fault := range faults {
		config.Faults = append(config.Faults, fault.Kind)
	}
	return run(t, bench.Trial{On: containerstest.Start(t, config), Open: open, Load: load, Faults: faults})
}

func on(node int, kind containers.FaultKind, at, lasting time.Duration) bench.Fault {
	return bench.Fault{Fault: containers.Fault{Kind: kind, Node: node}, At: at, For: lasting}
}

func TestEveryFaultStrikesAHold(t *testing.T) {
	t.Parallel()
	lagging := on(2, containers.Failover, 0, 0)
	lagging.Lag = 50 * time.Millisecond
	jump := on(1, containers.ClockJump, 0, 0)
	jump.By = 1500 * time.Millisecond
	acked := lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait}
	cluster := containers.Config{Topology: lockimpl.Cluster, Fsync: containers.FsyncAlways}
	for name, test := range map[string]struct {
		servers containers.Config
		lock    lockimpl.Config
		ttl     time.Duration
		fault   bench.Fault
		cause   result.Cause // "" if the lock must hold
	}{
		"power loss with no AOF":     {containers.Config{}, lua, time.Minute, on(1, containers.PowerLoss, 0, 0), result.LostWrite},
		"power loss with every sync": {containers.Config{Fsync: containers.FsyncAlways}, lua, time.Minute, on(1, containers.PowerLoss, 0, 0), ""},
		"a restart after the TTL":    {containers.Config{}, lua, 200 * time.Millisecond, on(1, containers.Kill, 0, 250*time.Millisecond), ""},
		"a short clock jump":         {containers.Config{}, lua, 2 * time.Second, jump, result.ClockJump},
		"a failover":                 {cluster, lua, time.Minute, lagging, result.Failover},
		"a failover with ack wait":   {cluster, acked, time.Minute, lagging, ""},
		"a stall past the TTL":       {containers.Config{}, lua, 50 * time.Millisecond, on(0, containers.Stall, 0, time.Second), result.LeaseOverrun},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			load := light
			load.TTL, load.Duration = test.ttl, 1200*time.Millisecond
			got := faulted(t, test.servers, test.lock.Open, load, test.fault)
			assert.Equal(t, test.cause == "", got.Verdict == result.Held, "%s %v", got.Verdict, got.Doubts)
			assert.Equal(t, test.cause != "", got.Violations > 0)
			assert.Equal(t, got.Violations, got.Causes[test.cause], "%v", got.Causes)
			assert.Positive(t, got.Faults[0].HoldsHit)
		})
	}
}

func TestAFencingCounterThatARestartResetsIsCaught(t *testing.T) {
	t.Parallel()
	fenced := lockimpl.Config{Algorithm: lockimpl.Lua, Fence: true}
	for fsync, reset := range map[containers.Fsync]bool{containers.FsyncOff: true, containers.FsyncAlways: false} {
		load := workloads.Load{Clients: 1, Rate: 1, TTL: 200 * time.Millisecond, Duration: 900 * time.Millisecond}
		got := faulted(t, containers.Config{Fsync: fsync}, fenced.Open, load, on(1, containers.Kill, 100*time.Millisecond, 300*time.Millisecond))
		assert.Equal(t, reset, got.FenceRegressions > 0, fsync)
		assert.Zero(t, got.Violations, fsync)
	}
}

func TestALocksOwnBugIsNeverPutDownToAFault(t *testing.T) {
	t.Parallel()
	hot := workloads.Load{Clients: 8, Keys: hotKey, Hold: workloads.FixedHold(2 * time.Millisecond), Duration: time.Second}
	t.Run("a lock with no key loses none", func(t *testing.T) {
		t.Parallel()
		got := faulted(t, containers.Config{}, none.Open, hot, on(1, containers.Kill, 0, 500*time.Millisecond))
		assert.Positive(t, got.Violations)
		assert.Equal(t, got.Violations, got.Causes[result.Unexplained], "%v", got.Causes)
	})
	t.Run("an eviction displaces one holder", func(t *testing.T) {
		t.Parallel()
		got := faulted(t, containers.Config{}, onRedis{take: setAnyway}.Open, hot, on(1, containers.Evict, 0, time.Second))
		var evicted int64
		_, after, _ := strings.Cut(got.Faults[0].Evidence, ", with ")
		_, err := fmt.Sscan(after, &evicted)
		assert.NoError(t, err, got.Faults[0].Evidence)
		assert.Positive(t, got.LockFaults())
		assert.LessOrEqual(t, got.Causes[result.Eviction], evicted*int64(hot.Clients))
	})
	t.Run("a failover of another replica set", func(t *testing.T) {
		t.Parallel()
		// All of this lock's keys are on the first replica set.
		open := func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
			locker, err := onRedis{take: setAnyway}.Open(ctx, target)
			return renamed{locker, func(key string) string { return key + "{b}" }}, err
		}
		failover := on(3, containers.Failover, 100*time.Millisecond, 0)
		failover.Lag = 100 * time.Millisecond
		got := faulted(t, containers.Config{Topology: lockimpl.Cluster}, open, hot, failover)
		assert.Equal(t, result.Failover, got.Faults[0].Lost)
		assert.Positive(t, got.Violations)
		assert.Equal(t, got.Violations, got.LockFaults(), "%v", got.Causes)
	})
}

type renamed struct {
	lockimpl.Locker
	rename func(key string) string
}

func (l renamed) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	return l.Locker.Acquire(ctx, l.rename(key), ttl)
}

// silentRenewer promises to tell its holders of a lost lease, and never renews or tells.
type silentRenewer struct{ lockimpl.Locker }

type silentLease struct{ lockimpl.Lease }

var never = make(chan struct{})

func (silentLease) Lost() <-chan struct{} { return never }

func (l silentRenewer) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	lease, err := l.Locker.Acquire(ctx, key, ttl)
	return silentLease{lease}, err
}

func TestARenewerThatGivesUpInSilenceIsTheLocksFault(t *testing.T) {
	t.Parallel()
	open := func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		locker, err := lua.Open(ctx, target)
		return silentRenewer{locker}, err
	}
	got := run(t, bench.Trial{Open: open, Load: workloads.Load{
		Clients: 2, Keys: hotKey, TTL: 100 * time.Millisecond, Hold: workloads.FixedHold(time.Second), Timeout: time.Second, Duration: brief,
	}})
	assert.Positive(t, got.Causes[result.NotTold])
	assert.Equal(t, got.Violations, got.LockFaults(), "%v", got.Causes)
}

func TestATrialThatDidNotTestWhatItSaysIsInconclusive(t *testing.T) {
	t.Parallel()
	delayed := containerstest.Start(t, containers.Config{Topology: lockimpl.Cluster, RTT: time.Millisecond})
	direct := func(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		return onRedis{redis.NewClusterClient(&redis.ClusterOptions{Addrs: target.Addrs, Password: target.Password}), setNX}, nil
	}
	hashed := func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		locker, err := lua.Open(ctx, target)
		return renamed{locker, func(key string) string { return hex.EncodeToString([]byte(key)) }}, err
	}
	independent := func(nodes int) *containers.Deployment {
		return containerstest.Start(t, containers.Config{Topology: lockimpl.Independent, Nodes: nodes})
	}
	redlock := lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: time.Second}
	for _, test := range []struct {
		on    *containers.Deployment
		open  lockimpl.Opener
		doubt string
	}{
		{delayed, direct, "without the proxy"}, {delayed, onRedis{take: setNX}.Open, ""},
		{delayed, hashed, "no server had a key"},
		{independent(1), redlock.Open, "one master"}, {independent(3), redlock.Open, ""},
	} {
		got := run(t, bench.Trial{On: test.on, Open: test.open, Load: light})
		assert.Equal(t, test.doubt == "", got.Verdict == result.Held, "%v", got.Doubts)
		assert.Contains(t, strings.Join(got.Doubts, "; "), test.doubt)
	}
}
