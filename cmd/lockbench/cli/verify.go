package cli

import (
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/reports"
)

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [--lock L]",
		Short: "Hold a lock against the contract and the faults, and print its card",
		Long: `Check that a lock does what every lock must, and show which faults it survives.
Several locks or settings give one table.

It exits 1 if a check of the contract fails, and 3 if one could not be carried
out. What the faults do to the lock never changes the exit status.`,
		Example: `  lockbench verify --lock redsync
  lockbench verify --lock lua --renew --fence
  lockbench verify --lock lua,redlock,redislock --fsync always
  lockbench verify --lock "exec:python3 adapter.py"`,
		Args: cobra.NoArgs,
	}
	settings := a.bindSettings(command, append([]string{
		"lock", "renew", "fence", "ack", "waiting", "transport", "node-timeout", "topology", "fsync", "out",
	}, hostSettings...)...)
	command.RunE = func(command *cobra.Command, _ []string) error {
		p, err := settings.apply(plan.Plan{})
		if err != nil {
			return badInput(err)
		}
		// As probes, the cases get the node timeouts that scripts need.
		p.Groups = []plan.Values{{"probe": {{Text: string(containers.Kill)}}}}
		cases, skipped, err := a.cases(command.Context(), p)
		if err != nil {
			return err
		}
		results := result.Results{Command: commandLine(p, "verify"), Skipped: skipped}
		var jobs []job
		for _, subject := range subjects(cases) {
			trials, skipped := subject.Card()
			results.Skipped = append(results.Skipped, skipped...)
			for _, trial := range trials {
				jobs = append(jobs, job{trial: trial, command: results.Command})
			}
		}
		return a.runSession(command.Context(), p, results, jobs, reports.Text)
	}
	return command
}

func subjects(cases plan.Matrix) []scenario.Subject {
	subjects, params := make([]scenario.Subject, len(cases)), make([]result.Params, len(cases))
	for i, c := range cases {
		trial := c.Trial(1)
		subjects[i], params[i] = scenario.Subject{Open: trial.Open, Params: trial.Params, Servers: c.Servers, Exec: c.IsExec()}, trial.Params
	}
	for i, name := range result.CardNames(params) {
		subjects[i].Params.Name = name
	}
	return subjects
}
