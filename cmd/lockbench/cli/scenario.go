package cli

import (
	"errors"
	"fmt"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/reports"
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
		if *all == (len(args) > 0) {
			return badInput(errors.New("name some scenarios, or give --all; --list shows them"))
		}
		chosen, words := scenarios, []string{"scenario", "--all"}
		if !*all {
			chosen, words = nil, words[:1]
		}
		for _, arg := range args {
			name, err := plan.Choose("scenario", arg, names)
			if err != nil {
				return badInput(err)
			}
			if !slices.Contains(words, name) {
				chosen, words = append(chosen, scenarios[slices.Index(names, name)]), append(words, name)
			}
		}
		p, err := settings.apply(plan.Plan{})
		if err != nil {
			return badInput(err)
		}
		hosts, skipped, err := a.cases(command.Context(), p)
		if err != nil {
			return err
		}
		results := result.Results{Command: commandLine(p, words...), Skipped: skipped}
		return a.runSession(command.Context(), p, results, scenarioJobs(p, chosen, hosts), reports.Text)
	}
	return command
}

// scenarioJobs takes only the runtime and the repetitions from each of hosts.
func scenarioJobs(p plan.Plan, scenarios []scenario.Scenario, hosts plan.Matrix) (jobs []job) {
	for _, host := range hosts {
		for repetition := 1; repetition <= host.Repeat; repetition++ {
			for _, s := range scenarios {
				for _, variant := range s.Variants {
					trial := s.Trial(variant, host.Servers.Runtime)
					trial.Repetition = repetition
					trial.Params.Runtime, trial.Params.Image, trial.Params.Server = host.Host.Runtime, host.Host.Image, host.Host.Server
					jobs = append(jobs, job{trial: trial, command: commandLine(p, "scenario", s.Name)})
				}
			}
		}
	}
	return jobs
}
