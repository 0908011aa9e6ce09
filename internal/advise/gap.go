package advise

import (
	"slices"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/ackwait"
)

// gap is a way in which a fault can harm a design.
type gap struct {
	why string
	// shownBy is the fault whose trial can show it, or "" if none can.
	shownBy containers.FaultKind
}

// needsFence reports whether a fault lets a second holder in, whatever Redis does.
func needsFence(fault containers.FaultKind) bool {
	return fault == containers.Stall || fault == containers.ClockJump
}

// implied adds to some faults those that they imply, in the order of Faults. A failover
// implies a power loss, which may be what ended the master. A power loss implies a kill.
func implied(asked []containers.FaultKind) []containers.FaultKind {
	all := slices.Clone(asked)
	if slices.Contains(all, containers.Failover) {
		all = append(all, containers.PowerLoss)
	}
	if slices.Contains(all, containers.PowerLoss) {
		all = append(all, containers.Kill)
	}
	return slices.DeleteFunc(slices.Clone(Faults), func(fault containers.FaultKind) bool { return !slices.Contains(all, fault) })
}

// mustSurvive adds a kill for a design with fencing, whose counter must outlive a restart.
func (d Design) mustSurvive(asked []containers.FaultKind) []containers.FaultKind {
	if d.Fence {
		asked = append(slices.Clone(asked), containers.Kill)
	}
	return implied(asked)
}

// Survives reports whether the rules find no way for a fault to harm the design.
func (d Design) Survives(fault containers.FaultKind) bool {
	_, open := d.gap(fault)
	return !open
}

// survivesAll reports whether the rules find no way for any of some faults to harm the design.
func (d Design) survivesAll(faults []containers.FaultKind) bool {
	return !slices.ContainsFunc(faults, func(fault containers.FaultKind) bool { return !d.Survives(fault) })
}

// delaysForElection reports whether an election is all that a restart delay is there for.
func (d Design) delaysForElection() bool {
	return d.Delay && d.loss(containers.PowerLoss) == "" && ackwait.NeedsDelay(d.Topology, d.replicas())
}

// gap reports whether some timing of a fault breaks exclusion or stops grants.
// Such a design can still pass a trial, by luck, so a pass is not enough.
func (d Design) gap(fault containers.FaultKind) (gap, bool) {
	switch {
	case needsFence(fault) && d.Fence:
		return d.restartGap(containers.Kill)
	case fault == containers.Stall:
		return gap{"a frozen holder wakes after its lease and writes, which only fencing stops", fault}, true
	case fault == containers.ClockJump && d.votes():
		return gap{"a holder with a bare majority loses it when one node's keys expire early", fault}, true
	case fault == containers.ClockJump:
		return gap{"the key expires under its holder", fault}, true
	case fault == containers.Failover && !d.hasSpare() && d.Wait:
		return gap{why: ackwait.Limit(d.replicas())}, true
	case fault == containers.Failover && !d.hasSpare():
		return gap{why: "once a node is lost, no other can grant locks"}, true
	case fault == containers.Failover:
		return d.restartGap(containers.PowerLoss)
	}
	return d.restartGap(fault)
}

// restartGap is the gap of a master that dies by a kill or a power loss, and
// comes back before, during or after an election.
func (d Design) restartGap(death containers.FaultKind) (gap, bool) {
	loss := d.loss(death)
	switch {
	case d.replicated() && !d.Wait && d.votes():
		return gap{"a holder with a bare majority loses it when a master is replaced by a replica that lacks the key", containers.Failover}, true
	case d.replicated() && !d.Wait:
		return gap{ackwait.Gap + ", and grant a lock that is still held", containers.Failover}, true
	case loss != "" && d.Fence:
		return gap{loss + ", so the fencing counter goes back and old tokens are issued again", death}, true
	case d.Delay:
		return gap{}, false
	case loss != "" && d.replicated():
		return gap{loss + ", and if it is back before an election its replicas copy that loss", death}, true
	case loss != "":
		return gap{loss + ", and grants a lock that is still held", death}, true
	case ackwait.NeedsDelay(d.Topology, d.replicas()):
		return gap{why: ackwait.ElectionGap}, true
	}
	return gap{}, false
}

// loss says which acknowledged writes a node can lose when it dies. "" is none.
func (d Design) loss(death containers.FaultKind) string {
	switch {
	case d.Fsync == containers.FsyncOff:
		return "a node restarts with no keys"
	case d.Fsync == containers.FsyncAlways:
		return ""
	case death == containers.PowerLoss:
		return "a node that lost power restarts without the writes since its last sync"
	case d.Fsync == containers.FsyncEverySec:
		return "a node that is killed during a sync restarts without its last writes"
	}
	return ""
}
