package containers

import (
	"context"
	"errors"
	"fmt"
)

// The methods in this file let a script choose when a fault strikes: during a
// sync, and before or after an election.

// The signals that make the watcher block the syncs of the append-only file,
// and let them finish.
const (
	blockSyncsSignal   = "SIGTTIN"
	releaseSyncsSignal = "SIGTTOU"
)

// BlockSync returns once a background sync of a master has begun that does not
// end until release is called or the server dies. The deployment needs
// Config.BlocksSyncs and FsyncEverySec.
func (d *Deployment) BlockSync(ctx context.Context, master int) (release func() error, err error) {
	if !d.config.BlocksSyncs || d.config.Fsync != FsyncEverySec {
		return nil, errors.New("a sync can be blocked only with Config.BlocksSyncs, under fsync everysec")
	}
	n := d.nodes[master-1]
	release = func() error { return d.signalWatcher(d.life, n, releaseSyncsSignal) }
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	if err := d.signalWatcher(ctx, n, blockSyncsSignal); err != nil {
		return nil, fmt.Errorf("block a sync of %s: %w", n.name, err)
	}
	err = await(ctx, func(ctx context.Context) error {
		state, err := n.info(ctx)
		if err != nil || state.Number("aof_pending_bio_fsync") > 0 {
			return err
		}
		// A server syncs only if it has written something.
		pipe := n.admin.Pipeline()
		n.replicaSet.writeCanary(ctx, pipe)
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
		return errors.New("no sync has begun")
	})
	if err != nil {
		return nil, errors.Join(fmt.Errorf("block a sync of %s: %w", n.name, err), release())
	}
	return release, nil
}

// signalWatcher does nothing to a node that is down, whose watcher has ended too.
func (d *Deployment) signalWatcher(ctx context.Context, n *node, signal string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.down.Load() {
		return nil
	}
	return n.host.Signal(ctx, signal)
}

// AwaitReplicas returns once the replicas have every write so far.
func (d *Deployment) AwaitReplicas(ctx context.Context) error {
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	return await(ctx, d.ready)
}

// failureDetector is a topology that replaces a master that has gone silent.
type failureDetector interface {
	// detectFailures switches between Config.failureTimeout, if quick, and
	// Redis's own default.
	detectFailures(ctx context.Context, quick bool) error
}

// DeferElections gives the deployment Redis's own slow failure detection until
// ResumeElections, so that a master that restarts at once stays the master. It
// returns when the roles have settled.
func (d *Deployment) DeferElections(ctx context.Context) error {
	detector, ok := d.topology.(failureDetector)
	if !ok {
		return nil
	}
	// News travels at the pace of failure detection, so let it arrive first.
	if err := d.AwaitReplicas(ctx); err != nil {
		return err
	}
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	return detector.detectFailures(ctx, false)
}

// ResumeElections ends DeferElections. The deployment must not have SlowFailureDetection.
func (d *Deployment) ResumeElections(ctx context.Context) error {
	detector, ok := d.topology.(failureDetector)
	if !ok || !d.config.losesNodes() {
		return errors.New("the deployment was not started to replace a master")
	}
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	return detector.detectFailures(ctx, true)
}

// Elect is ResumeElections, and returns once a replica has replaced a master that a
// fault keeps down.
func (d *Deployment) Elect(ctx context.Context, master int) error {
	dead := d.nodes[master-1]
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	for _, replica := range upOnly(replicasOf(dead)) {
		if err := d.topology.nominate(ctx, replica); err != nil {
			return err
		}
	}
	if err := d.ResumeElections(ctx); err != nil {
		return err
	}
	successor, err := d.awaitSuccessor(ctx, dead)
	if successor == nil && err == nil {
		return fmt.Errorf("no replica replaced %s within %v", dead.name, electionTimeout)
	}
	return err
}

func (c cluster) detectFailures(ctx context.Context, quick bool) error {
	timeout := defaultNodeTimeout
	if quick {
		timeout = c.d.config.failureTimeout()
	}
	return onEach(c.d.nodes, func(_ int, n *node) error {
		return n.override(ctx, settings{"cluster-node-timeout": milliseconds(timeout)})
	})
}

func (s sentinels) detectFailures(ctx context.Context, quick bool) error {
	return onEach(s.d.sentinels, func(_ int, n *node) error {
		timeout := defaultDownAfter
		if quick {
			timeout = s.downAfterOf(n)
		}
		return n.admin.Do(ctx, "SENTINEL", "SET", primaryName, "down-after-milliseconds", milliseconds(timeout)).Err()
	})
}
