package existing_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
)

func pollExisting(t *testing.T, config existing.Config) (*containers.Deployment, *existing.Poller) {
	t.Helper()
	d, _ := attach(t, config)
	poller, err := existing.Poll(t.Context(), d, func(err error) { t.Error(err) })
	require.NoError(t, err)
	return d, poller
}

func onlyChange(t *testing.T, poller *existing.Poller, kind existing.ChangeKind) existing.Change {
	t.Helper()
	changes := poller.Stop(t.Context())
	require.Len(t, changes, 1)
	require.Equal(t, []any{kind, 1, true}, []any{changes[0].Kind, changes[0].Node, changes[0].Took})
	return changes[0]
}

func TestAPollerOfQuietServersSeesNothingAndIsNotCounted(t *testing.T) {
	t.Parallel()
	theirs := containerstest.Start(t, containers.Config{})
	d, poller := pollExisting(t, asStranger(t, theirs, 1))
	before, err := d.Usage(t.Context())
	require.NoError(t, err)
	require.Empty(t, poller.Stop(t.Context())) // It reads the server once more.
	after, err := d.Usage(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 1, after.Commands-before.Commands, "only Usage's own INFO")
}

func TestAPollerSeesThatAGracefulFailoverLostNothing(t *testing.T) {
	t.Parallel()
	theirs := containerstest.Start(t, containers.Config{Topology: lockimpl.Cluster})
	_, poller := pollExisting(t, asStranger(t, theirs, 1))
	require.InDelta(t, 1.0/3, poller.Memory[0].Share, 0.001)
	redistest.SwitchTo(t, theirs.Node(4))
	redistest.AwaitInStep(t, theirs.Node(1))
	change := onlyChange(t, poller, existing.ChangeFailover)
	require.Contains(t, change.Evidence, "had all its writes")
	require.Empty(t, change.Lost)
}

func TestAPollerBoundsWhatAFailoverLostAndDoesWithoutTheOldMaster(t *testing.T) {
	for _, topology := range []lockimpl.Topology{lockimpl.Cluster, lockimpl.Sentinel} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			theirs := containerstest.Start(t, containers.Config{Topology: topology, Faults: []containers.FaultKind{containers.Failover}})
			began := time.Now()
			d, poller := pollExisting(t, asStranger(t, theirs, 1))
			var written time.Time
			_, err := theirs.Strike(t.Context(), containers.Fault{Kind: containers.Failover, Node: 1, Lag: time.Millisecond, Lagging: func() {
				require.NoError(t, theirs.Node(1).Set(t.Context(), "{b}lost", "", 0).Err())
				written = time.Now()
			}})
			require.NoError(t, err)
			change := onlyChange(t, poller, existing.ChangeFailover)
			require.Equal(t, containers.LossFailover, change.Loss)
			lost := change.Lost[0]
			require.Equal(t, 1, lost.ReplicaSet)
			require.WithinRange(t, written, lost.From, lost.To)
			if topology == lockimpl.Cluster {
				require.Equal(t, []containers.SlotRange{{First: 0, Last: 5460}}, lost.Slots)
				require.True(t, lost.From.After(began), "what the replica had is not counted as lost")
			}
			_, err = d.Usage(t.Context())
			require.NoError(t, err)
		})
	}
}

func TestAPollerSeesARestart(t *testing.T) {
	for fsync, loss := range map[containers.Fsync]containers.Loss{containers.FsyncOff: containers.LossWrite, containers.FsyncAlways: ""} {
		t.Run(string(fsync), func(t *testing.T) {
			t.Parallel()
			theirs := containerstest.Start(t, containers.Config{Fsync: fsync, Faults: []containers.FaultKind{containers.Kill}})
			_, poller := pollExisting(t, asStranger(t, theirs, 1))
			active, err := theirs.Strike(t.Context(), containers.Fault{Kind: containers.Kill, Node: 1})
			require.NoError(t, err)
			require.NoError(t, active.Heal(t.Context()))
			require.Equal(t, loss, onlyChange(t, poller, existing.ChangeRestart).Loss)
		})
	}
}

func TestAReshardingToANewMasterIsSeenAndItsKeysAreRemoved(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), []string{"cluster-enabled yes", "cluster-announce-ip 127.0.0.1"}
	old, added := redistest.Start(t, config...), redistest.Start(t, config...)
	require.NoError(t, old.Admin.ClusterAddSlotsRange(ctx, 0, 16383).Err())
	d, poller := pollExisting(t, existingAt(old.URL()))
	redistest.Join(t, old, added)
	for _, key := range []string{"lb:mine:1", "lb:mine:2"} {
		require.NoError(t, old.Admin.Set(ctx, key, "", 0).Err())
		redistest.Migrate(t, int(old.Admin.ClusterKeySlot(ctx, key).Val()), old.Admin, added.Admin)()
	}
	change := onlyChange(t, poller, existing.ChangeReshard)
	require.Equal(t, old.Addr+" gave 2 of its slots to "+added.Addr+".", change.Evidence)
	require.Empty(t, change.Loss)
	require.EqualValues(t, 2, added.Admin.DBSize(ctx).Val())
	require.NoError(t, d.RemoveKeys(ctx, "lb:mine:*", func(string) {}))
	require.Zero(t, added.Admin.DBSize(ctx).Val())
}
