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

	mu      sync.Mutex
	strikes []*Strike
	checks  []result.Check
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
		for _, strike := range slices.Backward(s.strikes) {
			err = errors.Join(err, strike.Heal())
		}
		if err != nil {
			r.abort(err)
		}
	}, scriptTimeout)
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
	s.mu.Lock()
	defer s.mu.Unlock()
	s.strikes = append(s.strikes, strike)
	return strike, nil
}

// Strikes is one fault on several nodes.
type Strikes []*Strike

// StrikeEach is Strike on each of some nodes.
func (s *Stage) StrikeEach(fault containers.Fault, nodes []int) (strikes Strikes, err error) {
	for _, fault.Node = range nodes {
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
	took := s.Took()
	for _, strike := range s {
		e := strike.entry
		e.log.mu.Lock()
		if took && !e.record.TookEffect {
			e.record.TookEffect = true
			e.record.Evidence += " It took effect on another node."
		}
		e.log.mu.Unlock()
	}
	return err
}

func timedNow(r *run, fault containers.Fault) Fault {
	return Fault{Fault: fault, At: r.now().Round(time.Millisecond)}
}

// Await polls until a condition is met. what names it for the error.
func (s *Stage) Await(what string, met func() (bool, error)) error {
	for giveUp := time.Now().Add(choreTimeout); s.run.ctx.Err() == nil; time.Sleep(awaitPeriod) {
		if ok, err := met(); err != nil {
			return fmt.Errorf("waiting until %s: %w", what, err)
		} else if ok {
			return nil
		}
		if time.Now().After(giveUp) {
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

// Actor is a client under a script's direction. One goroutine uses it at a time.
type Actor struct {
	client  *client
	key     int
	holding bool
	resume  func() // set during a stall
	// checked means that the holder saw a good lease just before it stalled.
	checked bool
}

// Acquire waits for the lock, as under a load, for up to the load's timeout.
func (a *Actor) Acquire() error {
	c := a.client
	return a.ask(func(now time.Duration) error { return c.acquire(now, now+c.run.Load.Timeout) })
}

// Try calls the lock once, with ctx.
func (a *Actor) Try(ctx context.Context) error {
	return a.ask(func(now time.Duration) error { return a.client.attempt(ctx, now) })
}

func (a *Actor) ask(acquire func(now time.Duration) error) error {
	c := a.client
	if a.holding {
		return fmt.Errorf("client %d already holds the lock", c.index+1)
	}
	now := c.run.now()
	c.request(a.key, now, now, -1)
	if err := acquire(now); err != nil {
		c.giveUp()
		return err
	}
	a.holding, a.checked = true, false
	return nil
}

// SetTTL replaces the load's TTL for the client's later requests. Call it
// between holds.
func (a *Actor) SetTTL(ttl time.Duration) { a.client.ttl = ttl }

// Holding reports whether the client believes that it has the lock.
func (a *Actor) Holding() bool { return a.holding }

// LeaseEnd is when the current hold's lease ends, as far as is known.
func (a *Actor) LeaseEnd() time.Time {
	c := a.client
	return c.run.epoch.Add(c.End(c.sample.started, c.sample.at))
}

// Lost is closed when the lock tells the holder that its lease is lost. It is
// nil for a lock that never does.
func (a *Actor) Lost() <-chan struct{} { return a.client.lost }

// Release makes the holder's sale and releases the lock, if it is held.
func (a *Actor) Release() error { return a.release(a.client.lease) }

// ReleaseWith is Release with the lock's release given ctx.
func (a *Actor) ReleaseWith(ctx context.Context) error {
	lease := a.client.lease
	return a.release(lockimpl.ReleaseFunc(func(context.Context) error { return lease.Release(ctx) }))
}

func (a *Actor) release(lease lockimpl.Lease) error {
	if !a.holding {
		return nil
	}
	a.thaw()
	a.holding = false
	_, err := a.client.release(a.checked || a.client.stillHolds(), lease)
	return err
}

// Stall freezes the holder, just after it has checked its lease, and whatever
// works for it, until Release.
func (a *Actor) Stall() {
	c := a.client
	a.checked = c.stillHolds()
	a.resume = c.run.stall(c, timedNow(c.run, containers.Fault{Kind: containers.Stall}))
}

// thaw ends a stall.
func (a *Actor) thaw() {
	if a.resume != nil {
		a.resume()
	}
}

// Crash ends the hold without a release.
func (a *Actor) Crash() {
	c := a.client
	a.holding = false
	c.run.crash(c, timedNow(c.run, containers.Fault{Kind: containers.Crash}))
}

func (a *Actor) leave() {
	_ = a.Release() // a failure is counted
	a.client.journal.close()
}
