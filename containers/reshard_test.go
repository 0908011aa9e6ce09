package containers_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// These are in two slots of node 1, and not in that of tag.
const lockA, lockB = "lock:{f}", "lock:{3}"

var reshardNode1 = containers.Fault{Kind: containers.Reshard, Node: 1, Pattern: "lock:*"}

func TestReshardRedirectsClientsAndBringsTheKeysBack(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Topology: lockimpl.Cluster, Faults: faults(containers.Reshard)})
		home, err := r.Slots(e.Context())
		require.NoError(e, err)
		require.False(e, r.heal(r.strike(reshardNode1)).Took, "it moved no key and redirected no client")

		r.set(1, lockA)
		r.set(1, lockB)
		active := r.strike(reshardNode1)
		require.False(e, r.heal(r.strike(reshardNode1)).Took, "one is under way")
		replies := fmt.Sprint(r.Node(1).Get(e.Context(), lockA).Err(), r.Node(1).Get(e.Context(), lockB).Err())
		require.Contains(e, replies, "ASK")
		require.Contains(e, replies, "MOVED")
		for _, key := range []string{lockA, lockB} {
			require.Equal(e, "held", r.client(1).Get(e.Context(), key).Val())
		}
		during, err := r.Slots(e.Context())
		require.NoError(e, err)
		require.NotEqual(e, home, during)

		effect := r.heal(active)
		require.True(e, effect.Took)
		require.Empty(e, effect.Lost)
		require.Contains(e, effect.Evidence, "2 keys moved from node 1 to node 2")
		require.Positive(e, r.Node(1).PTTL(e.Context(), lockA).Val())
		require.True(e, r.has(1, lockB))
		after, err := r.Slots(e.Context())
		require.NoError(e, err)
		require.Equal(e, home, after)
	})
}

func TestFailoverDuringAReshardLosesOldKeysThatWereMoved(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Topology: lockimpl.Cluster, Faults: faults(containers.Reshard, containers.Partition, containers.Failover)})
	movedA, movedB, stayed := r.replicatedWrite(lockA), r.replicatedWrite(lockB), r.replicatedWrite("{c}")
	cut := r.strike(containers.Fault{Kind: containers.Partition, Node: 2, Cut: containers.CutReplica})
	reshard := r.strike(reshardNode1)
	failover := r.strike(containers.Fault{Kind: containers.Failover, Node: 2})
	r.heal(cut)
	r.heal(reshard)
	effect := r.heal(failover)
	r.requireLost(effect, movedA)
	r.requireLost(effect, movedB)
	r.requireKept(effect, stayed)
}

func TestAnOldMasterRejoinsAfterSlotsMovedWhileItWasDown(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Topology: lockimpl.Cluster, Faults: faults(containers.Reshard, containers.Failover)})
	failover := r.strike(containers.Fault{Kind: containers.Failover, Node: 2})
	reshard := r.strike(reshardNode1)
	r.heal(failover)
	require.True(t, r.infoHas(2, "role:slave"))
	r.heal(reshard)
	r.setReplicated("{c}")
}
