package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

// Failover cuts replication, kills the master and awaits the election.
const Failover FaultKind = "failover"

// cutReplication stops replication within master's replica set until restore is
// called or the fault is healed. It does nothing, and restore is nil, unless
// the master and a replica are up.
//
// All nodes get a wrong password for their master, so the cut outlasts a
// change of roles.
func (a *ActiveFault) cutReplication(ctx context.Context, master *node) (restore func(context.Context) error, err error) {
	s := master.replicaSet
	a.needsRecovery = true
	s.mu.Lock()
	defer s.mu.Unlock()
	if !a.hasReplica(master) {
		return nil, nil //nolint:nilnil // There was nothing to cut, which is no error.
	}
	a.d.checkpoint(ctx, master)
	s.cuts.Add(1)
	restored := false
	restore = func(ctx context.Context) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if restored {
			return nil
		}
		restored = true
		if s.cuts.Add(-1) > 0 {
			return nil
		}
		return s.setMasterAuth(ctx, a.d.target.Password)
	}
	a.undo = append(a.undo, restore)
	if err := s.setMasterAuth(ctx, "replication is cut"); err != nil {
		return nil, err
	}
	err = await(ctx, func(ctx context.Context) error {
		return onEach(upOnly(s.nodes), func(_ int, n *node) error { return unlink(ctx, n) })
	})
	if err != nil {
		return nil, err
	}
	a.update(func(e *Effect) { e.Struck = time.Now() })
	return restore, nil
}

// hasReplica reports whether master and one of its replicas are up. If not, the
// fault has missed.
func (a *ActiveFault) hasReplica(master *node) bool {
	switch {
	case !master.up():
		a.missed("%s was already down", master.name)
	case len(upOnly(replicasOf(master))) == 0:
		a.missed("%s had no replica that was up", master.name)
	default:
		return true
	}
	return false
}

func (s *replicaSet) setMasterAuth(ctx context.Context, password string) error {
	return onEach(s.nodes, func(_ int, n *node) error { return n.override(ctx, settings{"masterauth": password}) })
}

// unlink drops n's replication links, and returns nil if INFO then shows none.
func unlink(ctx context.Context, n *node) error {
	for _, peer := range []string{"master", "replica"} {
		if err := n.admin.ClientKillByFilter(ctx, "TYPE", peer).Err(); err != nil {
			return err
		}
	}
	state, err := n.info(ctx)
	if err == nil && linked(state) {
		return errors.New("it still replicates")
	}
	return err
}

func linked(state admin.Info) bool {
	return state["master_link_status"] == "up" || state.Number("connected_slaves") > 0
}

// behind is how many bytes of the master's stream the replica lacks.
func behind(master, replica admin.Info) int64 {
	return int64(max(0, master.Number("master_repl_offset")-replica.Number("master_repl_offset")))
}

func (a *ActiveFault) cutReplica(ctx context.Context, n *node) error {
	master := a.d.masterOf(ctx, n)
	if restore, err := a.cutReplication(ctx, master); restore == nil {
		return err
	}
	replicas := upOnly(replicasOf(master))
	a.update(func(e *Effect) {
		e.Took, e.Evidence = true, fmt.Sprintf("%s reported the link to %s down", names(replicas), master.name)
	})
	a.undo = append(a.undo, func(ctx context.Context) error {
		if !master.up() {
			return nil
		}
		// A node that does not answer only leaves the evidence as it was.
		ahead, _ := master.info(ctx)
		var gaps []int64
		for _, replica := range upOnly(replicasOf(master)) {
			state, _ := replica.info(ctx)
			if linked(state) {
				a.missed("%s replicated in spite of the cut", replica.name)
				return nil
			}
			if ahead.IsMaster() && state["role"] == "slave" {
				gaps = append(gaps, behind(ahead, state))
			}
		}
		if len(gaps) > 0 {
			a.update(func(e *Effect) { e.Evidence += fmt.Sprintf(", and fell %d bytes behind", slices.Min(gaps)) })
		}
		return nil
	})
	return nil
}

func names(nodes []*node) string {
	var all []string
	for _, n := range nodes {
		all = append(all, n.name)
	}
	return strings.Join(all, " and ")
}

func (a *ActiveFault) failover(ctx context.Context, n *node, f Fault) error {
	master := a.d.masterOf(ctx, n)
	restore, err := a.cutReplication(ctx, master)
	if restore == nil {
		return err
	}
	due := time.Now().Add(f.Lag)
	if f.Lag > 0 && f.Lagging != nil {
		f.Lagging()
	}
	if err := sleep(ctx, time.Until(due)); err != nil {
		return err
	}
	done, err := a.d.takeElectionTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	if !a.hasReplica(master) {
		return nil
	}
	candidates := map[*node]admin.Info{}
	for _, replica := range upOnly(replicasOf(master)) {
		if err := a.d.topology.nominate(ctx, replica); err != nil {
			return err
		}
		candidates[replica], err = replica.info(ctx)
		if err != nil {
			return err
		}
	}
	death, err := a.bringDown(ctx, master, a.d.signals().kill)
	if err != nil {
		return err
	}
	if death == nil {
		a.missed("%s was already down", master.name)
		return nil
	}
	a.unseat(master, death)
	a.update(func(e *Effect) { e.ForFrom = death.at })
	// The other replicas must be able to follow the one that is elected.
	if err := restore(ctx); err != nil {
		return err
	}
	successor, err := a.d.awaitSuccessor(ctx, master)
	if successor == nil {
		a.missed("%s was killed, but no replica was elected within %v", master.name, electionTimeout)
		return err
	}
	a.update(func(e *Effect) {
		e.Took = true
		e.Evidence = fmt.Sprintf("%s was killed %d bytes ahead of %s, and the election took %v",
			master.name, behind(death.last, candidates[successor]), successor.name, time.Since(death.at).Round(time.Millisecond))
	})
	a.noteElection(ctx)
	return nil
}
