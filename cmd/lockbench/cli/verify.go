package cli

import (
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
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
		matrix, skipped, err := a.planner.Prepare(command.Context(), p)
		if err != nil {
			return err
		}
		line := commandLine(p, "verify")
		jobs, rowsSkipped := suite.CardJobs(matrix, line)
		return a.runSuite(command.Context(), p, suite.Config{Command: line, Jobs: jobs, Skipped: append(skipped, rowsSkipped...)})
	}
	return command
}
