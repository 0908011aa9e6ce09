package containers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestClockJumpMovesEveryExpiryOnOneNode(t *testing.T) {
	t.Parallel()
	e := env{t, "process", runtimeNamed(t, "process")}
	r := e.start(containers.Config{Topology: lockimpl.Cluster, Faults: faults(containers.ClockJump)})
	jump := func(by time.Duration) containers.Effect {
		return r.heal(r.strike(containers.Fault{Kind: containers.ClockJump, Node: 1, By: by, Pattern: "lock:*"}))
	}
	const lock, other, elsewhere = "lock:{b}", "other:{f}", "lock:{c}" // The first two are in different slots of node 1.
	r.set(1, other)
	r.set(2, elsewhere)
	require.False(t, jump(2*time.Hour).Took, "no lock is held on the node")

	r.set(1, lock)
	expiry := r.Node(1).PExpireTime(t.Context(), other).Val()
	effect := jump(-time.Minute)
	require.True(t, effect.Took && effect.Emulated)
	require.Empty(t, effect.Loss)
	require.Equal(t, expiry+time.Minute, r.Node(1).PExpireTime(t.Context(), other).Val())

	require.Equal(t, containers.LossClockJump, jump(100*365*24*time.Hour).Loss)
	require.False(t, r.has(1, lock) || r.has(1, other))
	require.True(t, r.has(2, elsewhere))
}

func TestMemoryPressureEvictsALockUnlessThePolicyForbids(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Faults: faults(containers.Evict)})
		r.set(1, "lock:1")
		fault := containers.Fault{Kind: containers.Evict, Node: 1, Pattern: "lock:*", Policy: "noeviction"}
		active := r.strike(fault)
		r.untilTook(active)
		e.until("a write is refused", func() bool { return r.Node(1).Set(e.Context(), "other", 1, time.Hour).Err() != nil })
		require.Empty(e, r.heal(active).Loss)
		require.True(e, r.has(1, "lock:1"))

		fault.Policy = ""
		active = r.strike(fault)
		e.until("the lock is evicted", func() bool { return !r.has(1, "lock:1") })
		require.Equal(e, containers.LossEviction, r.heal(active).Loss)

		effect := r.heal(r.strike(fault))
		require.Empty(e, effect.Loss, "only fillers were left to evict")
		require.Empty(e, r.Node(1).Keys(e.Context(), "lockbench*").Val())
		require.True(e, r.infoHas(1, "maxmemory:0") && r.infoHas(1, "maxmemory_policy:noeviction"))
	})
}
