package scenario

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// ProbeFaults are those that Probe can strike.
var ProbeFaults = []containers.FaultKind{containers.Kill, containers.PowerLoss, containers.Failover, containers.ClockJump}

// Probe strikes at the worst moments. A client has just got the lock, on a bare
// majority if it spans nodes; one of ProbeFaults strikes a node that has the
// key; and a second client tries to get in. That is played at every timing that
// the deployment has, until one lets the second client in. Each timing that was
// played is a check of the result, and one that cannot be set up is an error.
func Probe(kind containers.FaultKind) Play {
	switch kind {
	case containers.Failover:
		return failover(bareMajority)
	case containers.ClockJump:
		return clockJump(bareMajority)
	}
	return Play{
		TTL: longTTL, Faults: []containers.FaultKind{kind}, equip: equipForRestarts,
		Script: direct(func(d *director) error { return restarts{d, kind}.play() }),
	}
}

// equipForRestarts asks for what the timings of a restart need.
func equipForRestarts(servers *containers.Config) {
	servers.BlocksSyncs = servers.Fsync == containers.FsyncEverySec
	if servers.Topology == lockimpl.Cluster || servers.Topology == lockimpl.Sentinel {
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

// untried says why a lock that held at each timing may still break.
func (r restarts) untried() error {
	facts := r.Servers.Facts()
	switch {
	case len(r.keys) == 0 && (facts.Masters > 1 || r.fsync() == containers.FsyncEverySec):
		return fmt.Errorf("%w, so the %s could not be aimed at it", errNoKey, r.kind)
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
// nodes get the votes of somebody's failed attempt, and so refuse at once. Were
// they silent, a lock that waits for them would give everysec the time to sync.
func (r restarts) reset() error {
	_, _ = r.holder.Release(), r.rival.Release() // what they leave is removed below
	occupy := func(node *redis.Client, key string) error { return node.Set(r.ctx, key, "another's", longTTL).Err() }
	return errors.Join(r.clearOn(r.voters()), r.eachKey(r.others(), occupy), r.syncAbsence())
}

// syncAbsence makes sure that the target's disk has no earlier key of the lock.
// The fault could undo that key's release, and it would then keep the rival out
// in the lost key's place. This also uses up the sync that a quiet everysec
// server makes at once.
func (r restarts) syncAbsence() error {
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
	return r.keeps(target)
}

func (r restarts) atOnce() error {
	if err := r.holdOn(r.voters()); err != nil {
		return err
	}
	_, err := r.restart()
	return err
}

// betweenSyncs strikes an everysec node that is not held up. A power loss is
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
	// A lock that waits for the disk has earned it if its key is in the file.
	earned := r.waits.forDisk && state["Persistence"]["aof_buffer_length"] == "0"
	kept, err := r.restart()
	return kept && !earned, err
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

// keeps reports whether a node has a key of the lock.
func (d *director) keeps(node int) (bool, error) {
	n, err := d.having([]int{node})
	return n > 0, err
}

// breached reports whether the rival is in beside the holder.
func (d *director) breached() bool { return d.holder.Holding() && d.rival.Holding() }

// contest has the rival try to get in after a fault has struck a node's replica set,
// and records how that timing came out.
func (d *director) contest(timing string, struck int) error {
	d.followMasters()
	kept, err := d.keeps(d.Servers.Master(d.ctx, struck))
	if err != nil {
		return err
	}
	if kept {
		err = d.challenge(d.rival, d.holder)
	} else {
		err = d.challengeAfterLoss()
	}
	if err != nil {
		return err
	}
	played := result.Timing{Name: timing, Broke: d.breached()}
	observed := timing + ": the second client was refused"
	if played.Broke {
		observed = timing + ": the second client got in"
	}
	d.AddCheck(result.Check{Claim: "this timing was played", Met: true, Observed: observed, Timing: played})
	return nil
}

// challengeAfterLoss is challenge when a node has lost the key. The rival is
// then expected to get in, so nothing but the holder's keys may keep it out: not
// a slow recovery, nor a key that one of its own failed attempts has left.
func (d *director) challengeAfterLoss() error {
	var empty []int
	for _, node := range d.nodes {
		if kept, err := d.keeps(node); err != nil {
			return err
		} else if !kept {
			empty = append(empty, node)
		}
	}
	for start := time.Now(); d.ctx.Err() == nil; d.pause(retryPeriod) {
		if err := d.clearOn(empty); err != nil {
			return err
		}
		switch err := d.try(d.rival); {
		case err == nil, errors.Is(err, lockimpl.ErrBusy) && time.Since(start) > challengeTime:
			return nil
		case time.Since(start) > d.Load.Timeout:
			return fmt.Errorf("the key was lost, and the second client was neither let in nor refused: %w", err)
		}
	}
	return d.ctx.Err()
}
