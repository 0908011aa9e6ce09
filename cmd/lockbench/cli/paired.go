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

	"github.com/lockbench/lockbench/internal/compare"
	"github.com/lockbench/lockbench/internal/compare/worker"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports"
	"github.com/lockbench/lockbench/workloads"
)

// standingEvery is the time between lines of progress.
const standingEvery = 5 * time.Second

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
	pairing, err := a.readPairing(flags.settings, args)
	if err != nil {
		return badInput(err)
	}
	out, err := pairing.Plan.Out()
	if err != nil {
		return badInput(err)
	}
	if paired.Contests, paired.Skipped, err = a.planner.Contests(ctx, pairing); err != nil {
		return err
	}
	names := []string{suite.BaseFile}
	for _, format := range compareFormats {
		names = append(names, format.file)
	}
	folder, err := suite.ClaimFolder(out, withReport(names...)...)
	if err != nil {
		return err
	}
	run := suite.NewResults(commandLine(pairing.Plan, append(flags.words(rules), args...)...), version(), paired.Skipped)
	started := time.Now()
	said := started
	a.say("comparing %s, for at most %v", wording.Count(len(paired.Contests), "combination"), paired.Budget)
	paired.Progress = func(t compare.Trial) {
		if time.Since(said) > standingEvery {
			said = time.Now()
			a.say("%s", reports.Standing(t))
		}
	}
	c, rounds, err := paired.Run(ctx)
	if err == nil && len(rounds[compare.New]) == 0 {
		err = pairing.Refusal()
	}
	worthKeeping := err == nil || ctx.Err() != nil && len(c.Trials) > 0
	if !worthKeeping {
		folder.Abandon()
		return err
	}
	c.Base, c.New = pairing.Sides[compare.Base].Name, pairing.Sides[compare.New].Name
	if filepath.IsAbs(c.Base) && filepath.Dir(c.Base) == filepath.Dir(c.New) {
		c.Base, c.New = filepath.Base(c.Base), filepath.Base(c.New)
	}
	if err := errors.Join(show(c), folder.SaveRounds(run, rounds), saveComparison(folder, c)); err != nil {
		return err
	}
	fmt.Fprintf(a.stderr, "\nTook %v. The rounds, and the comparison in each format, are in %s\n", time.Since(started).Round(100*time.Millisecond), folder)
	return exitFor(c.Verdict().Outcome())
}

// words spell the command, up to its arguments and settings.
func (f pairedFlags) words(rules compare.Rules) []string {
	words := []string{"compare", "--paired", "--budget", *f.budget, "--slice", *f.slice,
		"--min-change", percentage{&rules.MinChange}.String(), "--alpha", percentage{&rules.Alpha}.String()}
	for _, name := range rules.Decide {
		words = append(words, "--decide", name)
	}
	return words
}

func saveComparison(folder suite.Folder, c *compare.Comparison) error {
	var errs []error
	for _, format := range compareFormats {
		var text bytes.Buffer
		errs = append(errs, format.write(&text, c), folder.Write(format.file, text.Bytes()))
	}
	return errors.Join(errs...)
}
