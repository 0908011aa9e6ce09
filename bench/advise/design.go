package advise

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/bench/plan"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// Cheapest defines the order in which designs are tried.
const Cheapest = "Cheapest means: the fewest Redis processes (single 1, independent 3, sentinel 5, cluster 6); " +
	"then lua before redlock; then no restart delay; then the least disk work (off, no, everysec, always); " +
	"then no wait for a replica; then no fencing."

var fsyncModes = []containers.Fsync{containers.FsyncOff, containers.FsyncNo, containers.FsyncEverySec, containers.FsyncAlways}

// Design is a way to run the lock, apart from its times.
type Design struct {
	Lock     lockimpl.Algorithm
	Topology lockimpl.Topology
	Nodes    int // of an independent topology
	Fsync    containers.Fsync
	// Wait means that a replica confirms each grant.
	Wait  bool
	Fence bool
	// Delay keeps a node that died down until every lease has ended.
	Delay bool
}

// designs lists the candidates on the topologies of the cases, cheapest first.
func designs(cases plan.Matrix, survive []containers.FaultKind) (all []Design) {
	for _, c := range cases {
		d := Design{Lock: lockimpl.Lua, Topology: c.Servers.Topology}
		if d.Topology == lockimpl.Independent {
			d.Lock, d.Nodes = lockimpl.RedLock, cmp.Or(c.Servers.Nodes, 3)
		}
		for _, d.Fsync = range fsyncModes {
			all = append(all, d)
		}
	}
	vary := func(change func(*Design) (possible bool)) {
		for _, d := range all {
			if change(&d) {
				all = append(all, d)
			}
		}
	}
	vary(func(d *Design) bool { d.Lock = lockimpl.RedLock; return d.Topology == lockimpl.Cluster })
	vary(func(d *Design) bool { d.Wait = true; return d.replicated() })
	// A node that stays down needs no file; one with a replica is replaced first.
	vary(func(d *Design) bool { d.Delay = true; return !d.replicated() && d.Fsync == containers.FsyncOff })
	if slices.ContainsFunc(survive, needsFence) {
		vary(func(d *Design) bool { d.Fence = true; return d.Lock == lockimpl.Lua })
	}
	slices.SortFunc(all, func(a, b Design) int { return slices.Compare(a.cost(), b.cost()) })
	return slices.Compact(all)
}

func needsFence(fault containers.FaultKind) bool {
	return fault == containers.Stall || fault == containers.ClockJump
}

// cost is in the order of Cheapest.
func (d Design) cost() []int {
	price := map[bool]int{true: 1}
	return []int{d.Processes(), price[d.Lock == lockimpl.RedLock], price[d.Delay], d.diskWork(), price[d.Wait], price[d.Fence]}
}

func (d Design) diskWork() int { return slices.Index(fsyncModes, d.Fsync) }

// Processes counts the servers, with replicas and Sentinels.
func (d Design) Processes() int {
	return cmp.Or(d.Nodes, map[lockimpl.Topology]int{lockimpl.Single: 1, lockimpl.Sentinel: 5, lockimpl.Cluster: 6}[d.Topology])
}

func (d Design) replicated() bool {
	return d.Topology == lockimpl.Sentinel || d.Topology == lockimpl.Cluster
}

// doesAllOf reports whether each grant costs d all that it costs other.
func (d Design) doesAllOf(other Design) bool {
	return d.Lock == other.Lock && d.topology() == other.topology() && d.diskWork() >= other.diskWork() &&
		(d.Wait || !other.Wait) && (d.Fence || !other.Fence)
}

// topology is as the setting takes it.
func (d Design) topology() string {
	if d.Nodes == 0 || d.Nodes == 3 {
		return string(d.Topology)
	}
	return string(d.Topology) + ":" + strconv.Itoa(d.Nodes)
}

func (d Design) String() string {
	return string(d.Lock) + "/" + d.topology() + " fsync=" + string(d.Fsync) +
		when(d.Wait, " ack=wait") + when(d.Fence, " fence=on") + when(d.Delay, " with a restart delay")
}

// gap is a way in which a fault can harm a design.
type gap struct {
	why string
	// shownBy is the fault whose trial can show it, or "" if none can.
	shownBy containers.FaultKind
}

// gap reports whether the design has nothing to stop a fault from doing harm.
// Such a design can still pass a trial, by luck, so a pass is not enough.
func (d Design) gap(fault containers.FaultKind) (gap, bool) {
	open := func(why string) (gap, bool) { return gap{why, fault}, true }
	switch {
	case needsFence(fault) && d.Fence:
		return gap{}, false
	case fault == containers.Stall:
		return open("a frozen holder wakes after its lease and writes, which only fencing stops")
	case fault == containers.ClockJump && d.Lock == lockimpl.RedLock:
		return open("redlock outlives a clock jump only if the holder happens to have more than a bare majority")
	case fault == containers.ClockJump:
		return open("the key expires under its holder")
	case d.replicated() && !d.Wait && d.Lock == lockimpl.RedLock:
		return gap{"redlock outlives the failover of a dead master only if the holder happens to have more than a bare majority", containers.Failover}, true
	case d.replicated() && !d.Wait:
		return gap{"a master that dies is replaced by a replica that may lack the key", containers.Failover}, true
	case fault == containers.Failover && !d.replicated() && d.Processes() < 3:
		return gap{why: "once a node is lost, no other can grant locks"}, true
	case fault == containers.Failover:
		return gap{}, false
	case d.Delay && d.Fence:
		return open("a node that restarts empty issues its fencing tokens again")
	case d.Delay || d.Fsync == containers.FsyncAlways || d.Fsync == containers.FsyncNo && fault == containers.Kill:
		return gap{}, false
	case d.Wait:
		return open("a master that restarts without its last writes makes its replica forget them too")
	case d.Fsync == containers.FsyncOff:
		return open("a node restarts with no keys")
	case fault == containers.Kill:
		return open("while a sync runs, everysec keeps acknowledged writes in memory alone")
	}
	return open("a node restarts without the writes since its last sync")
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}
