package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// With returns a deployment that can have the faults of both, which must differ in
// nothing else.
func (c Config) With(other Config) Config {
	quick := c.losesNodes() || other.losesNodes()
	c.Faults = slices.Concat(c.Faults, other.Faults)
	c.BlocksSyncs = c.BlocksSyncs || other.BlocksSyncs
	c.SlowFailureDetection = !quick
	return c
}

// Reset readies servers that lockbench started for another trial, in a given fsync
// mode. They lose their keys and get new append-only files, so that the trial pays for
// no earlier write. Servers that can have faults must keep their mode, and keep their
// files. Nothing else may use the deployment meanwhile.
func (d *Deployment) Reset(ctx context.Context, fsync Fsync) error {
	faulty := len(d.config.Faults) > 0
	if d.site == nil || faulty && fsync != d.config.Fsync {
		return fmt.Errorf("these servers cannot be reset to fsync %s", fsync)
	}
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return err
	}
	if err := onEach(masters, func(_ int, n *node) error { return n.admin.FlushAll(ctx).Err() }); err != nil {
		return err
	}
	d.facts.Reused = true
	// A replica's new file must not begin with the keys that it has yet to drop.
	if err := await(ctx, d.ready); err != nil || faulty {
		return err
	}
	d.config.Fsync = fsync
	if err := onEach(d.nodes, func(_ int, n *node) error { return d.renewFile(ctx, n) }); err != nil {
		return err
	}
	d.facts.FsyncTime, d.facts.Warnings = 0, nil
	return d.learn(ctx)
}

// renewFile closes a node's append-only file, which syncs it, and opens a new one if
// the deployment's mode has one.
func (d *Deployment) renewFile(ctx context.Context, n *node) error {
	if err := n.admin.ConfigSet(ctx, "appendonly", "no").Err(); err != nil {
		return err
	}
	for name, value := range d.persistence() {
		if err := n.admin.ConfigSet(ctx, name, value).Err(); err != nil {
			return err
		}
	}
	return await(ctx, func(ctx context.Context) error {
		state, err := n.info(ctx)
		if err == nil && state.Number("aof_rewrite_in_progress")+state.Number("aof_rewrite_scheduled") > 0 {
			return errors.New("it is still writing its new append-only file")
		}
		return err
	})
}
