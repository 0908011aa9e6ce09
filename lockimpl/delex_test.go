package lockimpl_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

var delex = lockimpl.Config{Algorithm: lockimpl.DelEx}

// startForDelEx also returns the command that the server should be sent.
func startForDelEx(t *testing.T) (fixture, string) {
	t.Helper()
	f := start(t, containers.Config{})
	return f, redistest.NeedConditionalDelete(t, f.servers.Facts().Server)
}

func TestDelExRemovesOnlyItsOwnKeyAndRunsNoScript(t *testing.T) {
	eachTransport(t, func(t *testing.T, transport lockimpl.Transport) {
		f, command := startForDelEx(t)
		locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.DelEx, Transport: transport})
		stale := f.acquire(locker, "k", time.Millisecond)
		f.await("the key expires", func() bool { return f.keys("k") == 0 })
		next := f.acquire(locker, "k", time.Minute)
		require.ErrorIs(t, stale.Release(t.Context()), lockimpl.ErrNotHeld)
		require.Equal(t, 1, f.keys("k"))
		require.NoError(t, next.Release(t.Context()))
		require.Zero(t, f.keys("k"))
		require.Equal(t, 2, f.calls(command))
		require.Zero(t, f.calls("evalsha")+f.calls("eval")+f.calls("get"))
	})
}

func TestDelExRenewsFencesAndWaitsForReplicas(t *testing.T) {
	startForDelEx(t)
	for _, topology := range []lockimpl.Topology{lockimpl.Cluster, lockimpl.Sentinel} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			f := start(t, containers.Config{Topology: topology})
			locker := f.open(1, lockimpl.Config{Algorithm: lockimpl.DelEx, Renew: true, Fence: true, Ack: lockimpl.AckWait})
			waits := f.calls("wait")
			for _, key := range []string{"a", "b", "c"} { // one on each master of a cluster
				require.NoError(t, f.acquire(locker, key, time.Minute).Release(t.Context()))
				require.Zero(t, f.keys(key))
			}
			require.Greater(t, f.calls("wait"), waits)
			lease := f.acquire(locker, "a", 3*time.Second)
			require.EqualValues(t, 2, lease.(lockimpl.Fenced).Fence())
			first := lease.(lockimpl.Expiring).Until()
			f.await("the lease is renewed", func() bool { return lease.(lockimpl.Expiring).Until().After(first) })
			require.NoError(t, lease.Release(t.Context()))
		})
	}
}

func TestDelExAllocatesNoMoreThanLua(t *testing.T) {
	f, _ := startForDelEx(t)
	perCycle := func(config lockimpl.Config) float64 {
		locker, ctx := f.open(1, config), t.Context()
		return testing.AllocsPerRun(200, func() {
			lease, err := locker.Acquire(ctx, "k", time.Minute)
			f.must(err)
			f.must(lease.Release(ctx))
		})
	}
	require.LessOrEqual(t, perCycle(delex), perCycle(lockimpl.Config{Algorithm: lockimpl.Lua}))
}

func TestDelExIsRefusedByNameWhereItCannotRun(t *testing.T) {
	t.Parallel()
	version := start(t, containers.Config{}).servers.Facts().Server
	lines := []string{redistest.User("~* +@all -command")}
	if command := redistest.ConditionalDelete(t, version); command != "" {
		lines = append(lines, "rename-command "+command+` ""`)
	}
	target := lockimpl.Target{Topology: lockimpl.Single, Addrs: []string{redistest.Start(t, lines...).Addr}}
	_, err := delex.Open(t.Context(), target)
	require.ErrorIs(t, err, lockimpl.ErrUnsupported)
	require.ErrorContains(t, err, "DELEX (Redis 8.4 or later) or DELIFEQ (Valkey 9.0 or later), and "+version+" has neither")

	target.Username, target.Password = "bench", redistest.Password
	_, err = delex.Open(t.Context(), target)
	require.ErrorContains(t, err, "allow +command|info")

	require.ErrorContains(t, lockimpl.Config{Algorithm: lockimpl.DelEx, Queue: true}.Check(lockimpl.Single), "takes a script")
}
