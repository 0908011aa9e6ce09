package cli

import (
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/reports"
	"github.com/lockbench/lockbench/reports/html"
)

var formats = map[string]func(io.Writer, *result.Results) error{
	"text": reports.Text, "md": reports.Markdown, "csv": reports.CSV, "junit": reports.JUnit,
	"benchfmt": reports.Benchfmt, "hlog": reports.Hlog,
	"html": func(w io.Writer, results *result.Results) error {
		page, err := html.Build(results)
		if err != nil {
			return err
		}
		return page.Write(w)
	},
}

func (a *app) reportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "report RESULTS",
		Short: "Write stored results in another format",
		Long:  "Write a results.json, or the one in a folder, to standard output.",
		Example: `  lockbench report results/nightly
  lockbench report results/nightly --format junit > junit.xml`,
		Args: cobra.ExactArgs(1),
	}
	names := slices.Sorted(maps.Keys(formats))
	format := command.Flags().String("format", "text", strings.Join(names, ", "))
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp))
	command.RunE = func(_ *cobra.Command, args []string) error {
		name, err := plan.Choose("format", *format, names)
		if err != nil {
			return badInput(err)
		}
		results, err := result.Load(args[0])
		if err != nil {
			return badInput(err)
		}
		return formats[name](a.stdout, results)
	}
	return command
}
