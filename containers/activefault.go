package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
)

// Loss is how keys were seen to be lost.
type Loss string

// The losses. The empty Loss means that none was seen.
const (
	LossFailover  Loss = "failover"
	LossWrite     Loss = "lost-write"
	LossClockJump Loss = "clock-jump"
	LossEviction  Loss = "eviction"
)

// Effect is what a fault was seen to do.
type Effect struct {
	// Struck is when the fault came into force: for a failover, when replication
	// was cut. Undone is when the restart, thaw or reconnection was done, before
	// the roles settled. It is zero until then.
	Struck, Undone time.Time
	// ForFrom is when the fault's duration starts to count: for a failover, when
	// the master died; for a reshard, when the keys had moved; and otherwise Struck.
	ForFrom time.Time
	// Took is false if the fault changed nothing for the clients under test.
	Took bool
	// Evidence is one sentence about what was measured.
	Evidence string
	// Emulated marks a fault whose result is produced without its real cause.
	Emulated bool
	Loss     Loss
	// Lost bounds the keys that the fault can have lost. It is empty if Loss is.
	Lost []LostKeys
	// Migrating are the slots that a reshard leaves between two masters until it is healed.
	Migrating []SlotRange
	// LossWindow is the age of the oldest data that a power loss discarded. It
	// may be up to 10 ms too long.
	LossWindow time.Duration
}

// ActiveFault is a fault that has been struck. It is safe for concurrent use.
type ActiveFault struct {
	d *Deployment
	// undo is run last to first.
	undo []func(context.Context) error
	// needsRecovery makes Heal wait until the roles have settled and the replicas are in sync.
	needsRecovery bool
	// unseating is set once the fault has stopped a master.
	unseating *unseating
	// ownsNode is set once the fault itself has a node down or frozen.
	ownsNode bool
	// liveEvidence, if not nil, adds what is still being measured, such as bytes blocked.
	liveEvidence func(*Effect)

	healing sync.Mutex
	healed  bool
	failed  error // of an undo, which is not tried again

	mu     sync.Mutex
	effect Effect // Effect adds the capital letter and the full stop to its Evidence
}

// Strike returns once f is in force, which for a failover is when a replica
// has been elected. The fault lasts until Heal. Several can be in force at
// once; one that finds its node already down does not take.
func (d *Deployment) Strike(ctx context.Context, f Fault) (*ActiveFault, error) {
	if err := d.Check(f); err != nil {
		return nil, err
	}
	if f.InHolder() {
		return nil, fmt.Errorf("%s happens in a holder, not in a deployment", f.Kind)
	}
	if d.life.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := d.bound(ctx, f.Lag)
	defer cancel()
	row := f.row()
	a := &ActiveFault{d: d, effect: Effect{Struck: time.Now(), Evidence: "nothing was seen", Emulated: row.emulated}}
	n := d.nodes[f.Node-1]
	err := row.strike(a, ctx, n, f)
	if err != nil && ctx.Err() == nil && !a.ownsNode && len(upOnly(n.replicaSet.nodes)) < len(n.replicaSet.nodes) {
		a.missed("another fault took a node of the replica set down first")
		return a, nil
	}
	if err != nil {
		// The caller gets nothing to heal, so what was done is undone here.
		ctx, cancel := context.WithTimeout(d.life, replyTimeout)
		defer cancel()
		_ = a.undoAll(ctx)
		return nil, fmt.Errorf("%s of node %d: %w", f.Kind, f.Node, err)
	}
	return a, nil
}

// Heal undoes the fault. It returns when the node serves again, the roles have
// settled and the replicas are in sync, as far as other faults allow. Further
// calls do nothing.
func (a *ActiveFault) Heal(ctx context.Context) error {
	a.healing.Lock()
	defer a.healing.Unlock()
	if a.healed {
		return nil
	}
	ctx, cancel := a.d.bound(ctx, 0)
	defer cancel()
	a.noteElection(ctx)
	if err := a.undoAll(ctx); err != nil {
		a.failed = fmt.Errorf("heal: %w", err)
	}
	if a.failed != nil {
		return a.failed
	}
	a.update(func(e *Effect) {
		if e.Undone.IsZero() {
			e.Undone = time.Now()
		}
	})
	if a.needsRecovery {
		err := await(ctx, a.d.recovered)
		a.noteElection(ctx)
		if err := errors.Join(err, a.noteTwoMasters(ctx)); err != nil {
			return fmt.Errorf("heal: %w", err)
		}
	}
	a.closeEvidence()
	a.healed = true
	return nil
}

func (a *ActiveFault) undoAll(ctx context.Context) error {
	var errs []error
	for _, undo := range slices.Backward(a.undo) {
		errs = append(errs, undo(ctx))
	}
	a.undo = nil
	return errors.Join(errs...)
}

// recovered returns nil once the deployment is ready again. While another fault keeps
// a node down it cannot be, so the healing of that fault does the waiting.
func (d *Deployment) recovered(ctx context.Context) error {
	if len(upOnly(d.nodes)) < len(d.nodes) {
		return nil
	}
	if c, ok := d.topology.(cluster); ok {
		if err := c.rejoin(ctx); err != nil {
			return err
		}
	}
	return d.ready(ctx)
}

// masterOf returns the master of n's replica set. If no server can tell, as when all
// are down, it returns n.
func (d *Deployment) masterOf(ctx context.Context, n *node) *node {
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return n
	}
	return masters[n.replicaSet.index]
}

// Effect returns what has been seen so far. It is final after Heal.
func (a *ActiveFault) Effect() Effect {
	a.mu.Lock()
	defer a.mu.Unlock()
	effect := a.effect
	if a.liveEvidence != nil {
		a.liveEvidence(&effect)
	}
	effect.Lost = a.d.reshards.widen(effect.Lost)
	if effect.ForFrom.IsZero() {
		effect.ForFrom = effect.Struck
	}
	if u := a.unseating; u != nil && u.successor != nil {
		effect.Evidence += replaced(u.master, u.successor)
	}
	effect.Evidence = strings.ToUpper(effect.Evidence[:1]) + effect.Evidence[1:] + "."
	return effect
}

func replaced(master, successor *node) string {
	return fmt.Sprintf("; %s replaced %s as master", successor.name, master.name)
}

func (a *ActiveFault) update(edit func(*Effect)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	edit(&a.effect)
}

// missed records that the fault has not taken effect, and why.
func (a *ActiveFault) missed(format string, args ...any) {
	a.update(func(e *Effect) { e.Took, e.Evidence = false, fmt.Sprintf(format, args...) })
}

// closeEvidence takes the live evidence for the last time.
func (a *ActiveFault) closeEvidence() {
	a.update(func(e *Effect) {
		if a.liveEvidence != nil {
			a.liveEvidence(e)
			a.liveEvidence = nil
		}
	})
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
