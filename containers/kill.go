package containers

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

const (
	// Kill ends a server. What it wrote to its files survives.
	Kill FaultKind = "kill"
	// PowerLoss ends a server and discards what it had not synced.
	PowerLoss FaultKind = "power-loss"
)

const (
	// maxPostponement is how long everysec can keep an acknowledged write in
	// memory: 2 s, and a tick of the server's timer.
	maxPostponement = 2100 * time.Millisecond
	// syncSlack is how much longer than the sync itself a write may wait: for that
	// tick, and for the server's threads to be scheduled.
	syncSlack = 250 * time.Millisecond
)

// death is what was seen when a server was ended on purpose.
type death struct {
	// It died between ordered and at.
	ordered, at time.Time
	// last is its INFO from just before, and empty if it did not answer.
	last admin.Info
	// report is empty unless the server was watched.
	watched bool
	report  watcherReport
}

// kill does Kill and PowerLoss.
func (a *ActiveFault) kill(ctx context.Context, n *node, f Fault) error {
	a.needsRecovery = true
	master := a.d.masterOf(ctx, n)
	signal := a.d.signals().kill
	if f.Kind == PowerLoss {
		signal = a.d.signals().powerLoss
	}
	death, err := a.bringDown(ctx, n, signal)
	if err != nil {
		return err
	}
	if death == nil {
		a.missed("%s was already down", n.name)
		return nil
	}
	evidence, lost := death.losses(a.d.config.Fsync, f.Kind)
	a.update(func(e *Effect) {
		e.Struck, e.Took, e.LossWindow = death.at, true, death.report.age
		e.Evidence = fmt.Sprintf("%s %s", n.name, evidence)
	})
	if f.Kind == PowerLoss && death.watched && death.report.files == 0 {
		a.missed("%s was killed, but the fsync watcher found no append-only file to cut", n.name)
	}
	if n != master {
		return nil // A replica gets its data back from its master.
	}
	if lost {
		keys := a.d.lostOn(n.replicaSet, LossWrite)
		keys.From, keys.To, keys.Visible = death.oldestLost(a.d.config.Fsync), death.at, death.ordered
		a.update(func(e *Effect) { e.Loss, e.Lost = LossWrite, []LostKeys{keys} })
	}
	a.unseat(master, death)
	return nil
}

// unseat records that bringDown has ended a master, so that healing can tell whether
// a replica replaced it or it came back without the writes that it lost.
func (a *ActiveFault) unseat(master *node, death *death) {
	u := &unseating{master: master, began: death.ordered, stopped: death.at}
	a.unseating = u
	// This runs just before the restart.
	a.undo = append(a.undo, func(context.Context) error {
		if u.successor != nil {
			return nil // It comes back as a replica.
		}
		u.returned = time.Now()
		a.update(func(e *Effect) {
			for i := range e.Lost {
				e.Lost[i].Visible = u.returned
			}
		})
		return nil
	})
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
	postponing := d.report.syncing || d.last.Number("aof_pending_bio_fsync") > 0
	if fsync == FsyncEverySec && postponing {
		return evidence + "; a sync was running, which keeps new writes in memory", true
	}
	return evidence, lost
}

// oldestLost bounds the time of the writes that went with the death. It is zero
// if all did.
func (d *death) oldestLost(fsync Fsync) time.Time {
	unsynced := d.ordered.Add(-d.report.age)
	switch {
	case fsync == FsyncOff:
		return time.Time{}
	case fsync != FsyncEverySec:
		return unsynced
	case d.watched:
		return unsynced.Add(-min(d.report.slowest+syncSlack, maxPostponement))
	}
	return unsynced.Add(-maxPostponement)
}

// bringDown ends n's server until the fault is healed. It returns nil if
// another fault has done so already.
func (a *ActiveFault) bringDown(ctx context.Context, n *node, signal string) (*death, error) {
	// Bring the count of the masters' commands up to date before the roles change.
	_, _ = a.d.Usage(ctx)
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.kills > 0 {
		a.keepDown(n)
		return nil, nil //nolint:nilnil // The node was down already, which is no error.
	}
	dropped := connectionDrop(ctx, n)
	d := &death{last: a.d.checkpoint(ctx, n), watched: a.d.watcher != ""}
	d.ordered = time.Now()
	s := n.server
	s.expected.Store(true)
	n.down.Store(true)
	// Once the signal may have been sent, only its result tells what to undo.
	ctx, cancel := a.d.bound(context.WithoutCancel(ctx), 0)
	defer cancel()
	if err := n.host.Signal(ctx, signal); err != nil {
		s.expected.Store(false)
		n.down.Store(false)
		return nil, err
	}
	a.keepDown(n)
	select {
	case <-s.ended:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	n.frozen.Store(false)
	d.at = time.Now()
	select {
	case d.at = <-dropped:
	default:
	}
	if !d.watched {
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

// keepDown needs n.mu held. The last fault to be healed restarts the node.
func (a *ActiveFault) keepDown(n *node) {
	n.kills++
	a.ownsNode = true
	a.undo = append(a.undo, func(ctx context.Context) error {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.kills--
		if n.kills > 0 {
			return nil
		}
		if err := a.d.bootDataNode(ctx, n); err != nil {
			return fmt.Errorf("restart %s: %w", n.name, err)
		}
		n.down.Store(false)
		return nil
	})
}
