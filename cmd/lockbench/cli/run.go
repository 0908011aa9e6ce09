package cli

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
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
each design and fsync mode costs, what breaks it, and what a short and a long TTL cost.`,
		Example: `  lockbench run
  lockbench run --lock lua --keys own --fsync off,everysec,always --repeat 3
  lockbench run --lock del --keys 1 --ttl 20ms --hold "p50=5ms p99=40ms"
  lockbench run --lock redlock --fault "power-loss at=1s node=1" --duration 4s
  lockbench run --rate max --slo p99=5ms
  lockbench run --lock lua,atomic --keys 1 --stock 100 --rate "100 for 1s then 3000 for 1s"
  lockbench run plan.yaml --out results/nightly
  lockbench run --resume results/nightly`,
		Args: cobra.MaximumNArgs(1),
	}
	settings := a.bindSettings(command)
	dryRun := command.Flags().Bool("dry-run", false, "check the plan and print a command for each combination, but start nothing")
	resume := command.Flags().String("resume", "", "run the trials that a run which was cut off had left, in its folder")
	command.RunE = func(command *cobra.Command, args []string) error {
		p, isDefault, err := a.readPlan(settings, args)
		if err != nil {
			return badInput(err)
		}
		switch {
		case command.Flags().Changed("resume") && *dryRun:
			return badInput(errors.New("--dry-run cannot go with --resume"))
		case command.Flags().Changed("resume"):
			return a.resume(command.Context(), *resume, p, len(args) > 0 || settings.anyTyped())
		case *dryRun:
			return a.listCombinations(command.Context(), p)
		}
		config, err := a.prepareRun(command.Context(), p)
		if err != nil {
			return err
		}
		a.brief = isDefault
		config.Command = commandLine(p, append([]string{"run"}, args...)...)
		return a.runSuite(command.Context(), p, config)
	}
	return command
}

// prepareRun leaves out the Command.
func (a *app) prepareRun(ctx context.Context, p plan.Plan) (config suite.Config, err error) {
	p.Stores = a.stores
	if config.Matrix, config.Skipped, err = a.planner.Prepare(ctx, p); err != nil {
		return config, err
	}
	a.announceHoldFiles(config.Matrix)
	if config.Jobs, err = suite.MatrixJobs(config.Matrix, program()); err != nil {
		return config, err
	}
	a.announceShard(config.Jobs[0].Trial.Shard)
	return config, nil
}

func (a *app) announceHoldFiles(matrix plan.Matrix) {
	for _, account := range matrix.HoldFiles() {
		a.say("%s", account)
	}
}

// announceShard says what a shard will wait for, if the run is one.
func (a *app) announceShard(s bench.Shard) {
	if s.Count > 0 {
		a.say("shard %d of %d starts at %s, in %v. Its figures are its share alone: '%s merge' gives the whole",
			s.Index, s.Count, s.Start.Format(time.RFC3339), max(0, time.Until(s.Start)).Round(time.Second), program())
	}
}

func (a *app) listCombinations(ctx context.Context, p plan.Plan) error {
	p.Stores = a.stores
	matrix, skipped, err := a.planner.Check(ctx, p)
	if err != nil {
		return err
	}
	a.announceHoldFiles(matrix)
	var planned []result.Params
	for _, skip := range skipped {
		planned = append(planned, skip.Params)
	}
	for _, c := range matrix {
		planned = append(planned, c.Trial(1).Describe())
	}
	name := label.Namer(planned)
	for _, skip := range skipped {
		a.say("skipped %s: %s", name(skip.Params), skip.Reason)
	}
	for _, c := range matrix {
		if _, err := fmt.Fprintln(a.stdout, program(), "run", c.Flags(c.Repeat)); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) readPlan(s settings, args []string) (p plan.Plan, isDefault bool, err error) {
	if len(args) == 1 {
		if p, err = plan.ReadFile(args[0]); err != nil {
			return p, false, err
		}
	}
	p, err = s.apply(p)
	if err != nil || len(args) == 1 || a.ownLock || len(a.stores) > 0 || saysWhatToTest(p) {
		return p, false, err
	}
	// The default plan is nobody's file, so the environment overrides it too.
	defaults, err := plan.Parse("the default plan", defaultPlan)
	maps.Copy(p.Environment, p.Flags)
	defaults.Environment, defaults.Flags = plan.Values{}, p.Environment
	return defaults, true, err
}

func saysWhatToTest(p plan.Plan) bool {
	return slices.ContainsFunc(plan.Settings, func(setting plan.Setting) bool {
		given := p.Flags[setting.Name] != nil || p.Environment[setting.Name] != nil
		return given && !setting.KeepsDefaultPlan
	})
}
