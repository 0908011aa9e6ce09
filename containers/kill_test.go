package containers_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

var (
	killNode1  = containers.Fault{Kind: containers.Kill, Node: 1}
	powerNode1 = containers.Fault{Kind: containers.PowerLoss, Node: 1}
)

func TestKillLosesWritesOnlyWithoutAnAOF(t *testing.T) {
	inRuntimes(t, func(e env) {
		each(e, []containers.Fsync{containers.FsyncOff, containers.FsyncNo}, func(e env, fsync containers.Fsync) {
			r := e.start(containers.Config{Fsync: fsync, Faults: faults(containers.Kill)})
			r.set(1, "lock")
			before, err := r.Usage(e.Context())
			require.NoError(e, err)

			first, second := r.strike(killNode1), r.strike(killNode1)
			during, err := r.Usage(e.Context())
			require.NoError(e, err)
			require.False(e, r.heal(second).Took)
			_, scanErr := r.Keys(e.Context(), "*")
			require.ErrorContains(e, scanErr, "a fault has it down")
			effect := r.heal(first)

			require.True(e, effect.Took)
			require.Equal(e, fsync != containers.FsyncOff, r.has(1, "lock"))
			require.Equal(e, fsync == containers.FsyncOff, effect.Loss == containers.LossWrite)
			require.NoError(e, r.client(1).Ping(e.Context()).Err(), "it is back at the same address")
			after, err := r.Usage(e.Context())
			require.NoError(e, err)
			require.True(e, before.Commands < during.Commands && during.Commands < after.Commands && during.CPU < after.CPU)
			require.Equal(e, effect, r.heal(first), "a second Heal changes nothing")
		})
	}, "published")
}

func TestKillDuringASlowSyncIsALostWrite(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Fsync: containers.FsyncEverySec, DiskLatency: 250 * time.Millisecond, Faults: faults(containers.Kill)})
		require.GreaterOrEqual(e, r.Facts().FsyncTime, 200*time.Millisecond)
		// The kill has to land within a sync, which a busy machine may miss.
		e.until("a kill loses a postponed write", func() bool {
			e.until("a sync runs", func() bool { r.set(1, "other"); return r.infoHas(1, "aof_pending_bio_fsync:1") })
			key := fmt.Sprint("lock:", time.Now().UnixNano())
			r.set(1, key)
			effect := r.heal(r.strike(killNode1))
			if r.has(1, key) {
				return false
			}
			require.Equal(e, containers.LossWrite, effect.Loss)
			return true
		})
	})
}

// sync makes a node sync all that it has written, and returns it to appendfsync no.
func (r rig) sync(node int) {
	r.Helper()
	require.NoError(r, r.Node(node).ConfigSet(r.Context(), "appendfsync", "always").Err())
	r.set(node, "{b}sync")
	require.NoError(r, r.Node(node).ConfigSet(r.Context(), "appendfsync", "no").Err())
}

func TestPowerLossLosesWhatWasNotSynced(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Fsync: containers.FsyncNo, Faults: faults(containers.PowerLoss, containers.Kill)})
		began := time.Now()
		r.set(1, "synced")
		r.sync(1)
		r.set(1, "unsynced")
		written := time.Now()

		require.Empty(e, r.heal(r.strike(killNode1)).Loss)
		require.True(e, r.has(1, "unsynced"), "a kill keeps it, and it stays unsynced")
		killed := time.Now()
		effect := r.heal(r.strike(powerNode1))
		require.True(e, r.has(1, "synced"))
		require.False(e, r.has(1, "unsynced"))
		require.Equal(e, containers.LossWrite, effect.Loss)
		require.Greater(e, effect.LossWindow, killed.Sub(written))
		require.Less(e, effect.LossWindow, time.Since(began)+r.Facts().Ready+time.Second)
		require.True(e, effect.Struck.After(killed))

		effect = r.heal(r.strike(powerNode1))
		require.True(e, effect.Took)
		require.Empty(e, effect.Loss, "nothing was written since")
	})
}

