package lockimpl_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

var transports = []lockimpl.Transport{lockimpl.Pipelined, lockimpl.Pool}

// churn cycles on keys of node 1 with each lock and transport while change runs,
// and fails on any error.
func (f fixture) churn(configs []lockimpl.Config, change func(progress func())) {
	ctx, stop := context.WithCancel(f.Context())
	var clients sync.WaitGroup
	defer clients.Wait()
	defer stop()
	var cycles []*atomic.Int64
	for _, config := range configs {
		for _, config.Transport = range transports {
			locker := f.open(1, config)
			for range 3 {
				count, key := new(atomic.Int64), fmt.Sprint("{b}k", len(cycles))
				if config.Fence || config.Queue || config.Algorithm == lockimpl.RedLock {
					key = keyOnFirstNode(len(cycles)) // These add a tag of their own.
				}
				cycles = append(cycles, count)
				clients.Go(func() {
					for ctx.Err() == nil && !f.Failed() {
						if err := cycle(f.Context(), locker, key); err != nil {
							f.Errorf("%+v: %v", config, err)
						}
						count.Add(1)
						time.Sleep(time.Millisecond)
					}
				})
			}
		}
	}
	progress := func() {
		for _, count := range cycles {
			before := count.Load()
			f.await("every client goes on", func() bool { return count.Load() > before+1 || f.Failed() })
		}
	}
	progress()
	change(progress)
	progress()
}

func keyOnFirstNode(client int) string {
	for i := 0; ; i++ {
		if key := fmt.Sprint("k", client, "-", i); driver.Slot(key) < driver.Slots/3 {
			return key
		}
	}
}

func cycle(ctx context.Context, locker lockimpl.Locker, key string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	lease, err := locker.Acquire(ctx, key, time.Hour)
	if errors.Is(err, lockimpl.ErrNoQuorum) && errors.Is(err, driver.ErrUnconfirmed) {
		return nil // A new master has no replica at first.
	}
	if err != nil {
		return err
	}
	time.Sleep(time.Millisecond)
	return lease.Release(ctx)
}

func TestNoCallFailsInAGracefulFailoverOfACluster(t *testing.T) {
	t.Parallel()
	f := start(t, containers.Config{Topology: lockimpl.Cluster})
	f.churn([]lockimpl.Config{
		{Algorithm: lockimpl.GetDel}, {Algorithm: lockimpl.Lua}, {Algorithm: lockimpl.Lua, Fence: true, Queue: true},
		{Algorithm: lockimpl.RedLock, NodeTimeout: patient},
	}, func(func()) { redistest.SwitchTo(t, f.servers.Node(4)) })
	require.Positive(t, redistest.Errors(t, "MOVED", f.servers.Node(1)))
	require.Zero(t, f.keys("*")-f.keys("*:fence*"))
}

func TestNoCallFailsWhileSlotsMove(t *testing.T) {
	t.Parallel()
	f := start(t, containers.Config{Topology: lockimpl.Cluster})
	from, to := f.servers.Node(1), f.servers.Node(2)
	f.churn([]lockimpl.Config{
		{Algorithm: lockimpl.Lua, Fence: true}, {Algorithm: lockimpl.Lua, Queue: true},
		{Algorithm: lockimpl.GetDel}, {Algorithm: lockimpl.Lua}, {Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait},
	}, func(progress func()) {
		finish := redistest.Migrate(t, driver.Slot("b"), from, to)
		progress() // by ASK alone
		finish()
		for client := range 12 {
			refusals := redistest.Errors(t, "TRYAGAIN", from, to)
			finish := redistest.Migrate(t, driver.Slot(keyOnFirstNode(client)), from, to)
			f.await("a script finds its keys split", func() bool { return redistest.Errors(t, "TRYAGAIN", from, to) > refusals })
			finish()
		}
	})
	require.Positive(t, redistest.Errors(t, "ASK", from))
	require.Zero(t, f.keys("*")-f.keys("*:fence*"))
}

func TestALeaseIsRenewedAndReleasedWhereItsKeyHasGone(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport lockimpl.Transport) {
		f := start(t, containers.Config{Topology: lockimpl.Cluster})
		from, to := f.servers.Node(1), f.servers.Node(2)
		config := lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true, Ack: lockimpl.AckWait, Transport: transport}
		lease := f.acquire(f.open(1, config), "{b}k", 3*time.Second)
		finish := redistest.Migrate(t, driver.Slot("b"), from, to)
		first := lease.(lockimpl.Expiring).Until()
		f.await("it is renewed", func() bool { return lease.(lockimpl.Expiring).Until().After(first) })
		require.Positive(t, redistest.Errors(t, "ASK", from))
		finish()
		f.must(lease.Release(t.Context()))
		require.Zero(t, f.keys("*"))
	})
}

func TestRedLockGivesAMasterOneVoteHoweverManyKeysItHas(t *testing.T) {
	t.Parallel()
	f := start(t, containers.Config{Topology: lockimpl.Cluster})
	locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: patient})
	lease := f.acquire(locker, "k", time.Hour)
	gather := func(node int) {
		key := f.servers.Node(node).Keys(t.Context(), "k*").Val()[0]
		redistest.Migrate(t, driver.Slot(key), f.servers.Node(node), f.servers.Node(1))()
	}
	gather(2)
	f.must(lease.Release(t.Context()))
	lease = f.acquire(locker, "k", time.Hour) // Two masters are still a majority.
	gather(3)
	f.must(lease.Release(t.Context()))
	_, err := locker.Acquire(t.Context(), "k", time.Hour)
	require.ErrorIs(t, err, lockimpl.ErrNoQuorum)
	require.ErrorContains(t, err, "only one vote")
	require.Zero(t, f.keys("*"))
}

