package advise

import (
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

// Cheapest defines the order in which designs are tried.
const Cheapest = "Cheapest means: the fewest Redis processes (single 1, independent 3, sentinel 5, cluster 6; with ack wait, sentinel 6 and cluster 9); " +
	"then lua before redlock; then no restart delay; then the least disk work (off, no, everysec, always); then no fencing."

var fsyncModes = []containers.Fsync{containers.FsyncOff, containers.FsyncNo, containers.FsyncEverySec, containers.FsyncAlways}

// Design is a way to run the lock, apart from its TTL and timeouts.
type Design struct {
	Lock     lockimpl.Algorithm
	Topology lockimpl.Topology
	Nodes    int // of an independent topology
	Fsync    containers.Fsync
	// Wait means that a replica confirms each grant. Each master then has two, so
	// that one is left to confirm when the other has died or been promoted.
	Wait  bool
	Fence bool
	// Delay keeps a node that died down until every lease, and any election, has ended.
	Delay bool
}

// designs lists the candidates on the topologies of the matrix, cheapest first.
func designs(matrix plan.Matrix, survive []containers.FaultKind) (all []Design) {
	for _, c := range matrix {
		d := Design{Lock: lockimpl.Lua, Topology: c.Servers.Topology}
		if !d.Topology.OneKeyspace() {
			d.Lock, d.Nodes = lockimpl.RedLock, d.Topology.Masters(c.Servers.Nodes)
		}
		for _, d.Fsync = range fsyncModes {
			all = append(all, d)
		}
	}
	// vary adds a changed copy of each design to which the change applies.
	vary := func(applies func(Design) bool, change func(*Design)) {
		for _, d := range all {
			if applies(d) {
				change(&d)
				all = append(all, d)
			}
		}
	}
	vary(func(d Design) bool { return d.Topology.HasSlots() }, func(d *Design) { d.Lock = lockimpl.RedLock })
	vary(Design.replicated, func(d *Design) { d.Wait = true })
	if slices.ContainsFunc(survive, needsFence) {
		vary(func(d Design) bool { return d.Lock == lockimpl.Lua }, func(d *Design) { d.Fence = true })
	}
	vary(Design.gainsFromDelay, func(d *Design) { d.Delay = true })
	slices.SortFunc(all, func(a, b Design) int { return slices.Compare(a.cost(), b.cost()) })
	return slices.Compact(all)
}

// gainsFromDelay reports whether a restart delay is worth considering. A node
// that stays down needs no append-only file, except for a fencing counter.
func (d Design) gainsFromDelay() bool {
	if d.replicated() && !d.Wait {
		return false // its replica takes over, however long it stays down
	}
	return d.Fsync == containers.FsyncOff || d.Fence && d.Topology == lockimpl.Sentinel
}

// cost is in the order of Cheapest. Of two designs with as many processes, the
// one with fewer masters comes first.
func (d Design) cost() []int {
	return []int{d.Processes(), d.masters(), oneIf(d.Lock == lockimpl.RedLock), oneIf(d.Delay), d.diskWork(), oneIf(d.Fence)}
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
func (d Design) replicas() int { return oneIf(d.replicated()) + oneIf(d.Wait) }

// hasSpare reports whether other nodes can grant locks while one is down.
func (d Design) hasSpare() bool { return d.replicated() || d.masters() >= 3 }

func (d Design) replicated() bool { return d.Topology.Replicated() }

// failureTimeout names the setting for how long a master may be silent.
func (d Design) failureTimeout() string {
	if d.Topology == lockimpl.Cluster {
		return "cluster-node-timeout"
	}
	return "down-after-milliseconds"
}

// isNoFasterThan reports whether d does all the work of other for each grant.
func (d Design) isNoFasterThan(other Design) bool {
	return d.Lock == other.Lock && d.topology() == other.topology() && d.diskWork() >= other.diskWork() &&
		(d.Wait || !other.Wait) && (d.Fence || !other.Fence)
}

// topology is as the setting takes it.
func (d Design) topology() string { return d.Topology.Setting(d.Nodes) }

func (d Design) String() string {
	return string(d.Lock) + "/" + d.topology() + " fsync=" + string(d.Fsync) +
		when(d.Wait, " ack=wait replicas="+strconv.Itoa(d.replicas())) + when(d.Fence, " fence=on") + when(d.Delay, " with a restart delay")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
