package advise

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// Cheapest defines the order in which designs are tried.
const Cheapest = "Cheapest means: the fewest Redis processes, with replicas and Sentinels; then a lock on one master before one on a majority; " +
	"then no restart delay; then the least disk work (off, no, everysec, always); then no fencing."

var fsyncModes = []containers.Fsync{containers.FsyncOff, containers.FsyncNo, containers.FsyncEverySec, containers.FsyncAlways}

// Design is a way to run the lock, apart from its TTL and timeouts.
type Design struct {
	// Lock is a built-in lock, or the name of an outside one.
	Lock     lockimpl.Algorithm
	Topology lockimpl.Topology
	Nodes    int // of an independent topology
	// Replicas counts those of each master. 0 is one, or with Wait, enough for
	// grants to go on.
	Replicas int
	Fsync    containers.Fsync
	// Wait means that a replica confirms each grant.
	Wait  bool
	Fence bool
	// Delay keeps a node that died down until every lease, and any election, has ended.
	Delay bool

	lock traits
}

// traits are what is known of a lock besides its name. The zero value suits a
// built-in lock with no options.
type traits struct {
	// setting is as the user typed it, with any password. label is fit to show.
	setting, label string
	// outside marks a library or a user's own lock. No setting can make it renew,
	// fence or wait; renews and fences are what a trial saw it do by itself.
	outside, renews, fences bool
}

func (d Design) lockSetting() string { return cmp.Or(d.lock.setting, string(d.Lock)) }

func (d Design) lockName() string { return cmp.Or(d.lock.label, string(d.Lock)) }

// takes reports whether lockbench can give the lock an addition.
func (d Design) takes(addition lockimpl.Config) bool {
	addition.Algorithm = d.Lock
	return !d.lock.outside && addition.Check(d.Topology) == nil
}

func (d Design) canRenew() bool { return d.lock.renews || d.takes(lockimpl.Config{Renew: true}) }

// canFence trusts no tokens from a majority, whose nodes' counters drift apart.
func (d Design) canFence() bool {
	return d.lock.fences && !d.votes() || d.takes(lockimpl.Config{Fence: true})
}

func (d Design) canWait() bool {
	return d.replicated() && d.takes(lockimpl.Config{Ack: lockimpl.AckWait})
}

// isRedLock reports whether it is the built-in RedLock, whose node timeout can be set.
func (d Design) isRedLock() bool { return !d.lock.outside && d.Lock == lockimpl.RedLock }

// votes reports whether a grant takes a majority of the masters.
func (d Design) votes() bool { return d.isRedLock() || !d.Topology.OneKeyspace() }

// cost is in the order of Cheapest. Of two designs with as many processes, the
// one with fewer masters comes first.
func (d Design) cost() []int {
	return []int{d.Processes(), d.masters(), oneIf(d.votes()), oneIf(d.Delay), d.diskWork(), oneIf(d.Fence), oneIf(d.Wait)}
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (d Design) diskWork() int { return slices.Index(fsyncModes, d.Fsync) }

// Processes counts the servers, with replicas and Sentinels.
func (d Design) Processes() int { return d.Topology.Processes(d.Nodes, d.replicas()) }

func (d Design) masters() int { return d.Topology.Masters(d.Nodes) }

// replicas counts those of each master.
func (d Design) replicas() int {
	if d.Wait && d.Replicas == 0 {
		return ackwait.ReplicasToGoOn
	}
	return d.Topology.Replicas(d.Replicas)
}

// hasSpare reports whether other nodes can grant locks while one is down.
func (d Design) hasSpare() bool {
	replicaTakesOver := d.replicated() && (!d.Wait || d.replicas() >= ackwait.ReplicasToGoOn)
	return replicaTakesOver || d.votes() && d.masters() >= 3
}

func (d Design) replicated() bool { return d.Topology.Replicated() }

// failureTimeout names the setting for how long a master may be silent.
func (d Design) failureTimeout() string {
	if d.Topology == lockimpl.Cluster {
		return "cluster-node-timeout"
	}
	return "down-after-milliseconds"
}

// isPlacedLike reports whether both have the same lock on the same topology.
func (d Design) isPlacedLike(other Design) bool {
	return d.lockSetting() == other.lockSetting() && d.topology() == other.topology()
}

// isNoFasterThan reports whether d does all the work of other for each grant.
func (d Design) isNoFasterThan(other Design) bool {
	return d.isPlacedLike(other) && d.diskWork() >= other.diskWork() && (d.Wait || !other.Wait) && (d.Fence || !other.Fence)
}

// topology is as the setting takes it.
func (d Design) topology() string { return d.Topology.Setting(d.Nodes) }

// servers is the topology in words.
func (d Design) servers() string {
	switch d.Topology {
	case lockimpl.Single:
		return "one node"
	case lockimpl.Sentinel:
		return "Sentinel with " + wording.Count(d.replicas(), "replica")
	case lockimpl.Cluster:
		return "a cluster with " + wording.Count(d.replicas(), "replica") + " of each master"
	}
	return wording.Count(d.masters(), string(d.Topology)+" node")
}

func (d Design) String() string {
	return d.lockName() + "/" + d.topology() + " fsync=" + string(d.Fsync) + when(d.Wait, " ack=wait") +
		when(d.Wait || d.replicas() > 1, " replicas="+strconv.Itoa(d.replicas())) + when(d.Fence, " fence=on") + when(d.Delay, " with a restart delay")
}

var when = wording.When
