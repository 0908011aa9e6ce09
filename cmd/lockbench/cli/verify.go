package cli

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/workloads"
)

// subjectSettings choose the lock that is verified, and its servers.
var subjectSettings = []string{"lock", "renew", "fence", "ack", "waiting", "transport", "node-timeout", "topology", "fsync"}

func (a *app) verifyCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "verify [--lock L]",
		Short: "Search a lock for bugs, strike it with faults, and print its card",
		Long: `Search a lock for bugs, by playing thousands of schedules of calls and faults, and
show which faults of the servers it survives. Each bug is saved as a schedule that
replay plays. Several locks or settings give one table.

It exits 1 if a row has FAIL, and 3 if a check could not be carried out. A fault
fails a lock only if the lock itself is to blame for a violation.`,
		Example: `  lockbench verify --lock redsync
  lockbench verify --lock lua --renew --fence --budget 10m
  lockbench verify --lock lua,redlock,redislock --fsync always
  lockbench verify --lock "exec:python3 adapter.py" --allow orphan`,
		Args: cobra.NoArgs,
	}
	settings := a.bindSettings(command, slices.Concat(subjectSettings, []string{"out"}, hostSettings)...)
	flags := bindVerifyFlags(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		config, words, err := flags.read()
		if err != nil {
			return badInput(err)
		}
		p, err := settings.apply(plan.Plan{})
		if err != nil {
			return badInput(err)
		}
		matrix, skipped, err := a.planner.PrepareLocks(command.Context(), p)
		if err != nil {
			return err
		}
		config.Command = commandLine(p, words...)
		jobs, rowsSkipped := suite.CardJobs(matrix, config)
		return a.runSuite(command.Context(), p, suite.Config{
			Command: config.Command, Jobs: jobs, Skipped: append(skipped, rowsSkipped...), Files: []string{suite.SchedulesName},
		})
	}
	return command
}

// verifyFlags are those of verify that are no setting of a plan.
type verifyFlags struct {
	budget, seed string
	allow        *allowFlag
}

func bindVerifyFlags(command *cobra.Command) *verifyFlags {
	rows := lists.Map(slices.Concat(cardrow.Contract, cardrow.Faults), func(row cardrow.Row) string { return row.ID })
	f := &verifyFlags{allow: bindAllow(command, "a property such as orphan, or a row such as excludes", rows...)}
	command.Flags().StringVar(&f.budget, "budget", "", fmt.Sprintf("how long to search each lock (default %v)", search.DefaultBudget))
	command.Flags().StringVar(&f.seed, "seed", "", "chooses the schedules (default: new ones each time)")
	return f
}

// read also returns the words that repeat the command with these flags.
func (f *verifyFlags) read() (config suite.CardConfig, words []string, err error) {
	words = []string{"verify"}
	if f.budget != "" {
		if config.Budget, err = workloads.ParseDuration(f.budget); err != nil {
			return config, nil, fmt.Errorf("--budget: %w", err)
		}
		if config.Budget == 0 {
			return config, nil, fmt.Errorf("--budget must be above 0, as in %v", search.DefaultBudget)
		}
		words = append(words, "--budget", config.Budget.String())
	}
	if config.Allow, words, err = f.allow.read(words); err != nil {
		return config, nil, err
	}
	// The card states the seed, so that a search can be begun again.
	config.Seed = 1 + rand.Int64N(1<<31)
	if f.seed != "" {
		if config.Seed, err = strconv.ParseInt(f.seed, 10, 64); err != nil || config.Seed < 1 {
			return config, nil, fmt.Errorf("--seed: %.60q is not a whole number above 0", f.seed)
		}
		words = append(words, "--seed", f.seed)
	}
	return config, words, nil
}

func (p progress) Searching(so search.Progress) {
	found := lists.Map(so.Found, func(property result.Property) string { return string(property) })
	p.Show(wording.Join(", ", wording.Count(so.Played, "schedule")+" in "+wording.Span(result.MS(so.Elapsed)),
		wording.When(len(found) == 0, "nothing found"), wording.When(len(found) > 0, "found "+wording.List(found, len(found)))))
}
