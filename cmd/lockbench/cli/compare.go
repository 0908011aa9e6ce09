package cli

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/compare"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports"
)

var compareFormats = map[string]struct {
	file  string // in the folder of a paired run
	write func(io.Writer, *compare.Comparison) error
}{
	"text": {"comparison.txt", reports.CompareText}, "md": {"comparison.md", reports.CompareMarkdown},
	"junit": {"comparison.xml", reports.CompareJUnit}, "csv": {"comparison.csv", reports.CompareCSV},
}

func (a *app) compareCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "compare BASE NEW [PLAN]",
		Short: "Judge whether NEW is slower or less safe than BASE",
		Long: `Judge whether NEW is slower or less safe than BASE, which are stored results.

With --paired they are locks, or the paths of builds of lockbench or of your own
cli.Main program. They take short turns on the same servers, under the settings in
the flags and the plan, until the answer is clear or the budget ends. Use this on
a shared or noisy machine.

Exit status: 0 the same or improved; 1 regressed, a new violation or a newly missed
check; 3 inconclusive, a trial missing from NEW, or a different machine.`,
		Example: `  lockbench compare results/main results/branch --format md
  lockbench compare --paired ./old/lockbench ./bin/lockbench --budget 60s
  lockbench compare --paired redislock lua --keys own`,
		Args: cobra.RangeArgs(2, 3),
	}
	rules, flags := compare.DefaultRules(), command.Flags()
	names := slices.Sorted(maps.Keys(compareFormats))
	format := flags.String("format", "text", strings.Join(names, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	flags.Var(percentage{&rules.MinChange}, "min-change", "the smallest loss of speed that matters; four times as much for p99")
	flags.Var(percentage{&rules.Alpha}, "alpha", "the chance, at most, that any interval misses the truth")
	flags.StringSliceVar(&rules.Decide, "decide", nil, "latencies that must settle too: "+strings.Join(compare.Optional(), ", "))
	forStored := map[string]bool{"paired": true}
	flags.VisitAll(func(flag *pflag.Flag) { forStored[flag.Name] = true })
	isPaired := flags.Bool("paired", false, "run BASE and NEW in turns; the flags below go with it")
	paired := a.bindPaired(command)

	command.RunE = func(command *cobra.Command, args []string) error {
		name, err := plan.Choose("format", *format, names)
		for i := 0; i < len(rules.Decide) && err == nil; i++ {
			rules.Decide[i], err = plan.Choose("latency", rules.Decide[i], compare.Optional())
		}
		if err != nil {
			return badInput(err)
		}
		show := func(c *compare.Comparison) error { return compareFormats[name].write(a.stdout, c) }
		if *isPaired {
			return a.comparePaired(command.Context(), paired, args, rules, show)
		}
		if len(args) == 3 {
			return badInput(fmt.Errorf("the plan %s needs --paired; stored results are compared two at a time", args[2]))
		}
		flags.Visit(func(flag *pflag.Flag) {
			if !forStored[flag.Name] {
				err = fmt.Errorf("--%s needs --paired; stored results have their own settings", flag.Name)
			}
		})
		if err != nil {
			return badInput(err)
		}
		return compareStored(args[0], args[1], rules, show)
	}
	return command
}

func compareStored(basePath, newPath string, rules compare.Rules, show func(*compare.Comparison) error) error {
	var runs [2]*result.Results
	for side, path := range []string{basePath, newPath} {
		var err error
		if runs[side], err = result.Load(path); err != nil {
			return badInput(fmt.Errorf("%w (to compare two locks or two builds, add --paired)", err))
		}
	}
	c := compare.Stored(runs[compare.Base], runs[compare.New], rules)
	c.Base, c.New = secret.Hide(basePath), secret.Hide(newPath)
	if err := show(c); err != nil {
		return err
	}
	return exitFor(c.Verdict().Outcome())
}

// percentage is a flag for a fraction. The sign is required, since 0.05 and 5
// could each mean 5%.
type percentage struct{ fraction *float64 }

func (p percentage) Set(text string) error {
	number, signed := strings.CutSuffix(strings.TrimSpace(text), "%")
	value, err := strconv.ParseFloat(number, 64)
	inRange := value >= 0.01 && value <= 50
	if err != nil || !signed || !inRange {
		return fmt.Errorf("give a percentage from 0.01%% to 50%%, such as %s", p)
	}
	*p.fraction = value / 100
	return nil
}

func (p percentage) String() string { return wording.Digits(100**p.fraction) + "%" }
func (percentage) Type() string     { return "percent" }
