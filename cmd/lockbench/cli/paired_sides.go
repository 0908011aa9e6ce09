package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/compare"
	"github.com/lockbench/lockbench/internal/compare/worker"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
)

// side is a build, or a lock of this build.
type side struct {
	name, program string
	lock          []plan.Value // nil for a build, which takes the plan's lock
}

// duel is the two sides of a paired comparison, and their settings.
type duel struct {
	sides [2]side
	plan  plan.Plan
	// refusal is why a side could not take part, if one could not.
	refusal error
}

func (a *app) readDuel(s settings, args []string) (*duel, error) {
	d := &duel{}
	var err error
	if len(args) == 3 {
		if d.plan, err = plan.ReadFile(args[2]); err != nil {
			return nil, err
		}
	}
	if d.plan, err = s.apply(d.plan); err != nil {
		return nil, err
	}
	for i, place := range []string{"BASE", "NEW"} {
		if d.sides[i], err = a.readSide(args[i], place); err != nil {
			return nil, err
		}
	}
	if d.plan.Flags["lock"] != nil && d.sides[compare.Base].lock != nil && d.sides[compare.New].lock != nil {
		return nil, errors.New("--lock is for builds; here BASE and NEW are the locks")
	}
	return d, nil
}

// readSide takes what has a slash for a path, as a shell does.
func (a *app) readSide(text, place string) (s side, err error) {
	s.name = secret.Hide(text)
	if first, _, _ := strings.Cut(text, "/"); first != text && !strings.Contains(first, ":") {
		if s.program, err = exec.LookPath(text); err != nil {
			return s, fmt.Errorf("%s is no program (%w); stored results are compared without --paired", place, err)
		}
		return s, nil
	}
	values := plan.Values{}
	if err := values.Add("lock", text, place); err != nil {
		return s, err
	}
	if s.lock = values["lock"]; len(s.lock) > 1 {
		return s, fmt.Errorf("%s names %d locks; give one", place, len(s.lock))
	}
	if _, err := (plan.Plan{Flags: values}).Expand(a.locks); err != nil {
		return s, fmt.Errorf("%w; a build is given as a path, such as ./old", err)
	}
	s.program, err = os.Executable()
	return s, err
}

// contests settles the plan. Between two locks, the new one chooses the default
// topology.
func (a *app) contests(ctx context.Context, d *duel) (contests []compare.Contest, skipped []result.Skip, err error) {
	p := d.plan
	p.Flags = maps.Clone(p.Flags)
	if base, next := d.sides[compare.Base].lock, d.sides[compare.New].lock; base != nil && next != nil {
		p.Flags["lock"] = next
	}
	cases, skipped, err := a.cases(ctx, p)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range cases {
		trial := c.Trial(1)
		if why := unpaired(c); why != "" {
			skipped = append(skipped, result.Skip{Params: trial.Describe(), Reason: why})
			continue
		}
		if slices.ContainsFunc([]string{"duration", "warmup", "repeat"}, func(name string) bool { return c.Values()[name] != nil }) && contests == nil {
			a.say("a paired comparison has no use for duration, warmup and repeat; --slice and --budget take their place")
		}
		open := func(ctx context.Context) (compare.StartWorker, func() error, error) {
			servers, err := trial.Deploy(ctx)
			if err != nil {
				return nil, nil, fmt.Errorf("deploy: %w", err)
			}
			return func(ctx context.Context, side int) (compare.Worker, error) {
				return d.startWorker(ctx, d.sides[side], c, servers)
			}, servers.Close, nil
		}
		contests = append(contests, compare.Contest{Params: trial.Describe(), Assess: trial.Assess, Open: open})
	}
	if len(contests) == 0 {
		return nil, nil, badInput(fmt.Errorf("%w: %s", plan.ErrNothingToRun, skipped[len(skipped)-1].Reason))
	}
	return contests, skipped, nil
}

func (d *duel) startWorker(ctx context.Context, s side, c *plan.Combination, servers *containers.Deployment) (compare.Worker, error) {
	target, err := servers.Target(1)
	if err != nil {
		return nil, err
	}
	setup := worker.Setup{Values: c.Values(), Servers: worker.ServersOf(target)}
	if c.IsExisting() {
		setup.Servers = worker.Servers{Topology: target.Topology, Password: target.Password}
	} else {
		setup.Values["runtime"] = []plan.Value{{Text: c.Host.Runtime}}
	}
	if s.lock != nil {
		setup.Values["lock"] = s.lock
	}
	process, err := worker.Start(ctx, s.program, setup)
	if err != nil {
		if err = fmt.Errorf("%s: %w", s.name, err); errors.Is(err, worker.ErrRefused) {
			d.refusal = cmp.Or(d.refusal, err)
		}
		return nil, err
	}
	return process, nil
}
