package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const (
	scriptTimeout = 3 * time.Minute
	awaitPeriod   = 2 * time.Millisecond
)

// Script directs clients and faults step by step. An error means that it could
// not set up what it meant to test, and makes the trial inconclusive. Afterwards
// the stage heals and releases whatever the script has not.
type Script func(ctx context.Context, stage *Stage) error

// Stage is what a script works with. Its methods are safe for concurrent use.
type Stage struct {
	Servers *containers.Deployment
	Load    workloads.Load

	run    *run
	actors []*Actor

	mu     sync.Mutex
	checks []result.Check
}

func (r *run) playScript(out *result.Trial) {
	s := &Stage{Servers: r.servers, Load: r.Load, run: r}
	for _, c := range r.clients {
		s.actors = append(s.actors, &Actor{client: c})
	}
	r.supervise(func() {
		err := r.Script(r.ctx, s)
		for _, actor := range s.actors {
			actor.leave()
		}
		if err := errors.Join(err, r.faults.healAll()); err != nil {
			r.abort(err)
		}
	}, scriptTimeout)
	if err := r.faults.healAll(); err != nil { // for a script that is stuck
		r.abort(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	out.Checks = slices.Clone(s.checks)
}

// Client returns a client, counted from 1. All of them want the same key.
func (s *Stage) Client(n int) *Actor { return s.actors[n-1] }

// Key is the name that the clients give their lock. A lock may add to it.
func (s *Stage) Key() string { return s.run.keys.names[0] }

// KeysOn returns the names under which a node, counted from 1, has the lock.
func (s *Stage) KeysOn(node int) ([]string, error) {
	keys, err := s.Servers.Node(node).Keys(s.run.ctx, s.run.keys.checkedPattern()).Result()
	return slices.DeleteFunc(keys, func(key string) bool { return !lockimpl.IsLockKey(key) }), err
}

// Strike brings a fault into force in the servers, until it is healed.
func (s *Stage) Strike(fault containers.Fault) (*Strike, error) {
	strike, err := s.run.strike(timedNow(s.run, fault))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", fault.Kind, err)
	}
	return strike, nil
}

// Strikes is one fault on several nodes.
type Strikes []*Strike

// StrikeEach is Strike on each of some nodes.
func (s *Stage) StrikeEach(fault containers.Fault, nodes []int) (strikes Strikes, err error) {
	for _, node := range nodes {
		fault.Node = node
		strike, err := s.Strike(fault)
		if err != nil {
			return nil, err
		}
		strikes = append(strikes, strike)
	}
	return strikes, nil
}

// Took reports whether the fault has taken effect on any of its nodes. That is
// enough, since a lock that asks them in turn gets no further than the first.
func (s Strikes) Took() bool {
	return slices.ContainsFunc(s, func(strike *Strike) bool { return strike.Effect().Took })
}

// Heal undoes the fault on every node.
func (s Strikes) Heal() (err error) {
	for _, strike := range s {
		err = errors.Join(err, strike.Heal())
	}
	if s.Took() {
		for _, strike := range s {
			strike.entry.tookElsewhere()
		}
	}
	return err
}

func timedNow(r *run, fault containers.Fault) Fault {
	return Fault{Fault: fault, At: r.now().Round(time.Millisecond)}
}

// Await polls until a condition is met. what names it for the error.
func (s *Stage) Await(what string, met func() (bool, error)) error {
	for giveUp := time.Now().Add(choreTimeout); s.run.ctx.Err() == nil; time.Sleep(awaitPeriod) {
		ok, err := met()
		switch {
		case err != nil:
			return fmt.Errorf("waiting until %s: %w", what, err)
		case ok:
			return nil
		case time.Now().After(giveUp):
			return fmt.Errorf("gave up waiting until %s", what)
		}
	}
	return s.run.ctx.Err()
}

// Check records whether a claim besides the verdict is met, and what was seen.
func (s *Stage) Check(claim string, met bool, observed string) {
	s.AddCheck(result.Check{Claim: claim, Met: met, Observed: observed})
}

// AddCheck records a check as it is given.
func (s *Stage) AddCheck(check result.Check) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checks = append(s.checks, check)
}
