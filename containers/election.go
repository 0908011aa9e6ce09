package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

// checkpoint says that a replica which has reached an offset of a replication
// stream has every write that was made before a time.
type checkpoint struct {
	at     time.Time
	stream string
	offset float64
}

// checkpoints are those of one replica set. They are safe for concurrent use.
type checkpoints struct {
	mu  sync.Mutex
	all []checkpoint
}

// add takes a node's INFO, for which it was asked at the given time.
func (c *checkpoints) add(asked time.Time, state admin.Info) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.all = append(c.all, checkpoint{asked, state["master_replid"], state.Number("master_repl_offset")})
}

// reached returns the latest checkpoint, up to limit, that a node had reached
// when it left its last master's stream. It is zero if there is none.
func (c *checkpoints) reached(state admin.Info, limit time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	var latest time.Time
	for _, p := range c.all {
		has := p.stream == state["master_replid2"] && p.offset < state.Number("second_repl_offset")
		if has && p.at.After(latest) && !p.at.After(limit) {
			latest = p.at
		}
	}
	return latest
}

// checkpoint samples n, and notes how far its writes have come if it is a master.
// It returns n's INFO, which is empty if n did not answer.
func (d *Deployment) checkpoint(ctx context.Context, n *node) admin.Info {
	if !n.up() {
		return nil
	}
	asked := time.Now()
	state, _ := d.sample(ctx, n)
	if state.IsMaster() {
		n.replicaSet.checkpoints.add(asked, state)
	}
	return state
}

// unseating is what a fault did to a master that a replica may replace.
type unseating struct {
	master *node
	// The master stopped answering between began and stopped.
	began, stopped time.Time
	// returned is when it began to run again as a master, if it did.
	returned time.Time
	// successor is nil until an election has been seen.
	successor *node
}

// noteElection records the first change of master since the fault struck, and
// the writes that the successor can have lacked.
func (a *ActiveFault) noteElection(ctx context.Context) {
	u := a.unseating
	if u == nil || u.successor != nil {
		return
	}
	now := a.d.masterOf(ctx, u.master)
	if now == u.master {
		return
	}
	var state admin.Info
	if now.up() {
		state, _ = now.info(ctx) // Without it the loss has no lower bound.
	}
	lost := a.d.lostOn(now.replicaSet, LossFailover)
	lost.From, lost.To, lost.Visible = now.replicaSet.checkpoints.reached(state, u.stopped), u.stopped, u.began
	a.update(func(e *Effect) {
		u.successor = now
		if u.returned.IsZero() {
			// The old master's files no longer matter: it takes its data from the new one.
			e.Lost = nil
		}
		e.Loss, e.Lost = LossFailover, append(e.Lost, lost)
	})
}

// noteTwoMasters records the time in which a master that was replaced ran beside
// its successor. Each lacked the other's writes. It waits until that is over.
func (a *ActiveFault) noteTwoMasters(ctx context.Context) error {
	u := a.unseating
	if u == nil || u.successor == nil || u.returned.IsZero() {
		return nil
	}
	err := await(ctx, func(ctx context.Context) error {
		now := a.d.masterOf(ctx, u.master)
		if now == u.master || !now.up() || !u.master.up() {
			return nil
		}
		state, err := u.master.info(ctx)
		if state.IsMaster() {
			return errors.New(u.master.name + " still acts as a master")
		}
		return err
	})
	lost := a.d.lostOn(u.master.replicaSet, LossFailover)
	lost.From, lost.To, lost.Visible = u.began, time.Now(), u.returned
	a.update(func(e *Effect) { e.Lost = append(e.Lost, lost) })
	return err
}

// electionTimeout leaves room for several failed rounds.
const electionTimeout = 30 * time.Second

// awaitSuccessor returns the node that all agree has replaced master. It is nil
// if there is none within electionTimeout.
func (d *Deployment) awaitSuccessor(ctx context.Context, master *node) (*node, error) {
	election, cancel := context.WithTimeout(ctx, electionTimeout)
	defer cancel()
	var successor *node
	err := await(election, func(ctx context.Context) error {
		successor = d.masterOf(ctx, master)
		if successor == master {
			return fmt.Errorf("%s is still the master", master.name)
		}
		return d.topology.elected(ctx, successor)
	})
	if err != nil {
		return nil, context.Cause(ctx)
	}
	return successor, nil
}

// takeElectionTurn waits until no other fault has ordered an election.
func (d *Deployment) takeElectionTurn(ctx context.Context) (done func(), err error) {
	select {
	case d.election <- struct{}{}:
		return func() { <-d.election }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// replicasOf returns the other nodes of master's replica set.
func replicasOf(master *node) []*node {
	return slices.DeleteFunc(slices.Clone(master.replicaSet.nodes), func(n *node) bool { return n == master })
}
