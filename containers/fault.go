package containers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

// FaultKind is a way to break a deployment or a holder.
type FaultKind string

// The faults.
const (
	// Kill ends a server. What it wrote to its files survives.
	Kill FaultKind = "kill"
	// PowerLoss ends a server and discards what it had not synced.
	PowerLoss FaultKind = "power-loss"
	// Pause freezes a server.
	Pause FaultKind = "pause"
	// Partition silently holds traffic back, or cuts replication. See Cut.
	Partition FaultKind = "partition"
	// Failover cuts replication, kills the master and awaits the election.
	Failover FaultKind = "failover"
	// Switchover has a replica take over from a master that stays up.
	Switchover FaultKind = "switchover"
	// Reshard moves some of a cluster master's slots, with their keys, to another.
	Reshard FaultKind = "reshard"
	// ClockJump moves the expiry of every key on a node.
	ClockJump FaultKind = "clock-jump"
	// LostReply lets commands run and swallows their replies.
	LostReply FaultKind = "lost-reply"
	// Evict keeps a node at its memory limit.
	Evict FaultKind = "evict"
	// Stall and Crash happen in a holder, so Strike refuses them.
	Stall FaultKind = "stall"
	Crash FaultKind = "crash"
)

// Cut is what a partition separates.
type Cut string

// The cuts.
const (
	// CutClients holds all traffic between client instances and a node.
	CutClients Cut = "clients"
	// CutReplies lets commands arrive and holds their replies.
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
	switch {
	case f.Node > shape.dataNodes():
		return fmt.Errorf("%s of node %d is %w on %s, whose last node is %d",
			f.Kind, f.Node, lockimpl.ErrUnsupported, c.Topology, shape.dataNodes())
	case shape.replicas == 0 && (f.Kind == Failover || f.Kind == Switchover || f.Kind == Partition && f.Cut == CutReplica):
		return fmt.Errorf("%s is %w on %s, which has no replica: use cluster or sentinel",
			f.Kind, lockimpl.ErrUnsupported, c.Topology)
	case f.Kind == Reshard && c.Topology != lockimpl.Cluster:
		return fmt.Errorf("%s is %w on %s, which has no slots: use cluster", f.Kind, lockimpl.ErrUnsupported, c.Topology)
	case f.Kind == PowerLoss:
		return c.needLinux(string(PowerLoss))
	}
	return nil
}

// InHolder reports whether the fault strikes a holder rather than a server.
func (f Fault) InHolder() bool { return f.Kind == Stall || f.Kind == Crash }

func (f Fault) validate() error {
	switch {
	case f.InHolder():
		return nil
	case strikes[f.Kind] == nil:
		return fmt.Errorf("unknown fault: want one of %v, stall or crash", slices.Sorted(maps.Keys(strikes)))
	case f.Node < 1:
		return fmt.Errorf("node=%d: nodes count from 1", f.Node)
	case len(f.Instances) > 0 && slices.Min(f.Instances) < 1:
		return fmt.Errorf("instance %d: instances count from 1", slices.Min(f.Instances))
	case !slices.Contains([]Cut{"", CutClients, CutReplies, CutReplica}, f.Cut):
		return fmt.Errorf("unknown cut %q: want clients, replies or replica", f.Cut)
	case f.Lag < 0:
		return fmt.Errorf("lag=%v must not be negative", f.Lag)
	case f.Kind == ClockJump && f.By.Abs() < time.Millisecond:
		return fmt.Errorf("by=%v: want a jump of at least 1ms either way, such as by=10s", f.By)
	case f.Policy != "" && !slices.Contains(evictionPolicies, f.Policy):
		return fmt.Errorf("unknown policy %q: want one of %s", f.Policy, strings.Join(evictionPolicies, ", "))
	}
	return nil
}
