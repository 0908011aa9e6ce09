package containers

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

// Cut is what a partition separates.
type Cut string

// The cuts.
const (
	// CutClients blocks all traffic between client instances and a node.
	CutClients Cut = "clients"
	// CutReplies lets commands arrive and blocks their replies.
	CutReplies Cut = "replies"
	// CutReplica stops replication to all replicas of the node's replica set.
	CutReplica Cut = "replica"
)

// Fault is one thing to do to a deployment.
type Fault struct {
	Kind FaultKind
	// Node counts from 1. Failover, Switchover, Reshard, ClockJump, Evict and
	// CutReplica act on whichever node of its replica set is the master at the time.
	Node int
	// Instances are the client instances that a Partition or LostReply hits,
	// counted from 1. Empty means all.
	Instances []int
	// Cut applies to a Partition. Empty means CutClients.
	Cut Cut
	// By is how far a ClockJump moves the clock: forward if positive.
	By time.Duration
	// Lag is how long a Failover leaves replication cut before the master dies.
	Lag time.Duration
	// Lagging, if set, is called once a Failover with a Lag has cut replication.
	// The master dies when it has returned and the lag has passed.
	Lagging func()
	// Policy is the maxmemory-policy during Evict. Empty means volatile-ttl.
	Policy string
	// Pattern is a glob of the lock keys under test. Only they are evidence for
	// ClockJump and Evict, and Reshard prefers their slots. Empty means all keys.
	Pattern string
}

var evictionPolicies = []string{
	"volatile-ttl", "volatile-lru", "volatile-lfu", "volatile-random",
	"allkeys-lru", "allkeys-lfu", "allkeys-random", "noeviction",
}

// Check reports whether f can be done to this deployment, without starting
// anything. The Runtime may be nil. The error wraps lockimpl.ErrUnsupported if
// f is well formed but cannot exist here.
func (c Config) Check(f Fault) error {
	if err := f.validate(); err != nil {
		return fmt.Errorf("%s: %w", f.Kind, err)
	}
	if f.InHolder() {
		return nil
	}
	shape, err := c.shape()
	if err != nil {
		return err
	}
	row := f.row()
	switch {
	case f.Node > shape.dataNodes():
		return fmt.Errorf("%s of node %d is %w on %s, whose last node is %d",
			f.Kind, f.Node, lockimpl.ErrUnsupported, c.Topology, shape.dataNodes())
	case shape.replicas == 0 && row.has(needsReplicas):
		return fmt.Errorf("%s is %w on %s, which has no replica: use %s",
			f.Kind, lockimpl.ErrUnsupported, c.Topology, lockimpl.TopologiesThat(lockimpl.Topology.Replicated))
	case row.has(needsSlots) && !c.Topology.HasSlots():
		return fmt.Errorf("%s is %w on %s, which has no slots: use %s",
			f.Kind, lockimpl.ErrUnsupported, c.Topology, lockimpl.TopologiesThat(lockimpl.Topology.HasSlots))
	case row.has(needsWatcher):
		return c.needLinux(string(f.Kind))
	}
	return nil
}

// Check reports whether f can be done during a trial on these servers: it passes
// Config.Check, and unless it strikes a holder, lockbench started the servers with
// its kind among Config.Faults.
func (d *Deployment) Check(f Fault) error {
	switch {
	case f.InHolder():
		return d.config.Check(f)
	case d.roster != nil:
		return fmt.Errorf("%s is %w on an existing deployment: lockbench never breaks a server that it did not start", f.Kind, lockimpl.ErrUnsupported)
	}
	if err := d.config.Check(f); err != nil {
		return err
	}
	if !slices.Contains(d.config.Faults, f.Kind) {
		return fmt.Errorf("%s is not among the Config.Faults that the deployment was started for", f.Kind)
	}
	return nil
}

// row is that of the fault's kind, as its parameters change it.
func (f Fault) row() faultRow {
	row := f.Kind.row()
	if f.Cut == CutReplica {
		// The servers cut replication themselves, without the proxy.
		row.victim = aServer
		row.needs |= needsReplicas
	}
	return row
}

// InHolder reports whether the fault strikes a holder rather than a server.
func (f Fault) InHolder() bool { return f.Kind.row().victim == aHolder }

// InNetwork reports whether the fault strikes the traffic between clients and a
// server. A lock that dials past the proxy escapes it.
func (f Fault) InNetwork() bool { return f.row().victim == theNetwork }

// strayParameter names one that is set although the kind does not take it. It is
// empty if there is none.
func (f Fault) strayParameter() string {
	for _, p := range []struct {
		name string
		set  bool
	}{
		{"node", f.Node != 0}, {"instances", len(f.Instances) > 0}, {"cut", f.Cut != ""},
		{"by", f.By != 0}, {"lag", f.Lag != 0}, {"policy", f.Policy != ""},
	} {
		if p.set && !f.Kind.Takes(p.name) {
			return p.name
		}
	}
	return ""
}

func (f Fault) validate() error {
	stray := f.strayParameter()
	switch {
	case !slices.Contains(FaultKinds(), f.Kind):
		return fmt.Errorf("unknown fault: want one of %v", FaultKinds())
	case stray != "":
		return fmt.Errorf("it has no parameter %s: leave that field unset", stray)
	case f.Kind.Takes("node") && f.Node < 1:
		return fmt.Errorf("node=%d: nodes count from 1", f.Node)
	case len(f.Instances) > 0 && slices.Min(f.Instances) < 1:
		return fmt.Errorf("instance %d: instances count from 1", slices.Min(f.Instances))
	case !slices.Contains([]Cut{"", CutClients, CutReplies, CutReplica}, f.Cut):
		return fmt.Errorf("unknown cut %q: want clients, replies or replica", f.Cut)
	case f.Lag < 0:
		return fmt.Errorf("lag=%v must not be negative", f.Lag)
	case f.Kind.Takes("by") && f.By.Abs() < time.Millisecond:
		return fmt.Errorf("by=%v: want a jump of at least 1ms either way, such as by=10s", f.By)
	case f.Policy != "" && !slices.Contains(evictionPolicies, f.Policy):
		return fmt.Errorf("unknown policy %q: want one of %s", f.Policy, strings.Join(evictionPolicies, ", "))
	}
	return nil
}
