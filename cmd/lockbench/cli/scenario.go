package cli

import (
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/internal/suite"
)

func (a *app) scenarioCommand() *cobra.Command {
	scenarios := scenario.All()
	var names []string
	for _, s := range scenarios {
		names = append(names, s.Name)
	}
	command := &cobra.Command{
		Use:   "scenario NAME... | --all | --list",
		Short: "Replay a known lock failure beside its cure",
		Long:  "Replay known lock failures, each beside its cure. It exits 0 if every failure\nand every cure came out as expected.",
		Example: `  lockbench scenario --list
  lockbench scenario failover power-loss
  lockbench scenario --all --runtime process`,
		ValidArgs: names, Args: cobra.ArbitraryArgs,
	}
	all := command.Flags().Bool("all", false, "run every scenario")
	list := command.Flags().Bool("list", false, "list the scenarios")
	settings := a.bindSettings(command, append([]string{"repeat", "out"}, hostSettings...)...)
	command.RunE = func(command *cobra.Command, args []string) error {
		if *list {
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for _, s := range scenarios {
				fmt.Fprintf(table, "%s\t%s\n", s.Name, s.Summary)
			}
			return table.Flush()
		}
		named := len(args) > 0
		if *all && named || !*all && !named {
			return badInput(errors.New("name some scenarios, or give --all; --list shows them"))
		}
		var chosen []scenario.Scenario
		words := []string{"scenario"}
		if *all {
			chosen = scenarios
			words = append(words, "--all")
		}
		for _, arg := range args {
			name, err := plan.Choose("scenario", arg, names)
			if err != nil {
				return badInput(err)
			}
			if !slices.Contains(words, name) {
				chosen = append(chosen, scenarios[slices.Index(names, name)])
				words = append(words, name)
			}
		}
		p, err := settings.apply(plan.Plan{})
		if err != nil {
			return badInput(err)
		}
		hosts, skipped, err := a.planner.Prepare(command.Context(), p)
		if err != nil {
			return err
		}
		jobs, err := suite.ScenarioJobs(chosen, hosts, func(name string) string { return commandLine(p, "scenario", name) })
		if err != nil {
			return err
		}
		return a.runSuite(command.Context(), p, suite.Config{Command: commandLine(p, words...), Jobs: jobs, Skipped: skipped})
	}
	return command
}
