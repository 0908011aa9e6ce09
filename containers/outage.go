package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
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
	// LossWindow is the age of the oldest data that a power loss discarded. It
	// may be up to 10 ms too long.
	LossWindow time.Duration
}

// Outage is a fault that has been struck. It is safe for concurrent use.
type Outage struct {
	d *Deployment
	// undo is run last to first.
	undo []func(context.Context) error
	// unsettles is set by a fault after which the roles and replicas must recover.
	unsettles bool
	// unseating is set once the fault has stopped a master.
	unseating *unseating
	// ownsNode is set once the fault itself has a node down or frozen.
	ownsNode bool
	// live, if not nil, adds evidence that is still coming in.
	live func(*Effect)

	healing sync.Mutex
	healed  bool
	failed  error // of an undo, which is not tried again

	mu     sync.Mutex
	effect Effect // its Evidence is clauses, which Effect makes a sentence of
}

// strikes is how each fault is done. A strike adds to o.undo as it goes.
var strikes = map[FaultKind]func(o *Outage, ctx context.Context, n *node, f Fault) error{
	Kill:       (*Outage).kill,
	PowerLoss:  (*Outage).kill,
	Pause:      (*Outage).pause,
	Partition:  (*Outage).partition,
	Failover:   (*Outage).failover,
	ClockJump:  (*Outage).jumpClock,
	LostReply:  (*Outage).loseReplies,
	Evict:      (*Outage).evict,
	Switchover: (*Outage).switchOver,
	Reshard:    (*Outage).reshard,
}

// Strike returns once f is in force, which for a failover is when a replica
// has been elected. The fault lasts until Heal. Several can be in force at
// once; one that finds its node already down does not take.
func (d *Deployment) Strike(ctx context.Context, f Fault) (*Outage, error) {
	if d.facts.Runtime == existingRuntime {
		return nil, fmt.Errorf("%s is %w on an existing deployment: lockbench never breaks a server that it did not start", f.Kind, lockimpl.ErrUnsupported)
	}
	if err := d.config.Check(f); err != nil {
		return nil, err
	}
	if f.InHolder() {
		return nil, fmt.Errorf("%s happens in a holder, not in a deployment", f.Kind)
	}
	if !d.config.mayStrike(f.Kind) {
		return nil, fmt.Errorf("%s is not among the Config.Faults that the deployment was started for", f.Kind)
	}
	if d.life.Err() != nil {
		return nil, errClosed
	}
	ctx, cancel := d.bound(ctx, f.Lag)
	defer cancel()
	o := &Outage{d: d, effect: Effect{Struck: time.Now(), Evidence: "nothing was seen"}}
	n := d.nodes[f.Node-1]
	err := strikes[f.Kind](o, ctx, n, f)
	if err != nil && ctx.Err() == nil && !o.ownsNode && len(upOnly(n.shard.nodes)) < len(n.shard.nodes) {
		o.missed("another fault took a node of the shard down first")
		return o, nil
	}
	if err != nil {
		// The caller gets no outage to heal, so what was done is undone here.
		ctx, cancel := context.WithTimeout(d.life, replyTimeout)
		defer cancel()
		_ = o.undoAll(ctx)
		return nil, fmt.Errorf("%s of node %d: %w", f.Kind, f.Node, err)
	}
	return o, nil
}

// Heal undoes the fault. It returns when the node serves again, the roles have
// settled and the replicas are in sync, as far as other outages allow. Further
// calls do nothing.
func (o *Outage) Heal(ctx context.Context) error {
	o.healing.Lock()
	defer o.healing.Unlock()
	if o.healed {
		return nil
	}
	ctx, cancel := o.d.bound(ctx, 0)
	defer cancel()
	o.noteElection(ctx)
	if err := o.undoAll(ctx); err != nil {
		o.failed = fmt.Errorf("heal: %w", err)
	}
	if o.failed != nil {
		return o.failed
	}
	o.update(func(e *Effect) {
		if e.Undone.IsZero() {
			e.Undone = time.Now()
		}
	})
	if o.unsettles {
		err := await(ctx, o.d.recovered)
		o.noteElection(ctx)
		if err := errors.Join(err, o.noteTwoMasters(ctx)); err != nil {
			return fmt.Errorf("heal: %w", err)
		}
	}
	o.closeEvidence()
	o.healed = true
	return nil
}

func (o *Outage) undoAll(ctx context.Context) error {
	var errs []error
	for _, undo := range slices.Backward(o.undo) {
		errs = append(errs, undo(ctx))
	}
	o.undo = nil
	return errors.Join(errs...)
}

// recovered leaves the wait for readiness to the last outage that has a node down.
func (d *Deployment) recovered(ctx context.Context) error {
	if len(upOnly(d.nodes)) < len(d.nodes) {
		return nil
	}
	return d.ready(ctx)
}

// masterOf returns the master of n's shard. If no server can tell, as when all
// are down, it returns n.
func (d *Deployment) masterOf(ctx context.Context, n *node) *node {
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return n
	}
	return masters[n.shard.index]
}

// Effect returns what has been seen so far. It is final after Heal.
func (o *Outage) Effect() Effect {
	o.mu.Lock()
	defer o.mu.Unlock()
	effect := o.effect
	if o.live != nil {
		o.live(&effect)
	}
	effect.Lost = o.d.reshards.widen(effect.Lost)
	if effect.ForFrom.IsZero() {
		effect.ForFrom = effect.Struck
	}
	if u := o.unseating; u != nil && u.successor != nil {
		effect.Evidence += replaced(u.master, u.successor)
	}
	effect.Evidence = strings.ToUpper(effect.Evidence[:1]) + effect.Evidence[1:] + "."
	return effect
}

func replaced(master, successor *node) string {
	return fmt.Sprintf("; %s replaced %s as master", successor.name, master.name)
}

func (o *Outage) update(edit func(*Effect)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	edit(&o.effect)
}

// missed records that the fault found nothing to act on.
func (o *Outage) missed(format string, args ...any) {
	o.update(func(e *Effect) { e.Took, e.Evidence = false, fmt.Sprintf(format, args...) })
}

// closeEvidence takes the live evidence for the last time.
func (o *Outage) closeEvidence() {
	o.update(func(e *Effect) {
		if o.live != nil {
			o.live(e)
			o.live = nil
		}
	})
}

func counted(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
