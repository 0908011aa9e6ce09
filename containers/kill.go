package containers

import (
	"context"
	"fmt"
	"io"
	"time"
)

// death is what was seen when a server was ended on purpose.
type death struct {
	at time.Time
	// last is its INFO from just before, and empty if it did not answer.
	last   info
	report watcherReport
}

// kill does Kill and PowerLoss.
func (o *Outage) kill(ctx context.Context, n *node, f Fault) error {
	o.master = o.d.masterOf(ctx, n)
	signal := o.d.signals().kill
	if f.Kind == PowerLoss {
		signal = o.d.signals().powerLoss
	}
	death, err := o.bringDown(ctx, n, signal)
	if err != nil {
		return err
	}
	if death == nil {
		o.missed("%s was already down", n.name)
		return nil
	}
	evidence, lost := death.losses(o.d.config.Fsync, f.Kind)
	o.update(func(e *Effect) {
		e.Struck, e.Took, e.LossWindow = death.at, true, death.report.age
		e.Evidence = fmt.Sprintf("%s %s", n.name, evidence)
		// A replica gets its data back from its master.
		if lost && n == o.master {
			e.Loss = LossWrite
		}
	})
	return nil
}

// losses describes the death, and says whether acknowledged writes went with it.
func (d *death) losses(fsync Fsync, kind FaultKind) (evidence string, lost bool) {
	switch {
	case fsync == FsyncOff:
		return "died with no append-only file to reload", true
	case kind == PowerLoss && d.report.cut > 0:
		evidence = fmt.Sprintf("lost power, and with it %d unsynced bytes, at most %v old",
			d.report.cut, d.report.age.Truncate(time.Millisecond)+time.Millisecond)
		lost = fsync != FsyncAlways // which replies only after the sync
	case kind == PowerLoss:
		evidence = fmt.Sprintf("lost power after %s, with nothing unsynced in its files", counted(d.report.syncs, "sync"))
	default:
		evidence = "was killed, and its files were kept"
	}
	// Under everysec, Redis acknowledges writes but keeps them in memory while a sync runs.
	postponing := d.report.syncing || d.last.number("aof_buffer_length") > 0 && d.last.number("aof_pending_bio_fsync") > 0
	if fsync == FsyncEverySec && postponing {
		return evidence + "; a sync was running, which keeps new writes in memory", true
	}
	return evidence, lost
}

// bringDown ends n's server until the outage is healed. It returns nil if
// another outage has done so already.
func (o *Outage) bringDown(ctx context.Context, n *node, signal string) (*death, error) {
	// From here on a replica's commands may be those of a master.
	_, _ = o.d.Usage(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.kills > 0 {
		o.keepDown(n)
		return nil, nil //nolint:nilnil // No death is a result.
	}
	dropped := connectionDrop(ctx, n)
	var last info
	if n.up() {
		last, _ = o.d.sample(ctx, n)
	}
	s := n.server
	s.expected.Store(true)
	n.down.Store(true)
	// Once the signal may have been sent, only its result tells what to undo.
	ctx, cancel := o.d.bound(context.WithoutCancel(ctx), 0)
	defer cancel()
	if err := n.host.Signal(ctx, signal); err != nil {
		s.expected.Store(false)
		n.down.Store(false)
		return nil, err
	}
	o.keepDown(n)
	select {
	case <-s.ended:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	n.frozen.Store(false)
	d := &death{at: time.Now(), last: last}
	select {
	case d.at = <-dropped:
	default:
	}
	if o.d.watcher == "" {
		return d, nil
	}
	var err error
	d.report, err = parseWatcherReport(s.exit.Log)
	return d, err
}

// connectionDrop delivers the time at which the server drops a new connection.
// That is when it died; Docker reports an exit much later.
func connectionDrop(ctx context.Context, n *node) <-chan time.Time {
	dropped := make(chan time.Time, 1)
	if conn, err := n.dial(ctx, replyTimeout); err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		go func() {
			_, _ = io.Copy(io.Discard, conn)
			dropped <- time.Now()
		}()
	}
	return dropped
}

// keepDown needs n.mu held. The last outage to be healed restarts the node.
func (o *Outage) keepDown(n *node) {
	n.kills++
	o.ownsNode = true
	o.undo = append(o.undo, func(ctx context.Context) error {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.kills--; n.kills > 0 {
			return nil
		}
		if err := o.d.bootDataNode(ctx, n); err != nil {
			return fmt.Errorf("restart %s: %w", n.name, err)
		}
		n.down.Store(false)
		return nil
	})
}
