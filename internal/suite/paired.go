package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/compare"
	"github.com/lockbench/lockbench/internal/compare/worker"
	"github.com/lockbench/lockbench/internal/plan"
)

// BaseFile has the base side's rounds, beside the new side's results.json.
const BaseFile = "base.json"

// Side is one side of a paired comparison: a build, or a lock of this build.
type Side struct {
	// Name is for people, and Program is the path of the worker to start.
	Name, Program string
	Lock          []plan.Value // nil for a build, which takes the plan's lock
}

// Pairing is the two sides of a paired comparison, and their settings.
type Pairing struct {
	Sides [2]Side
	Plan  plan.Plan

	refusal error
}

// BetweenLocks reports whether both sides are locks.
func (p *Pairing) BetweenLocks() bool {
	return p.Sides[compare.Base].Lock != nil && p.Sides[compare.New].Lock != nil
}

// Refusal is the InputError of the first side that would not take its settings, or nil.
func (p *Pairing) Refusal() error { return inputError(p.refusal) }

// Contests has one for each combination that can be run in turns, and the reasons
// for the others. Between two locks, the new one chooses the default topology.
func (p *Planner) Contests(ctx context.Context, pairing *Pairing) ([]compare.Contest, []result.Skip, error) {
	settings := pairing.Plan
	if pairing.BetweenLocks() {
		settings.Flags = maps.Clone(settings.Flags)
		settings.Flags["lock"] = pairing.Sides[compare.New].Lock
	}
	matrix, skipped, err := p.Prepare(ctx, settings)
	if err != nil {
		return nil, nil, err
	}
	var contests []compare.Contest
	for _, c := range matrix {
		if setting := saleSetting(c.Trial(1).Describe()); setting != "" {
			return nil, nil, inputError(fmt.Errorf("%s needs a whole trial, and a paired comparison has only short turns; drop it, or run each side and compare the stored results", setting))
		}
		if why := whyUnpaired(c); why != "" {
			skipped = append(skipped, result.Skip{Params: c.Trial(1).Describe(), Reason: why})
			continue
		}
		given := func(setting string) bool { return c.Values()[setting] != nil }
		if len(contests) == 0 && slices.ContainsFunc([]string{"duration", "warmup", "repeat"}, given) {
			p.Notify("a paired comparison has no use for duration, warmup and repeat; --slice and --budget take their place")
		}
		contests = append(contests, pairing.contest(c))
	}
	if len(contests) == 0 {
		return nil, nil, nothingToRun(skipped)
	}
	return contests, skipped, nil
}

// saleSetting names the setting of a sale that cannot be run in slices, or is empty.
// To skip such a combination would pass a build that oversells.
func saleSetting(p result.Params) string {
	switch {
	case p.Store != "":
		return "a store other than memory"
	case p.Stock > 0:
		return "a finite stock"
	case p.Stages != "":
		return "a rate with stages"
	}
	return ""
}

// whyUnpaired says why a combination cannot be run in slices, or is empty.
func whyUnpaired(c *plan.Combination) string {
	switch trial := c.Trial(1); {
	case trial.Script != nil || len(trial.Faults) > 0:
		return "a fault or a probe needs servers of its own; compare stored results"
	case c.SeekCapacity:
		return "a search for capacity is not one load; give a rate, or compare stored results"
	case trial.Expect != "" && trial.Expect != result.Held:
		return "any violation fails a paired comparison, so it cannot expect one; compare stored results"
	case trial.Shard.Count > 0:
		return "a shard is part of a run on several machines; compare the merged results"
	}
	return ""
}

func (p *Pairing) contest(c *plan.Combination) compare.Contest {
	trial := c.Trial(1)
	open := func(ctx context.Context) (compare.StartWorker, func() error, error) {
		servers, err := trial.Deploy(ctx)
		if err != nil {
			return nil, nil, fmt.Errorf("deploy: %w", err)
		}
		return func(ctx context.Context, side int) (compare.Worker, error) {
			return p.startWorker(ctx, p.Sides[side], c, servers)
		}, servers.Close, nil
	}
	return compare.Contest{Params: trial.Describe(), Assess: trial.Assess, Open: open}
}

func (p *Pairing) startWorker(ctx context.Context, s Side, c *plan.Combination, servers *containers.Deployment) (compare.Worker, error) {
	target, err := servers.Target(1)
	if err != nil {
		return nil, err
	}
	setup := worker.Setup{Values: c.Values(), Servers: worker.ServersOf(target)}
	if c.IsExisting() {
		setup.Servers = worker.Servers{Topology: target.Topology, Password: target.Password, SentinelPassword: c.Existing.SentinelPassword}
	} else {
		setup.Values["runtime"] = []plan.Value{{Text: c.Host.Runtime}}
	}
	if s.Lock != nil {
		setup.Values["lock"] = s.Lock
	}
	process, err := worker.Start(ctx, s.Program, setup)
	if err != nil {
		err = fmt.Errorf("%s: %w", s.Name, err)
		if errors.Is(err, worker.ErrRefused) {
			p.refusal = cmp.Or(p.refusal, err)
		}
		return nil, err
	}
	return process, nil
}

// SaveRounds stores each side's rounds as the repetitions of a run.
func (f Folder) SaveRounds(run result.Results, rounds [2][]result.Trial) error {
	var errs []error
	for side, name := range []string{compare.Base: BaseFile, compare.New: result.FileName} {
		run := run
		if side == compare.Base { // It may be any other checkout.
			run.Environment.Commit, run.Environment.Dirty = "", false
		}
		run.Planned = len(rounds[side])
		run.Trials = append([]result.Trial{}, rounds[side]...)
		for i := range run.Trials {
			t := &run.Trials[i]
			if t.Params.Redis == "" { // to a worker, all servers are existing ones
				t.Deployment.Runtime, t.Deployment.Network = t.Params.Runtime, ""
			}
			t.Command = run.Command
			run.Environment.Runtime = t.Deployment.Runtime
		}
		errs = append(errs, run.Save(f.Path(name)))
	}
	return errors.Join(errs...)
}
