package scenario

import (
	"cmp"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// Scenario is one known failure of Redis locks, beside its cures.
type Scenario struct {
	Name, Summary string
	// variants show the failure first, and then the cures.
	variants []variant
}

// variant is a script with one lock on one deployment, and how it must come out.
type variant struct {
	name     string
	script   id
	lock     lockimpl.Config
	topology lockimpl.Topology // "" is the lock's default
	fsync    containers.Fsync  // "" is off
	commit   workloads.Commit  // "" is before the release

	expect result.Verdict
	claims []claim
	// timesOutage asks for how long locks were unavailable.
	timesOutage bool
}

// Trial is a variant that is ready to run.
type Trial struct {
	bench.Trial
	// Run runs it. For a schedule, bench.Run cannot.
	Run Runner
}

// Trials makes each variant ready to run.
func (s Scenario) Trials(runtime containers.Runtime) ([]Trial, error) {
	var trials []Trial
	for _, v := range s.variants {
		trial, err := v.subject(runtime).build(v.script)
		if err != nil {
			return nil, err
		}
		trial.Params.Scenario, trial.Params.Variant = s.Name, v.name
		trial.Load.Commit = v.commit
		trial.Expect, trial.Assess, trial.MeasureAvailability = v.expect, v.assess, v.timesOutage
		trials = append(trials, Trial{trial, catalogue[v.script].runner()})
	}
	return trials, nil
}

func (v variant) subject(runtime containers.Runtime) Subject {
	topology := cmp.Or(v.topology, v.lock.Algorithm.DefaultTopology())
	servers := containers.Config{Runtime: runtime, Topology: topology, Fsync: cmp.Or(v.fsync, containers.FsyncOff)}
	params := bench.LockParams(v.lock)
	params.Topology, params.Fsync = string(servers.Topology), string(servers.Fsync)
	return Subject{Builtin: v.lock, Servers: servers, Params: params}
}

func (v variant) assess(t *result.Trial) (checks []result.Check) {
	for _, claim := range v.claims {
		checks = append(checks, claim(t))
	}
	return checks
}
