package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/compare"
	"github.com/lockbench/lockbench/internal/compare/worker"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/reports"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// baseName is the base's rounds, beside the new side's results.json.
	baseName = "base.json"
	// standingEvery is the time between lines of progress.
	standingEvery = 5 * time.Second
)

type pairedFlags struct {
	budget, slice *string
	settings      settings
}

func (a *app) bindPaired(command *cobra.Command) pairedFlags {
	return pairedFlags{
		budget:   command.Flags().String("budget", "60s", "the most time to take, for all combinations together"),
		slice:    command.Flags().String("slice", "0", "the length of one turn; 0 fits it to the load, from 20ms up"),
		settings: a.bindSettings(command),
	}
}

func (f pairedFlags) times() (budget, slice time.Duration, err error) {
	if budget, err = workloads.ParseDuration(*f.budget); err != nil {
		return 0, 0, fmt.Errorf("--budget: %w", err)
	}
	if slice, err = workloads.ParseDuration(*f.slice); err != nil {
		return 0, 0, fmt.Errorf("--slice: %w", err)
	}
	if budget <= 4*slice {
		return 0, 0, errors.New("--budget leaves no time for a round of four slices; give one such as 60s")
	}
	return budget, slice, nil
}

// workerCommand is the other end of a paired comparison.
func (a *app) workerCommand() *cobra.Command {
	return &cobra.Command{
		Use: worker.Argument, Hidden: true, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return worker.Serve(command.Context(), os.Stdin, a.stdout, a.locks)
		},
	}
}

func (a *app) comparePaired(ctx context.Context, flags pairedFlags, args []string, rules compare.Rules, show func(*compare.Comparison) error) error {
	paired := compare.Paired{Rules: rules}
	var err error
	if paired.Budget, paired.Slice, err = flags.times(); err != nil {
		return badInput(err)
	}
	d, err := a.readDuel(flags.settings, args)
	if err != nil {
		return badInput(err)
	}
	out, err := d.plan.Out()
	if err != nil {
		return badInput(err)
	}
	if paired.Contests, paired.Skipped, err = a.contests(ctx, d); err != nil {
		return err
	}
	names := []string{baseName}
	for _, format := range compareFormats {
		names = append(names, format.file)
	}
	f, err := claimFolder(out, names...)
	if err != nil {
		return err
	}
	started := time.Now()
	said := started
	a.say("comparing %s, for at most %v", result.Count(len(paired.Contests), "combination"), paired.Budget)
	paired.Progress = func(t compare.Trial) {
		if time.Since(said) > standingEvery {
			said = time.Now()
			a.say("%s", reports.Standing(t))
		}
	}
	c, rounds, err := paired.Run(ctx)
	if err == nil && d.refusal != nil && len(rounds[compare.New]) == 0 {
		err = badInput(d.refusal)
	}
	if err != nil && (ctx.Err() == nil || len(c.Trials) == 0) {
		f.abandon()
		return err
	}
	c.Base, c.New = d.sides[compare.Base].name, d.sides[compare.New].name
	if filepath.IsAbs(c.Base) && filepath.Dir(c.Base) == filepath.Dir(c.New) {
		c.Base, c.New = filepath.Base(c.Base), filepath.Base(c.New)
	}
	words := []string{"compare", "--paired", "--budget", *flags.budget, "--slice", *flags.slice,
		"--min-change", percentage{&rules.MinChange}.String(), "--alpha", percentage{&rules.Alpha}.String()}
	for _, name := range rules.Decide {
		words = append(words, "--decide", name)
	}
	run := result.Results{
		Format: result.Format, Started: started.Truncate(time.Second), Environment: environment(),
		Command: commandLine(d.plan, append(words, args...)...), Skipped: append([]result.Skip{}, paired.Skipped...),
	}
	if err := errors.Join(show(c), f.savePaired(c, run, rounds)); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "\nTook %v. The rounds, and the comparison in each format, are in %s\n", time.Since(started).Round(100*time.Millisecond), f)
	return exitFor(c.Verdict().Outcome())
}

// savePaired stores each side's rounds as the repetitions of a run.
func (f folder) savePaired(c *compare.Comparison, run result.Results, rounds [2][]result.Trial) error {
	var errs []error
	for side, name := range []string{baseName, result.FileName} {
		run.Planned, run.Trials = len(rounds[side]), append([]result.Trial{}, rounds[side]...)
		for i := range run.Trials {
			t := &run.Trials[i]
			if t.Params.Redis == "" { // to a worker, all servers are existing ones
				t.Deployment.Runtime, t.Deployment.Network = t.Params.Runtime, ""
			}
			t.Command, run.Environment.Runtime = run.Command, t.Deployment.Runtime
		}
		errs = append(errs, run.Save(f.path(name)))
	}
	for _, format := range compareFormats {
		var text bytes.Buffer
		errs = append(errs, format.write(&text, c), f.write(format.file, text.Bytes()))
	}
	return errors.Join(errs...)
}

// unpaired says why a case cannot be run in slices, or is empty.
func unpaired(c *plan.Combination) string {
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
