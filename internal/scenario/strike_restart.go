package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// The timings in this file end a server that has the lock, by a kill or a power loss,
// and start it again.

// restartTTL is the lease, and the delay, of a restart that is delayed.
const restartTTL = 4 * time.Second

// restartTimings are in the order in which they are likely to lose a key.
func (r striker) restartTimings() []timing {
	atOnce, election := "restart at once", []timing(nil)
	if r.replicated() {
		atOnce = "restart before any election"
		election = []timing{r.contested("restart after a lagging replica is elected", r.afterElection)}
	}
	quick := []timing{r.contested(atOnce, r.atOnce)}
	switch fsync := r.fsync(); {
	case r.restartDelay && r.replicated():
		return election
	case r.restartDelay:
		return []timing{{"restart after one TTL", r.afterLease}}
	case fsync == containers.FsyncEverySec:
		duringSync := []timing{r.contested("during a sync, and "+atOnce, r.duringSync)}
		betweenSyncs := []timing{r.contested("between two syncs, and "+atOnce, r.betweenSyncs)}
		return slices.Concat(duringSync, election, betweenSyncs)
	case fsync == containers.FsyncOff, fsync == containers.FsyncNo && r.kind == containers.PowerLoss:
		return slices.Concat(quick, election)
	}
	return slices.Concat(election, quick)
}

// syncRemoval makes sure that the target's disk has no earlier key of the lock.
// The fault could undo that key's release, and it would then keep the rival out
// in the lost key's place. This also uses up the sync that a quiet everysec
// server makes at once.
func (r striker) syncRemoval() error {
	fsync := r.fsync()
	if fsync == containers.FsyncOff {
		return nil
	}
	server := r.Servers.Node(r.target())
	err := server.ConfigSet(r.ctx, "appendfsync", string(containers.FsyncAlways)).Err()
	for _, key := range r.keys[r.target()] {
		err = errors.Join(err, server.Set(r.ctx, key, "", 0).Err(), server.Del(r.ctx, key).Err())
	}
	return errors.Join(err, server.ConfigSet(r.ctx, "appendfsync", string(fsync)).Err())
}

// restart strikes the target and starts it again, and reports whether it still
// has the lock.
func (r striker) restart() (kept bool, err error) {
	target := r.target()
	if err := r.strikeAndHeal(containers.Fault{Kind: r.kind, Node: target}); err != nil {
		return false, err
	}
	if master := r.Servers.Master(r.ctx, target); master != target {
		return false, fmt.Errorf("node %d was elected before node %d had restarted", master, target)
	}
	return r.hasKey(target)
}

func (r striker) atOnce() error {
	if err := r.holdOn(r.voters()); err != nil {
		return err
	}
	_, err := r.restart()
	return err
}

// betweenSyncs strikes an everysec node while no sync runs. A power loss is
// tried several times, since it misses if a sync happens to come first.
func (r striker) betweenSyncs() error {
	for try := 1; ; try++ {
		if err := r.holdOn(r.voters()); err != nil {
			return err
		}
		kept, err := r.restart()
		if err != nil || !kept || r.kind == containers.Kill || try == tries {
			return err
		}
		if err := r.reset(); err != nil {
			return err
		}
	}
}

// duringSync strikes while a background sync runs. Redis then acknowledges
// writes that it has only in memory, but for no more than 1 to 2 s, which a busy
// machine can miss.
func (r striker) duringSync() error {
	for range tries {
		missed, err := r.tryDuringSync()
		if err != nil || !missed {
			return err
		}
		if err := r.reset(); err != nil {
			return err
		}
	}
	return fmt.Errorf("%d times the server wrote the key to its file before the fault could strike", tries)
}

// tryDuringSync has missed if the key reached the file before the fault struck.
func (r striker) tryDuringSync() (missed bool, err error) {
	finishSync, err := r.Servers.BlockSync(r.ctx, r.target())
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, finishSync()) }()
	if err := r.holdDespite(r.voters(), r.waits.forDisk, finishSync); err != nil {
		return false, err
	}
	state, err := r.Servers.Node(r.target()).InfoMap(r.ctx, "persistence").Result()
	if err != nil {
		return false, err
	}
	// If the lock waited until its key was in the file, a key that survives is no miss.
	waited := r.waits.forDisk && state["Persistence"]["aof_buffer_length"] == "0"
	kept, err := r.restart()
	return kept && !waited, err
}

// afterElection cuts replication, lets the holder lock, and keeps the master
// down until a replica has taken over.
func (r striker) afterElection() error {
	cut, err := r.holdAheadOfReplicas(r.voters())
	if err != nil {
		return err
	}
	death, err := r.Strike(containers.Fault{Kind: r.kind, Node: r.target()})
	if err != nil {
		return err
	}
	// The other replicas must be able to follow the one that is elected.
	if err := cut.Heal(); err != nil {
		return err
	}
	if err := r.Servers.Elect(r.ctx, r.target()); err != nil {
		return err
	}
	return death.Heal()
}

// afterLease keeps the target down for one TTL.
func (r striker) afterLease() (broke bool, err error) {
	r.holder.SetTTL(restartTTL)
	if err := r.holdOn(r.voters()); err != nil {
		return false, err
	}
	if err := r.clearOn(r.others()); err != nil {
		return false, err
	}
	return r.delayRestart(containers.Fault{Kind: r.kind, Node: r.target()})
}

// delayRestart keeps a node down for restartTTL, while the holder works for most of
// its lease. It reports whether the rival got in meanwhile; if not, it must afterwards.
func (d *director) delayRestart(fault containers.Fault) (broke bool, err error) {
	strike, err := d.Strike(fault)
	if err != nil {
		return false, err
	}
	done := d.holder.LeaseEnd().Add(-restartTTL / 4)
	if time.Now().After(done) {
		return false, errors.New("the holder's lease was nearly over when the fault struck")
	}
	restarted := inBackground(func() error {
		d.pause(time.Until(strike.Effect().Struck.Add(restartTTL)))
		return strike.Heal()
	})
	d.work(done)
	if err := restarted(); err != nil || d.rival.Holding() {
		return d.rival.Holding(), err
	}
	return false, d.rival.Acquire()
}
