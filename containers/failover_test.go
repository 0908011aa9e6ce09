package containers_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// Keys with this tag are on node 1's replica set.
const tag = "{b}"

func TestFailoverForgetsWhatWasNotReplicated(t *testing.T) {
	inRuntimes(t, func(e env) {
		each(e, replicated, func(e env, topology lockimpl.Topology) {
			r := e.start(containers.Config{Topology: topology, Fsync: containers.FsyncAlways, Faults: faults(containers.Failover, containers.Partition)})
			// The second round fails back, and heals in the other order.
			for round := range 2 {
				kept, lost := fmt.Sprint(tag, "kept", round), fmt.Sprint(tag, "lost", round)
				r.setReplicated(kept)
				old := r.master(tag)
				cut := r.strike(containers.Fault{Kind: containers.Partition, Node: 1, Cut: containers.CutReplica})
				r.set(old, lost)
				failover := r.strike(containers.Fault{Kind: containers.Failover, Node: 1})
				require.NotEqual(e, old, r.master(tag))
				require.Equal(e, containers.LossFailover, failover.Effect().Loss)
				found, err := r.client(round+1).MGet(e.Context(), kept, lost).Result()
				require.NoError(e, err)
				require.Equal(e, []any{"held", nil}, found)

				order := []*containers.ActiveFault{cut, failover}
				require.True(e, r.heal(order[round]).Took)
				require.True(e, r.heal(order[1-round]).Took)
				require.True(e, r.infoHas(old, "master_link_status:up"))
			}
		})
	})
}

func TestSentinelElectsAReplicaThatWasLongCutOff(t *testing.T) {
	t.Parallel()
	e := env{t, "process", runtimeNamed(t, "process")}
	r := e.start(containers.Config{Topology: lockimpl.Sentinel, Faults: faults(containers.Failover)})
	require.True(t, r.heal(r.strike(containers.Fault{Kind: containers.Failover, Node: 2, Lag: 8 * time.Second})).Took)
	require.Equal(t, 2, r.master(tag))
}

func TestFaultThatUnseatsAMasterIsAFailover(t *testing.T) {
	inRuntimes(t, func(e env) {
		each(e, replicated, func(e env, topology lockimpl.Topology) {
			r := e.start(containers.Config{Topology: topology, Faults: faults(containers.Pause, containers.Kill)})
			for _, kind := range faults(containers.Pause, containers.Kill) {
				old := r.master(tag)
				active := r.strike(containers.Fault{Kind: kind, Node: old})
				e.until("the replica is elected", func() bool { return r.master(tag) != old })
				require.Equal(e, containers.LossFailover, r.heal(active).Loss)
				require.True(e, r.infoHas(old, "master_link_status:up"))
			}
			replica := 1 + r.Facts().Masters
			require.Empty(e, r.heal(r.strike(containers.Fault{Kind: containers.Kill, Node: replica})).Loss, "a replica loses nothing")
			r.setReplicated(tag)
		})
	})
}

func TestOverlappingFaultsHealInAnyOrder(t *testing.T) {
	t.Parallel()
	kinds := faults(containers.Kill, containers.PowerLoss, containers.Pause, containers.Evict, containers.Partition)
	each(env{t, "process", runtimeNamed(t, "process")}, replicated, func(e env, topology lockimpl.Topology) {
		r := e.start(containers.Config{Topology: topology, Fsync: containers.FsyncEverySec, Faults: kinds})
		var actives []*containers.ActiveFault
		for i := range kinds {
			node := 1 + i%2*r.Facts().Masters
			fault := containers.Fault{Kind: kinds[len(kinds)-1-i], Node: node}
			if fault.Kind == containers.Partition {
				fault.Cut = containers.CutReplica
			}
			actives = append(actives, r.strike(fault))
		}
		var healed []<-chan error
		for _, active := range actives {
			healed = append(healed, background(func() error { return active.Heal(e.Context()) }))
		}
		var errs []error
		for _, done := range healed {
			errs = append(errs, <-done)
		}
		require.NoError(e, errors.Join(errs...))
		r.setReplicated(tag)
		for _, node := range []int{1, 1 + r.Facts().Masters} {
			require.True(e, r.infoHas(node, "maxmemory:0"))
		}
	})
}

func TestFailoversOfTwoReplicaSetsAtOnceBothElect(t *testing.T) {
	t.Parallel()
	r := env{t, "process", runtimeNamed(t, "process")}.start(containers.Config{Topology: lockimpl.Cluster, Faults: faults(containers.Failover)})
	var other *containers.ActiveFault
	struck := background(func() (err error) {
		other, err = r.Strike(t.Context(), containers.Fault{Kind: containers.Failover, Node: 2})
		return err
	})
	active := r.strike(containers.Fault{Kind: containers.Failover, Node: 1})
	require.NoError(t, <-struck)
	require.True(t, r.heal(active).Took)
	require.True(t, r.heal(other).Took)
}

func TestSwitchoverLosesKeysOnlyUnderSentinel(t *testing.T) {
	each(onProcesses(t), replicated, func(e env, topology lockimpl.Topology) {
		r := e.start(containers.Config{Topology: topology, Replicas: 2, Faults: faults(containers.Switchover)})
		for round := range 2 {
			old := r.master(tag)
			kept := r.replicatedWrite(fmt.Sprint(tag, "kept", round))
			active := r.strike(containers.Fault{Kind: containers.Switchover, Node: 1})
			require.NotEqual(e, old, r.master(tag))
			late := write{key: fmt.Sprint(tag, "late", round), replicaSet: 1, asked: time.Now()}
			err := r.Node(old).Set(e.Context(), late.key, 1, 0).Err()
			late.replied = time.Now()

			effect := r.heal(active)
			require.True(e, effect.Took)
			require.Contains(e, effect.Evidence, fmt.Sprintf("replaced node %d as master", old))
			r.requireKept(effect, kept)
			if topology == lockimpl.Cluster {
				require.ErrorContains(e, err, "MOVED")
				require.Empty(e, effect.Lost)
			} else if err == nil { // On a busy machine the Sentinels may have been quicker.
				r.requireLost(effect, late)
			}
		}
	})
}
