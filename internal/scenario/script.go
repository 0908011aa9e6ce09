// Package scenario has the scripts: trials in which a few clients and faults follow
// fixed steps, in place of a load. They are in one catalogue, from which the
// scenario command, the probe setting and the verify command each select.
//
// A script moves on when it has seen a condition, never after a guessed time, and
// its verdict comes from the checker, as under any load. Those that strike single
// commands are schedules, which the search's player plays.
package scenario

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// shortTTL is for leases that a script waits out, and longTTL for those that
	// must outlast everything that it does.
	shortTTL = time.Second
	longTTL  = time.Minute

	// roundTime is long enough for a healthy node to answer on a busy machine, and
	// ackTime for its replica to confirm a write too.
	roundTime = 150 * time.Millisecond
	ackTime   = 4 * roundTime

	// A script has three clients, each on its own instance, unless it asks for more.
	clients = 3
)

// script is an entry of the catalogue: its steps, and all that they need.
type script struct {
	// A script has either steps or a schedule.
	steps    func(*director) error
	schedule *search.Schedule
	ttl      time.Duration
	// faults are the kinds that the steps strike in the servers.
	faults []containers.FaultKind
	// configure, if set, adds what the steps need on some deployments only.
	configure func(*containers.Config)
	// nodeTimeout is RedLock's. 0 means roundTime, or ackTime with ack wait.
	nodeTimeout time.Duration
	// extraClients share the instances of the first three.
	extraClients int

	// unrehearsed means that the steps need to know nothing of the lock.
	unrehearsed bool
	// mustHold means that any overlap is the lock's fault. The other scripts make
	// holders overlap on purpose.
	mustHold bool
	// probing is set by Probe.
	probing probing
}

// Subject is the lock and the servers on which to play a script.
type Subject struct {
	// Open opens the lock. If it is nil, the lock is Builtin.
	Open lockimpl.Opener
	// Builtin gets its NodeTimeout from the script, if it is RedLock and has none or
	// DefaultTimeout is set.
	Builtin lockimpl.Config
	// DefaultTimeout means that the user has not chosen that timeout.
	DefaultTimeout bool
	// AddedDelay is how much longer that timeout must be, for the latency that was
	// added to Servers.
	AddedDelay time.Duration

	Servers containers.Config
	// Params label the lock and the servers.
	Params result.Params
}

// build makes the trial in which the subject plays a script of the catalogue. If
// the script does not apply to it, the error wraps lockimpl.ErrUnsupported, and the
// trial is good only for its labels.
func (s Subject) build(id id) (bench.Trial, error) {
	script, found := catalogue[id]
	if !found {
		return bench.Trial{}, fmt.Errorf("there is no script %q", id)
	}
	return s.trialOf(script)
}

func (s Subject) trialOf(script script) (bench.Trial, error) {
	s = s.readyFor(script)
	trial := bench.Trial{
		Open: s.Open, Deploy: script.servers(s.Servers).Start, Script: script.play,
		Params: s.Params, Expect: result.Any,
		Load: workloads.Load{
			Clients: clients + script.extraClients, Instances: clients, Keys: workloads.Keys{Count: 1}, TTL: script.ttl,
			Timeout: 15 * time.Second, Waiting: workloads.Poll, RetryDelay: retryPeriod,
		},
	}
	if script.mustHold {
		trial.Expect = result.Held
	}
	return trial, script.check(s)
}

// Describe returns Params as they are under a script with the usual node timeout.
func (s Subject) Describe() result.Params { return s.readyFor(script{}).Params }

// Search is the subject as a search takes it. A built-in lock has the node timeout
// that it has under a load.
func (s Subject) Search() search.Config {
	config := search.Config{Open: s.Open, Deploy: script{}.servers(s.Servers).Start, Params: s.Params}
	if s.Open == nil {
		config.Open = s.Builtin.Open
	}
	return config
}

// readyFor fills in Open for a built-in lock, with the script's node timeout.
func (s Subject) readyFor(script script) Subject {
	if s.Open != nil {
		return s
	}
	lock := s.Builtin
	if lock.Algorithm == lockimpl.RedLock && (lock.NodeTimeout == 0 || s.DefaultTimeout) {
		lock.NodeTimeout = script.nodeTimeoutWith(lock.Ack) + s.AddedDelay
	}
	s.Open, s.Params.NodeTimeout = lock.Open, bench.LockParams(lock).NodeTimeout
	return s
}

// check says why the script does not apply to a subject.
func (s script) check(subject Subject) error {
	if s.needsReplica() {
		return subject.Servers.Check(containers.Fault{Kind: containers.Failover, Node: 1})
	}
	return nil
}

func (s script) needsReplica() bool { return slices.Contains(s.faults, containers.Failover) }

// servers adds to a deployment what the script needs.
func (s script) servers(config containers.Config) containers.Config {
	config.Faults = s.faults
	// Unless the script wants an election, a slow machine must not cause one.
	config.SlowFailureDetection = !s.needsReplica()
	if s.configure != nil {
		s.configure(&config)
	}
	return config
}

func (s script) nodeTimeoutWith(ack lockimpl.Ack) time.Duration {
	switch {
	case s.nodeTimeout > 0:
		return s.nodeTimeout
	case ack == lockimpl.AckWait:
		return ackTime
	}
	return roundTime
}