func TestAReleaseWaitsForTheSentinelsToNameTheNewPrimary(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport lockimpl.Transport) {
		ctx, old := t.Context(), redistest.Start(t)
		next := redistest.Start(t, old.ReplicaOf())
		sentinel := redistest.Start(t, "sentinel monitor m 127.0.0.1 "+old.Port+" 1")
		target := lockimpl.Target{Topology: lockimpl.Sentinel, Addrs: []string{sentinel.Addr}, Primary: "m"}
		locker, err := lockimpl.Config{Algorithm: lockimpl.Lua, Transport: transport}.Open(ctx, target)
		require.NoError(t, err)
		defer locker.Close()
		lease, err := locker.Acquire(ctx, "k", time.Hour)
		require.NoError(t, err)
		redistest.Await(t, "the replica has the key", func() bool { return next.Admin.Exists(ctx, "k").Val() == 1 })
		require.NoError(t, old.Admin.Do(ctx, "FAILOVER").Err())
		redistest.Await(t, "the roles are swapped", func() bool { return redistest.IsMaster(t, next.Admin) })

		released := make(chan error)
		go func() { released <- lease.Release(ctx) }()
		redistest.Await(t, "the old primary refuses", func() bool { return redistest.Errors(t, "READONLY", old.Admin) > 0 })
		require.NoError(t, sentinel.Admin.Do(ctx, "SENTINEL", "REMOVE", "m").Err())
		require.NoError(t, sentinel.Admin.Do(ctx, "SENTINEL", "MONITOR", "m", "127.0.0.1", next.Port, 1).Err())
		require.NoError(t, <-released)
		require.Zero(t, next.Admin.Exists(ctx, "k").Val())
	})
}

func TestALockLeavesAnOldPrimaryThatStillTakesWrites(t *testing.T) {
	t.Parallel()
	ctx, old := t.Context(), redistest.Start(t)
	next := redistest.Start(t, old.ReplicaOf())
	redistest.AwaitInStep(t, next.Admin)
	sentinel := redistest.Start(t, "sentinel monitor m 127.0.0.1 "+old.Port+" 1")
	target := lockimpl.Target{Topology: lockimpl.Sentinel, Addrs: []string{sentinel.Addr}, Primary: "m"}
	locker, err := lockimpl.Config{Algorithm: lockimpl.Lua}.Open(ctx, target)
	require.NoError(t, err)
	defer locker.Close()
	redistest.Await(t, "the Sentinel fails over", func() bool { return sentinel.Admin.Do(ctx, "SENTINEL", "FAILOVER", "m").Err() == nil })
	redistest.Await(t, "the lock uses the new primary", func() bool {
		// A forced failover loses the writes around it, so a cycle here may fail or leave its key.
		_ = cycle(ctx, locker, rand.Text())
		return strings.Contains(next.Admin.Info(ctx, "commandstats").Val(), "cmdstat_evalsha")
	})
	require.NoError(t, cycle(ctx, locker, "k"))
	require.True(t, redistest.IsMaster(t, old.Admin))
}

func TestALockFindsTheNewMasterWhenItsOnlySeedHasDied(t *testing.T) {
	t.Parallel()
	f := start(t, containers.Config{Topology: lockimpl.Cluster, Faults: []containers.FaultKind{containers.Failover}})
	target, err := f.servers.Target(1)
	f.must(err)
	target.Addrs = target.Addrs[:1]
	locker, err := lockimpl.Config{Algorithm: lockimpl.Lua}.Open(t.Context(), target)
	f.must(err)
	defer locker.Close()
	f.strike(containers.Fault{Kind: containers.Failover, Node: 1})
	f.await("a lock is granted", func() bool {
		err := cycle(t.Context(), locker, "{b}k")
		var refusal *net.OpError
		require.True(t, err == nil || errors.As(err, &refusal), err)
		return err == nil
	})
}

func TestAFencingCounterExpiresOnlyWhereTheTargetSaysSo(t *testing.T) {
	f := start(t, containers.Config{})
	target, err := f.servers.Target(1)
	f.must(err)
	for _, queue := range []bool{false, true} {
		for _, target.KeepFor = range []time.Duration{0, time.Hour} {
			locker, err := lockimpl.Config{Algorithm: lockimpl.Lua, Fence: true, Queue: queue}.Open(t.Context(), target)
			f.must(err)
			key := fmt.Sprint(queue, target.KeepFor)
			for want := range uint64(2) {
				lease := f.acquire(locker, key, time.Minute)
				require.Equal(t, want+1, lease.(lockimpl.Fenced).Fence())
				f.must(lease.Release(t.Context()))
			}
			left := f.servers.Node(1).TTL(t.Context(), key+":fence{"+key+"}").Val()
			require.InDelta(t, target.KeepFor.Minutes(), left.Minutes(), 1)
			f.must(locker.Close())
		}
	}
}
