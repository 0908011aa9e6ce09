package containers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/lockimpl"
)

func onProcesses(t *testing.T) env {
	t.Helper()
	t.Parallel()
	return env{t, "process", runtimeNamed(t, "process")}
}

// write is a key, and when it was set.
type write struct {
	key              string
	replicaSet, slot int
	asked, replied   time.Time
}

func (r rig) write(node int, key string) write {
	r.Helper()
	w := write{key: key, replicaSet: (node-1)%r.Facts().Masters + 1, slot: int(r.Node(node).ClusterKeySlot(r.Context(), key).Val())}
	w.asked = time.Now()
	r.set(node, key)
	w.replied = time.Now()
	return w
}

// replicatedWrite returns once every replica has the write.
func (r rig) replicatedWrite(key string) write {
	r.Helper()
	w := r.write(r.master(key), key)
	r.setReplicated(key + "-later")
	return w
}

func (w write) in(lost containers.LostKeys) bool {
	placed := lost.ReplicaSet == w.replicaSet
	if lost.Slots != nil {
		placed = slices.ContainsFunc(lost.Slots, func(r containers.SlotRange) bool { return r.First <= w.slot && w.slot <= r.Last })
	}
	named := lost.Keys == nil || slices.ContainsFunc(lost.Keys[w.key], w.asked.Before)
	return placed && named && !w.replied.Before(lost.From) && !w.asked.After(lost.To)
}

// requireLost checks that the key is gone, and that the effect owns up to it.
func (r rig) requireLost(effect containers.Effect, w write) {
	r.Helper()
	require.False(r, r.has(r.master(w.key), w.key), "%s is still there", w.key)
	require.True(r, slices.ContainsFunc(effect.Lost, w.in), "%+v is not in %+v", w, effect.Lost)
}

// requireKept checks that the key is there, and that the effect rules it out.
func (r rig) requireKept(effect containers.Effect, w write) {
	r.Helper()
	require.True(r, r.has(r.master(w.key), w.key), "%s is gone", w.key)
	require.False(r, slices.ContainsFunc(effect.Lost, w.in), "%+v is in %+v", w, effect.Lost)
}

func TestRestartWithoutAnAOFLosesOnlyEarlierKeysOfItsReplicaSet(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Topology: lockimpl.Cluster, SlowFailureDetection: true, Faults: faults(containers.Kill)})
	lost, elsewhere := r.write(1, tag), r.write(2, "{c}")
	active := r.strike(killNode1)
	down := time.Now()
	effect := r.heal(active)
	r.requireLost(effect, lost)
	r.requireKept(effect, elsewhere)
	r.requireKept(effect, r.write(1, tag+"later"))
	require.WithinRange(t, effect.Lost[0].Visible, down, effect.Undone)

	want := [][]containers.SlotRange{{{First: 0, Last: 5460}}, {{First: 5461, Last: 10921}}, {{First: 10922, Last: 16383}}}
	target, err := r.Target(1)
	require.NoError(t, err)
	existing, err := existing.AttachTarget(t.Context(), target)
	require.NoError(t, err)
	defer func() { require.NoError(t, existing.Close()) }()
	for _, d := range []*containers.Deployment{r.Deployment, existing} {
		slots, err := d.Slots(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, slots)
	}
}

func TestPowerLossReachesBackOnlyToTheLastSync(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Fsync: containers.FsyncNo, Faults: faults(containers.PowerLoss)})
	// The bound is loose by as long as a busy machine keeps the watcher waiting.
	r.until("a synced write is ruled out", func() bool {
		synced := r.write(1, "synced")
		r.sync(1)
		time.Sleep(50 * time.Millisecond)
		unsynced := r.write(1, "unsynced")
		effect := r.heal(r.strike(powerNode1))
		r.requireLost(effect, unsynced)
		require.True(t, r.has(1, synced.key))
		return !synced.in(effect.Lost[0])
	})
}

func TestPowerLossCoversWritesThatASlowSyncPostponed(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Fsync: containers.FsyncEverySec, DiskLatency: 400 * time.Millisecond, Faults: faults(containers.PowerLoss)})
	r.until("a postponed write is lost", func() bool {
		r.until("a sync runs", func() bool { r.set(1, "other"); return r.infoHas(1, "aof_pending_bio_fsync:1") })
		postponed := r.write(1, fmt.Sprint("lock:", time.Now().UnixNano()))
		r.until("it reaches the file", func() bool { return r.infoHas(1, "aof_buffer_length:0") })
		effect := r.heal(r.strike(powerNode1))
		if r.has(1, postponed.key) {
			return false
		}
		r.requireLost(effect, postponed)
		return true
	})
}

