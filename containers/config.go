// Package containers starts Redis deployments and breaks them on purpose.
//
// It defines the topologies, what it means for one to be ready, and how each
// fault is done. A Runtime, from the docker or the process package, only runs
// and signals servers.
package containers

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

// Fsync is how a server persists its writes.
type Fsync string

// FsyncOff keeps no append-only file. The others are values of appendfsync.
const (
	FsyncOff      Fsync = "off"
	FsyncNo       Fsync = "no"
	FsyncEverySec Fsync = "everysec"
	FsyncAlways   Fsync = "always"
)

// MaxReplicas bounds Config.Replicas.
const MaxReplicas = 3

// maxDiskLatency lets a node sync several times within replyTimeout.
const maxDiskLatency = 500 * time.Millisecond

// Config describes a deployment.
type Config struct {
	Runtime  Runtime
	Topology lockimpl.Topology
	// Nodes is the number of independent nodes. Zero means 3.
	Nodes int
	// Replicas is the number for each master of a cluster or under Sentinel. Zero means 1.
	Replicas int
	Fsync    Fsync
	// RTT is added to each round trip of a client, and DiskLatency to each
	// fsync of a data node.
	RTT, DiskLatency time.Duration
	// Faults are the kinds that may be struck. They decide whether the
	// deployment has a proxy, the fsync watcher and quick failure detection.
	Faults []FaultKind
	// SlowFailureDetection keeps Redis's own timeouts whatever the Faults, so that a
	// node that restarts at once is never replaced, however slow the machine.
	SlowFailureDetection bool
	// BlocksSyncs runs the nodes under the fsync watcher, for BlockSync.
	BlocksSyncs bool
	// RoughLossWindow lets Effect.LossWindow be 200 ms too long, so that many watchers
	// at once cost little.
	RoughLossWindow bool
}

// shape counts the servers of a topology.
type shape struct {
	masters, replicas, sentinels int
}

func (s shape) dataNodes() int { return s.masters + s.replicas }

func (c Config) shape() (shape, error) {
	t := c.Topology
	switch {
	case !t.Known():
		return shape{}, fmt.Errorf("unknown topology %q: want %s", t, lockimpl.TopologiesThat(lockimpl.Topology.Known))
	case c.Replicas < 0 || c.Replicas > MaxReplicas:
		return shape{}, fmt.Errorf("%d replicas for each master: want 1 to %d", c.Replicas, MaxReplicas)
	case c.Replicas > 0 && !t.Replicated():
		return shape{}, fmt.Errorf("replicas is %w on %s, which has none: use %s",
			lockimpl.ErrUnsupported, t, lockimpl.TopologiesThat(lockimpl.Topology.Replicated))
	case t.Resizable() && (c.Nodes < 0 || c.Nodes > t.MaxMasters()):
		return shape{}, fmt.Errorf("%d %s nodes: want 1 to %d", c.Nodes, t, t.MaxMasters())
	}
	masters := t.Masters(c.Nodes)
	return shape{masters: masters, replicas: masters * t.Replicas(c.Replicas), sentinels: t.Sentinels()}, nil
}

// Validate reports what Start would refuse, without starting anything. The
// Runtime may be nil. The error wraps lockimpl.ErrUnsupported if the
// combination cannot exist.
func (c Config) Validate() error {
	if _, err := c.shape(); err != nil {
		return err
	}
	if !slices.Contains([]Fsync{FsyncOff, FsyncNo, FsyncEverySec, FsyncAlways}, c.Fsync) {
		return fmt.Errorf("unknown fsync mode %q: want off, no, everysec or always", c.Fsync)
	}
	if c.RTT < 0 || c.DiskLatency < 0 {
		return fmt.Errorf("rtt %v and disk-latency %v must not be negative", c.RTT, c.DiskLatency)
	}
	if c.DiskLatency > maxDiskLatency {
		return fmt.Errorf("disk-latency %v: want at most %v", c.DiskLatency, maxDiskLatency)
	}
	if c.DiskLatency > 0 {
		return c.needLinux("disk-latency")
	}
	for _, kind := range c.Faults {
		if kind.row().has(needsWatcher) {
			return c.needLinux(string(kind))
		}
	}
	if c.BlocksSyncs {
		return c.needLinux("a fault during a sync")
	}
	return nil
}

func (c Config) needLinux(feature string) error {
	if c.Runtime == nil {
		return nil
	}
	if os, _ := c.Runtime.Platform(); os != "linux" {
		return fmt.Errorf("%s is %w for processes on %s: use the docker runtime", feature, lockimpl.ErrUnsupported, os)
	}
	return nil
}

func (c Config) anyFault(need faultNeeds) bool {
	return slices.ContainsFunc(c.Faults, func(kind FaultKind) bool { return kind.row().has(need) })
}

func (c Config) proxied() bool {
	return c.RTT > 0 || slices.ContainsFunc(c.Faults, func(kind FaultKind) bool { return kind.row().victim == theNetwork })
}

func (c Config) watched() bool {
	hasFilesToCut := c.anyFault(needsWatcher) && c.Fsync != FsyncOff
	return hasFilesToCut || c.DiskLatency > 0 || c.BlocksSyncs
}

func (c Config) restarts() bool { return c.anyFault(needsRestarts) }

// losesNodes reports whether a silent master is replaced after failureTimeout.
func (c Config) losesNodes() bool { return c.anyFault(needsQuickDetection) && !c.SlowFailureDetection }

// failureTimeout is how long a node may be silent before it is replaced, in a
// deployment that loses nodes. A slow disk blocks a healthy node too.
func (c Config) failureTimeout() time.Duration {
	return 500*time.Millisecond + 8*c.DiskLatency
}
