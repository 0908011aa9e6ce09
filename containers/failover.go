package containers

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// electionTimeout leaves room for several failed rounds.
const electionTimeout = 30 * time.Second

// cutReplication stops replication within n's shard until the outage is
// healed. It reports false, and does nothing, if one of the two is not up.
//
// Both nodes get a wrong password for their master, so the cut outlasts a
// change of roles.
func (o *Outage) cutReplication(ctx context.Context, n *node) (bool, error) {
	s := n.shard
	o.master = o.d.masterOf(ctx, n)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.nodes {
		if !n.up() {
			o.missed("%s was already down", n.name)
			return false, nil
		}
	}
	s.cuts.Add(1)
	o.undo = append(o.undo, func(ctx context.Context) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.cuts.Add(-1) > 0 {
			return nil
		}
		return s.setMasterAuth(ctx, o.d.target.Password)
	})
	if err := s.setMasterAuth(ctx, "replication is cut"); err != nil {
		return false, err
	}
	err := await(ctx, func(ctx context.Context) error {
		return onEach(upOnly(s.nodes), func(_ int, n *node) error { return unlink(ctx, n) })
	})
	o.update(func(e *Effect) { e.Struck = time.Now() })
	return err == nil, err
}

func (s *shard) setMasterAuth(ctx context.Context, password string) error {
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
	if err == nil && state.linked() {
		return errors.New("it still replicates")
	}
	return err
}

func (i info) linked() bool {
	return i["master_link_status"] == "up" || i.number("connected_slaves") > 0
}

// behind is how many bytes of the master's stream the replica lacks.
func behind(master, replica info) int64 {
	return int64(max(0, master.number("master_repl_offset")-replica.number("master_repl_offset")))
}

func (o *Outage) cutReplica(ctx context.Context, n *node) error {
	if cut, err := o.cutReplication(ctx, n); !cut {
		return err
	}
	master, replica := o.master, n.shard.other(o.master)
	o.update(func(e *Effect) {
		e.Took, e.Evidence = true, fmt.Sprintf("%s reported its link to %s down", replica.name, master.name)
	})
	o.undo = append(o.undo, func(ctx context.Context) error {
		if !master.up() || !replica.up() {
			return nil
		}
		// A node that does not answer only leaves the evidence as it was.
		ahead, _ := master.info(ctx)
		state, _ := replica.info(ctx)
		if state.linked() {
			o.missed("%s and %s replicated in spite of the cut", master.name, replica.name)
		} else if ahead.master() && state["role"] == "slave" {
			o.update(func(e *Effect) { e.Evidence += fmt.Sprintf(", and fell %d bytes behind", behind(ahead, state)) })
		}
		return nil
	})
	return nil
}

func (o *Outage) failover(ctx context.Context, n *node, f Fault) error {
	if cut, err := o.cutReplication(ctx, n); !cut {
		return err
	}
	master, replica := o.master, n.shard.other(o.master)
	if err := sleep(ctx, f.Lag); err != nil {
		return err
	}
	select {
	case o.d.election <- struct{}{}:
		defer func() { <-o.d.election }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !replica.up() {
		o.missed("%s went down before it could be elected", replica.name)
		return nil
	}
	if err := o.d.topology.nominate(ctx, replica); err != nil {
		return err
	}
	state, err := replica.info(ctx)
	if err != nil {
		return err
	}
	death, err := o.bringDown(ctx, master, o.d.signals().kill)
	if err != nil {
		return err
	}
	if death == nil {
		o.missed("%s was already down", master.name)
		return nil
	}
	election, cancel := context.WithTimeout(ctx, electionTimeout)
	defer cancel()
	if err := await(election, func(ctx context.Context) error { return o.d.topology.elected(ctx, replica) }); err != nil {
		if ctx.Err() != nil {
			return err
		}
		o.missed("%s was killed, but %s was not elected within %v", master.name, replica.name, electionTimeout)
		return nil
	}
	o.update(func(e *Effect) {
		e.Took, e.Loss = true, LossFailover
		e.Evidence = fmt.Sprintf("%s was killed %d bytes ahead of its replica, and the election took %v",
			master.name, behind(death.last, state), time.Since(death.at).Round(time.Millisecond))
	})
	return nil
}
