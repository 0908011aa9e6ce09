package cli

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/reports"
)

//go:embed default.yaml
var defaultPlan []byte

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run [PLAN]",
		Short: "Run every combination of the given settings",
		Long: `Run every combination of the settings in the flags and the YAML plan. Several
values (--fsync everysec,always) make an axis. A flag overrides the plan, and the
plan overrides the environment (LOCKBENCH_IMAGE, and so on).

With no plan, and no flag that says what to test, it runs the default plan: what
each fsync mode costs, which locks break, and what each choice survives.`,
		Example: `  lockbench run
  lockbench run --lock lua --keys own --fsync off,everysec,always --repeat 3
  lockbench run --lock del --keys 1 --ttl 20ms --hold "p50=5ms p99=40ms"
  lockbench run --lock redlock --fault "power-loss at=1s node=1" --duration 4s
  lockbench run --rate max --slo p99=5ms
  lockbench run plan.yaml --out results/nightly`,
		Args: cobra.MaximumNArgs(1),
	}
	settings := a.bindSettings(command)
	dryRun := command.Flags().Bool("dry-run", false, "check the plan and print a command for each combination, but start nothing")
	command.RunE = func(command *cobra.Command, args []string) error {
		p, err := a.readPlan(settings, args)
		if err != nil {
			return badInput(err)
		}
		if *dryRun {
			return a.listCases(command.Context(), p)
		}
		cases, skipped, err := a.cases(command.Context(), p)
		if err != nil {
			return err
		}
		results := result.Results{Command: commandLine(p, append([]string{"run"}, args...)...), Skipped: skipped}
		jobs := interleave(cases)
		if err := a.takeSlots(jobs); err != nil {
			return err
		}
		return a.runSession(command.Context(), p, results, jobs, reports.Text)
	}
	return command
}

func (a *app) listCases(ctx context.Context, p plan.Plan) error {
	cases, skipped, err := a.settle(ctx, p)
	if err != nil {
		return err
	}
	var planned []result.Params
	for _, skip := range skipped {
		planned = append(planned, skip.Params)
	}
	for _, c := range cases {
		planned = append(planned, c.Trial(1).Describe())
	}
	name := result.Namer(planned)
	for _, skip := range skipped {
		a.say("skipped %s: %s", name(skip.Params), skip.Reason)
	}
	for _, c := range cases {
		if _, err := fmt.Fprintln(a.stdout, program(), "run", c.Flags(c.Repeat)); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) readPlan(s settings, args []string) (plan.Plan, error) {
	if len(args) == 1 {
		p, err := plan.ReadFile(args[0])
		if err != nil {
			return p, err
		}
		return s.apply(p)
	}
	p, err := s.apply(plan.Plan{})
	if err != nil || a.ownLock || slices.ContainsFunc(plan.Settings, func(setting plan.Setting) bool {
		return !setting.KeepsDefaultPlan && (p.Flags[setting.Name] != nil || p.Environment[setting.Name] != nil)
	}) {
		return p, err
	}
	// The default plan is nobody's file, so the environment overrides it too.
	defaults, err := plan.Parse("the default plan", defaultPlan)
	maps.Copy(p.Environment, p.Flags)
	defaults.Environment, defaults.Flags = plan.Values{}, p.Environment
	return defaults, err
}

// interleave runs every case once before any runs again, so that a slow spell of
// the machine does not fall on one case alone.
func interleave(cases plan.Matrix) (jobs []job) {
	for repetition, before := 1, -1; len(jobs) > before; repetition++ {
		before = len(jobs)
		for _, c := range cases {
			if repetition <= c.Repeat {
				jobs = append(jobs, job{trial: c.Trial(repetition), command: program() + " run " + c.Flags(repetition), seek: c.SeekCapacity})
			}
		}
	}
	return jobs
}
