// Package scenario replays the known failures of Redis locks, each beside its
// cure. A script moves on when it has seen a condition, never after a guessed
// time, and its verdict comes from the checker, as under any load.
package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// shortTTL is for leases that a script waits out, and longTTL for those that
	// must outlast everything that it does.
	shortTTL = time.Second
	longTTL  = time.Minute

	// NodeTimeout is RedLock's in scripts: long enough for a healthy node on a
	// busy machine.
	NodeTimeout = 150 * time.Millisecond

	// A script has three clients, each on its own instance, unless it asks for more.
	clients = 3
)

// Play is a script with what it needs.
type Play struct {
	Script bench.Script
	TTL    time.Duration
	// Faults are the kinds that the script strikes in the servers.
	Faults []containers.FaultKind
	// crowd is how many more clients share the instances.
	crowd int
	// equip, if set, adds what the script needs on some deployments only.
	equip func(*containers.Config)
}

// Prepare sets a trial and its servers up for the play.
func (p Play) Prepare(trial *bench.Trial, servers *containers.Config) {
	trial.Script = p.Script
	trial.Load = workloads.Load{
		Clients: clients + p.crowd, Instances: clients, Keys: workloads.Keys{Count: 1}, TTL: p.TTL,
		Timeout: 15 * time.Second, Waiting: workloads.Poll, RetryDelay: retryPeriod,
	}
	servers.Faults, servers.SlowFailureDetection = p.Faults, !slices.Contains(p.Faults, containers.Failover)
	if p.equip != nil {
		p.equip(servers)
	}
}

// Scenario is one known failure.
type Scenario struct {
	Name, Summary string
	// Variants show the failure first, and then the cures.
	Variants []Variant
}

// Variant is a scenario's play with one lock on one deployment.
type Variant struct {
	Name     string
	Play     Play
	Lock     lockimpl.Config
	Topology lockimpl.Topology // "" is single, or independent for redlock
	Fsync    containers.Fsync  // "" is off

	Expect result.Verdict
	Claims []claim
	// timed asks for the time unavailable.
	timed bool
}

// claim is something that a variant must show besides its verdict.
type claim func(*result.Trial) result.Check

// Trial makes a variant ready to run.
func (s Scenario) Trial(v Variant, runtime containers.Runtime) bench.Trial {
	servers := containers.Config{Runtime: runtime, Topology: lockimpl.Single, Fsync: cmp.Or(v.Fsync, containers.FsyncOff)}
	if v.Lock.Algorithm == lockimpl.RedLock {
		servers.Topology = lockimpl.Independent
		v.Lock.NodeTimeout = cmp.Or(v.Lock.NodeTimeout, NodeTimeout)
	}
	servers.Topology = cmp.Or(v.Topology, servers.Topology)
	trial := bench.Trial{Open: v.Lock.Open, Expect: v.Expect, Params: bench.LockParams(v.Lock)}
	trial.Params.Scenario, trial.Params.Variant = s.Name, v.Name
	trial.Params.Topology, trial.Params.Fsync = string(servers.Topology), string(servers.Fsync)
	v.Play.Prepare(&trial, &servers)
	trial.Deploy = servers.Start
	trial.MeasureAvailability = v.timed
	trial.Assess = func(t *result.Trial) (checks []result.Check) {
		for _, claim := range v.Claims {
			checks = append(checks, claim(t))
		}
		return checks
	}
	return trial
}

func causedBy(cause result.Cause) claim {
	return func(t *result.Trial) result.Check {
		return result.Check{
			Claim: fmt.Sprintf("the cause is %s", cause), Met: t.Causes[cause] > 0 && t.Causes[result.Unexplained] == 0,
			Observed: fmt.Sprintf("%d of %d violations", t.Causes[cause], t.Violations),
		}
	}
}

func onlyCausedBy(cause result.Cause) claim {
	return func(t *result.Trial) result.Check {
		check := causedBy(cause)(t)
		check.Claim, check.Met = fmt.Sprintf("the only cause is %s", cause), check.Met && t.Causes[cause] == t.Violations
		return check
	}
}

func oversells(t *result.Trial) result.Check {
	return result.Check{Claim: "stock is oversold", Met: t.Oversold > 0, Observed: strconv.FormatInt(t.Oversold, 10) + " oversold"}
}

func fencesOff(t *result.Trial) result.Check {
	return result.Check{
		Claim: "the stale write is refused, and nothing is oversold", Met: t.Oversold == 0 && t.FencedOff > 0,
		Observed: fmt.Sprintf("%d refused, %d oversold", t.FencedOff, t.Oversold),
	}
}

func refusesUnconfirmed(t *result.Trial) result.Check {
	return result.Check{
		Claim: "a grant that the replica lacks is refused", Met: t.Attempts.NoQuorum >= refusals,
		Observed: fmt.Sprintf("%d refusals", t.Attempts.NoQuorum),
	}
}

func unavailableFor(d time.Duration) claim {
	return func(t *result.Trial) result.Check {
		return result.Check{
			Claim:    "the cost: with a second node out of reach, nothing can be locked until the restart",
			Met:      t.UnavailableMS > 0.8*result.MS(d),
			Observed: fmt.Sprintf("unavailable for %.0f ms", t.UnavailableMS),
		}
	}
}
