package containers_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestFaultKindsAreInOrderAndDistinct(t *testing.T) {
	kinds := containers.FaultKinds()
	require.Equal(t, slices.Compact(slices.Sorted(slices.Values(kinds))), kinds, "a seed draws random faults by their place")
}

func TestOnlyTheProxysFaultsAreInTheNetwork(t *testing.T) {
	require.True(t, containers.Fault{Kind: containers.LostReply}.InNetwork())
	require.True(t, containers.Fault{Kind: containers.Partition, Cut: containers.CutReplies}.InNetwork())
	require.False(t, containers.Fault{Kind: containers.Partition, Cut: containers.CutReplica}.InNetwork())
	require.False(t, containers.Fault{Kind: containers.Pause}.InNetwork())
}

func TestADeploymentChecksAFaultBeforeItIsStruck(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Faults: faults(containers.Kill, containers.Failover)})
	require.NoError(t, r.Check(killNode1))
	require.NoError(t, r.Check(containers.Fault{Kind: containers.Stall}), "a holder needs nothing of the servers")
	for want, fault := range map[string]containers.Fault{
		"not among the Config.Faults": {Kind: containers.Pause, Node: 1},
		"has no replica":              {Kind: containers.Failover, Node: 1},
		"last node is 1":              {Kind: containers.Kill, Node: 2},
		"no parameter instances":      {Kind: containers.Kill, Node: 1, Instances: []int{1}},
		"no parameter node":           {Kind: containers.Crash, Node: 1},
		"unknown fault":               {Kind: "flood"},
	} {
		require.ErrorContains(t, r.Check(fault), want)
		_, err := r.Strike(t.Context(), fault)
		require.ErrorContains(t, err, want)
	}

	target, err := r.Target(1)
	require.NoError(t, err)
	theirs, err := existing.AttachTarget(t.Context(), target)
	require.NoError(t, err)
	t.Cleanup(func() { _ = theirs.Close() })
	require.ErrorIs(t, theirs.Check(killNode1), lockimpl.ErrUnsupported)
	require.NoError(t, theirs.Check(containers.Fault{Kind: containers.Crash}))
}