func TestPowerLossUnderAlwaysKeepsEveryAcknowledgedWrite(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Fsync: containers.FsyncAlways, DiskLatency: time.Millisecond, Faults: faults(containers.PowerLoss)})
		var acknowledged int64
		writer := background(func() error {
			for {
				count, err := r.Node(1).Incr(e.Context(), "count").Result()
				if err != nil {
					return err
				}
				acknowledged = count
			}
		})
		e.until("some writes are done", func() bool { n, _ := r.Node(1).Get(e.Context(), "count").Int(); return n > 20 })
		active := r.strike(powerNode1)
		require.Error(e, <-writer)
		require.Empty(e, r.heal(active).Loss)
		kept, err := r.Node(1).Get(e.Context(), "count").Int64()
		require.NoError(e, err)
		require.GreaterOrEqual(e, kept, acknowledged)
	})
}

func TestPowerLossHoldsThroughRewrites(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Fsync: containers.FsyncNo, Faults: faults(containers.PowerLoss)})
		// Each rewrite frees inodes, which the file system gives to the next files.
		for rewrites := range 4 {
			r.set(1, fmt.Sprint("rewritten:", rewrites))
			r.sync(1)
			r.set(1, "in the base")
			require.NoError(e, r.Node(1).BgRewriteAOF(e.Context()).Err())
			e.until("the rewrite ends", func() bool { return r.infoHas(1, "aof_rewrite_in_progress:0") })
		}
		r.set(1, "unsynced")
		require.Equal(e, containers.LossWrite, r.heal(r.strike(powerNode1)).Loss)
		require.True(e, r.has(1, "rewritten:3") && r.has(1, "in the base"))
		require.False(e, r.has(1, "unsynced"))
	})
}

func TestPowerLossHoldsThroughAFullResync(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Topology: lockimpl.Independent, Nodes: 2, Fsync: containers.FsyncNo, Faults: faults(containers.PowerLoss)})
		r.set(1, "replaced")
		r.sync(1)
		r.set(2, "resynced")
		// Node 1 follows node 2 until its restart, so what it then has is from its own files.
		source, err := r.Node(2).ConfigGet(e.Context(), "[bp][io][nr][dt]").Result()
		require.NoError(e, err)
		require.NoError(e, r.Node(1).Do(e.Context(), "REPLICAOF", source["bind"], source["port"]).Err())
		e.until("the resync and its rewrite end", func() bool {
			return r.infoHas(1, "master_link_status:up") && r.infoHas(1, "aof_rewrite_in_progress:0\r\naof_rewrite_scheduled:0")
		})
		r.set(2, "unsynced")
		e.until("the write is replicated", func() bool { return r.has(1, "unsynced") })
		r.heal(r.strike(powerNode1))
		require.True(e, r.has(1, "resynced"))
		require.False(e, r.has(1, "unsynced") || r.has(1, "replaced"))
	})
}

func TestPauseHoldsCommandsUntilTheThaw(t *testing.T) {
	inRuntimes(t, func(e env) {
		each(e, []containers.FaultKind{containers.Kill, containers.PowerLoss}, func(e env, kill containers.FaultKind) {
			r := e.start(containers.Config{Fsync: containers.FsyncAlways, Faults: faults(containers.Pause, kill)})
			pause := containers.Fault{Kind: containers.Pause, Node: 1}
			client := r.plain(r.Target(1))
			first, second := r.strike(pause), r.strike(pause)
			done := background(func() error { return client.Set(e.Context(), "lock", 1, 0).Err() })
			require.True(e, r.heal(first).Took)
			_, err := r.Usage(e.Context())
			require.NoError(e, err)
			require.Empty(e, done, "the second pause is still in force")
			require.Empty(e, r.heal(second).Loss)
			require.NoError(e, <-done)

			frozen := r.strike(pause)
			r.heal(r.strike(containers.Fault{Kind: kill, Node: 1}))
			require.True(e, r.has(1, "lock"), "a frozen node can be killed and restarted")
			r.heal(frozen)
		})
	})
}
