package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/containers"
)

// restart ends a server that has the lock, by a kill or a power loss, and starts it
// again, at each timing that can lose the key.
func restart(kind containers.FaultKind) script {
	return script{
		ttl: longTTL, faults: []containers.FaultKind{kind}, configure: configureForRestarts,
		steps: func(d *director) error { return restarts{d, kind}.play() },
	}
}

// configureForRestarts asks for what the timings need: a sync that can be blocked,
// and replication that can be cut before a quick election.
func configureForRestarts(servers *containers.Config) {
	servers.BlocksSyncs = servers.Fsync == containers.FsyncEverySec
	if servers.Topology.Replicated() {
		servers.Faults, servers.SlowFailureDetection = append(slices.Clone(servers.Faults), containers.Partition), false
	}
}

// restarts plays a fault that ends a server, which then starts again.
type restarts struct {
	*director
	kind containers.FaultKind
}

// timing is one moment at which to strike.
type timing struct {
	name string
	// strike gives the holder the lock, and strikes and heals the fault.
	strike func() error
}

// timings are in the order in which they are likely to lose a key.
func (r restarts) timings() []timing {
	atOnce, election := "restart at once", []timing(nil)
	if r.Servers.Facts().Replicas > 0 {
		atOnce = "restart before any election"
		election = []timing{{"restart after a lagging replica is elected", r.afterElection}}
	}
	quick := []timing{{atOnce, r.atOnce}}
	switch fsync := r.fsync(); {
	case fsync == containers.FsyncEverySec:
		duringSync := []timing{{"during a sync, and " + atOnce, r.duringSync}}
		betweenSyncs := []timing{{"between two syncs, and " + atOnce, r.betweenSyncs}}
		return slices.Concat(duringSync, election, betweenSyncs)
	case fsync == containers.FsyncOff, fsync == containers.FsyncNo && r.kind == containers.PowerLoss:
		return slices.Concat(quick, election)
	}
	return slices.Concat(election, quick)
}

func (r restarts) play() error {
	for _, t := range r.timings() {
		if err := r.playTiming(t); err != nil {
			return fmt.Errorf("%s (%s): %w", r.kind, t.name, err)
		}
		if r.breached() {
			return nil
		}
	}
	return r.untried()
}

// untried returns an error if a lock that held at each timing may still break, at
// a timing that could not be played.
func (r restarts) untried() error {
	facts := r.Servers.Facts()
	switch {
	case len(r.keys) == 0 && (facts.Masters > 1 || r.fsync() == containers.FsyncEverySec):
		return r.unaimed(r.kind)
	case facts.Masters == 1 && facts.Replicas > 1:
		// That is Sentinel. A master of a cluster refuses writes for 2 s after it starts.
		return errors.New("one timing cannot be set up: a master that restarts while Sentinel promotes one replica " +
			"can grant a lock that only another replica confirms; keep a dead master down until the election is over")
	}
	return nil
}

func (r restarts) playTiming(t timing) error {
	if err := r.Servers.DeferElections(r.ctx); err != nil {
		return err
	}
	r.followMasters()
	if err := r.reset(); err != nil {
		return err
	}
	if err := t.strike(); err != nil {
		return err
	}
	if err := r.clearOn(r.others()); err != nil {
		return err
	}
	return r.contest(t.name, r.target())
}

// voters are the bare majority that the holder gets, and others are the rest.
func (r restarts) voters() []int { return r.nodes[:len(r.nodes)/2+1] }
func (r restarts) others() []int { return r.nodes[len(r.voters()):] }

// target is the node to strike.
func (r restarts) target() int { return r.nodes[0] }

func (r restarts) fsync() containers.Fsync {
	settings := r.Servers.Facts().Settings
	if settings["appendonly"] != "yes" {
		return containers.FsyncOff
	}
	return containers.Fsync(settings["appendfsync"])
}

// reset frees the lock, and leaves only the voters able to grant it. The other
// nodes get the key with another value, so that they refuse at once. If they were
// cut off instead, a lock that waits for them would give everysec the time to sync.
func (r restarts) reset() error {
	_, _ = r.holder.Release(), r.rival.Release() // what they leave is removed below
	occupy := func(node *redis.Client, key string) error { return node.Set(r.ctx, key, "another's", longTTL).Err() }
	return errors.Join(r.clearOn(r.voters()), r.eachKey(r.others(), occupy), r.syncRemoval())
}

// syncRemoval makes sure that the target's disk has no earlier key of the lock.
// The fault could undo that key's release, and it would then keep the rival out
// in the lost key's place. This also uses up the sync that a quiet everysec
// server makes at once.
func (r restarts) syncRemoval() error {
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
func (r restarts) restart() (kept bool, err error) {
	target := r.target()
	if err := r.strikeAndHeal(containers.Fault{Kind: r.kind, Node: target}); err != nil {
		return false, err
	}
	if master := r.Servers.Master(r.ctx, target); master != target {
		return false, fmt.Errorf("node %d was elected before node %d had restarted", master, target)
	}
	return r.hasKey(target)
}

func (r restarts) atOnce() error {
	if err := r.holdOn(r.voters()); err != nil {
		return err
	}
	_, err := r.restart()
	return err
}

// betweenSyncs strikes an everysec node while no sync runs. A power loss is
// tried several times, since it misses if a sync happens to come first.
func (r restarts) betweenSyncs() error {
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
func (r restarts) duringSync() error {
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
func (r restarts) tryDuringSync() (missed bool, err error) {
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
func (r restarts) afterElection() error {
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