func TestPowerLossThatWatchedNoFileHasNotTakenEffect(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Fsync: containers.FsyncNo, Faults: faults(containers.PowerLoss)})
	dir := r.Node(1).ConfigGet(t.Context(), "dir").Val()["dir"]
	require.NoError(t, os.Rename(filepath.Join(dir, "appendonlydir"), filepath.Join(dir, "elsewhere")))
	effect := r.heal(r.strike(powerNode1))
	require.False(t, effect.Took)
	require.Contains(t, effect.Evidence, "no append-only file")
}

func TestFailoverLosesOnlyWhatWasWrittenWhileItLagged(t *testing.T) {
	each(onProcesses(t), replicated, func(e env, topology lockimpl.Topology) {
		each(e, []int{2, 3}, func(e env, replicas int) {
			r := e.start(containers.Config{Topology: topology, Replicas: replicas, Faults: faults(containers.Failover)})
			require.Equal(e, replicas*r.Facts().Masters, r.Facts().Replicas)
			kept := r.replicatedWrite(tag + "kept")
			var lost write
			const lag = 50 * time.Millisecond
			active := r.strike(containers.Fault{Kind: containers.Failover, Node: 1, Lag: lag, Lagging: func() { lost = r.write(1, tag+"lost") }})

			conn := r.Node(r.master(tag)).Conn()
			defer func() { _ = conn.Close() }()
			require.NoError(e, conn.Set(e.Context(), tag, 1, 0).Err())
			require.EqualValues(e, replicas-1, conn.Wait(e.Context(), replicas-1, time.Minute).Val(), "the others follow the new master")
			later := r.write(r.master(tag), tag+"later")

			effect := r.heal(active)
			r.requireLost(effect, lost)
			r.requireKept(effect, kept)
			r.requireKept(effect, later)
			require.GreaterOrEqual(e, effect.ForFrom.Sub(effect.Struck), lag)
			r.setReplicated(tag)
		})
	})
}

func TestTheFaultThatUnseatsAMasterOwnsWhatACutKeptBack(t *testing.T) {
	each(onProcesses(t), replicated, func(e env, topology lockimpl.Topology) {
		r := e.start(containers.Config{Topology: topology, Replicas: 2, Faults: faults(containers.Kill, containers.Partition)})
		kept := r.replicatedWrite(tag + "kept")
		cut := r.strike(containers.Fault{Kind: containers.Partition, Node: 1, Cut: containers.CutReplica})
		lost := r.write(1, tag+"lost")
		kill := r.strike(killNode1)
		e.until("a replica is elected", func() bool { return r.master(tag) != 1 })
		require.Empty(e, r.heal(cut).Lost)
		effect := r.heal(kill)
		r.requireLost(effect, lost)
		r.requireKept(effect, kept)
	})
}

func TestAThawedMasterTakesWritesThatAreLost(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Topology: lockimpl.Sentinel, Faults: faults(containers.Pause)})
	kept := r.replicatedWrite("kept")
	client := r.plain(lockimpl.Target{Addrs: []string{r.Node(1).Options().Addr}, Password: r.Node(1).Options().Password}, nil)
	require.NoError(t, client.Ping(t.Context()).Err())
	active := r.strike(containers.Fault{Kind: containers.Pause, Node: 1})
	r.until("the replica is elected", func() bool { return r.master(tag) != 1 })
	lost := write{key: "lost", replicaSet: 1, asked: time.Now()}
	done := r.setInBackground(client, lost.key)
	healed := background(func() error { return active.Heal(t.Context()) })
	require.NoError(t, <-done)
	lost.replied = time.Now()
	require.NoError(t, <-healed)
	effect := r.heal(active)
	r.requireLost(effect, lost)
	r.requireKept(effect, kept)
	r.requireKept(effect, r.write(2, "later"))
}

func TestClockJumpAndEvictionNameTheirKeys(t *testing.T) {
	r := onProcesses(t).start(containers.Config{Faults: faults(containers.ClockJump, containers.Evict)})
	forever := r.write(1, "lock:forever")
	require.NoError(t, r.Node(1).Persist(t.Context(), forever.key).Err())

	jumped := r.write(1, "lock:jumped")
	effect := r.heal(r.strike(containers.Fault{Kind: containers.ClockJump, Node: 1, By: 2 * time.Hour, Pattern: "lock:*"}))
	r.requireLost(effect, jumped)
	r.requireKept(effect, forever)
	require.Equal(t, 2*time.Hour, effect.Lost[0].Early)

	evicted := r.write(1, "lock:evicted")
	active := r.strike(containers.Fault{Kind: containers.Evict, Node: 1, Pattern: "lock:*"})
	r.until("the lock is evicted", func() bool { return !r.has(1, evicted.key) })
	effect = r.heal(active)
	r.requireLost(effect, evicted)
	r.requireKept(effect, forever)
	r.requireKept(effect, r.write(1, evicted.key))
}
