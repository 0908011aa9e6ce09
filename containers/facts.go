package containers

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
)

// freeFsync is less than a write takes to reach even a fast disk.
const freeFsync = 25 * time.Microsecond

// Facts describe a deployment as it was found once it was ready.
type Facts struct {
	// Runtime is "process" or "docker", and Image is empty for processes.
	Runtime, Image string
	// Server is the name and version that the server gives: "redis 7.0.15".
	Server string
	// Network is "loopback", "container-address" or "published-port".
	Network string
	// Storage says where the data is.
	Storage string
	// FsyncTime is the least time that a sync adds to a write on node 1,
	// Config.DiskLatency included. It is zero under FsyncOff, which never syncs.
	FsyncTime time.Duration
	// Ready is how long the start took, and Reused means that Reset has been called since.
	Ready             time.Duration
	Reused            bool
	Masters, Replicas int
	// Settings were read back from every data node.
	Settings map[string]string
	Warnings []string
}

// Facts returns what was found at the start.
func (d *Deployment) Facts() Facts {
	facts := d.facts
	facts.Settings, facts.Warnings = maps.Clone(facts.Settings), slices.Clone(facts.Warnings)
	return facts
}

// learn completes the facts by asking the servers.
func (d *Deployment) learn(ctx context.Context) error {
	state, err := d.nodes[0].info(ctx)
	if err != nil {
		return err
	}
	d.facts.Server = state.Product()
	if d.config.Fsync != FsyncOff {
		if d.facts.FsyncTime, err = d.measureFsync(ctx, d.nodes[0]); err != nil {
			return fmt.Errorf("measure fsync: %w", err)
		}
		if d.facts.FsyncTime < freeFsync {
			d.facts.Warnings = append(d.facts.Warnings, fmt.Sprintf(
				"fsync is nearly free here (%v), so the fsync modes will look alike: set disk-latency to stand in for a real disk",
				d.facts.FsyncTime.Round(time.Microsecond)))
		}
	}
	d.facts.Settings, err = d.readSettings(ctx)
	return err
}

// measureFsync times writes under appendfsync always against the same writes
// without a sync, so it measures the server's own call on its own file. It
// takes the fastest of each, which other work on the machine disturbs least.
func (d *Deployment) measureFsync(ctx context.Context, n *node) (time.Duration, error) {
	unsynced, err := fastestWrite(ctx, n, FsyncNo, time.Second)
	if err != nil {
		return 0, err
	}
	synced, err := fastestWrite(ctx, n, FsyncAlways, 50*time.Millisecond)
	if err != nil {
		return 0, err
	}
	return max(synced-unsynced, time.Microsecond), n.admin.ConfigSet(ctx, "appendfsync", string(d.config.Fsync)).Err()
}

// fastestWrite tries 20 times, or at least twice if that would exceed budget.
func fastestWrite(ctx context.Context, n *node, mode Fsync, budget time.Duration) (time.Duration, error) {
	if err := n.admin.ConfigSet(ctx, "appendfsync", string(mode)).Err(); err != nil {
		return 0, err
	}
	var times []time.Duration
	for began := time.Now(); len(times) < 2 || len(times) < 20 && time.Since(began) < budget; {
		pipe := n.admin.Pipeline()
		n.replicaSet.writeCanary(ctx, pipe)
		sent := time.Now()
		if _, err := pipe.Exec(ctx); err != nil {
			return 0, err
		}
		times = append(times, time.Since(sent))
	}
	return slices.Min(times), nil
}
