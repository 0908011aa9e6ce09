package cli

import (
	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
)

func (a *app) mergeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "merge RESULTS...",
		Short: "Join the shards of a run on many hosts",
		Long: `Join the results of every shard of one run (run --shard) into those of the whole.
It adds counts and histograms, and judges the verdict and any thresholds anew.
It refuses shards that are missing, repeated, or from different runs.`,
		Example: "  lockbench merge shard-1 shard-2 shard-3 --out whole",
		Args:    cobra.MinimumNArgs(1),
	}
	settings := a.bindSettings(command, "out")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		p, err := settings.apply(plan.Plan{})
		if err != nil {
			return badInput(err)
		}
		out, err := p.Out()
		if err != nil {
			return badInput(err)
		}
		whole, err := mergeFiles(paths)
		if err != nil {
			return badInput(err)
		}
		folder, err := suite.ClaimFolder(out, withReport()...)
		if err != nil {
			return err
		}
		if err := whole.Save(folder.Path(result.FileName)); err != nil {
			folder.Abandon()
			return err
		}
		if err := a.present(folder, whole); err != nil {
			return err
		}
		return exitFor(whole.Outcome())
	}
	return command
}

func mergeFiles(paths []string) (*result.Results, error) {
	parts := make([]result.Part, len(paths))
	for i, path := range paths {
		results, err := result.Load(path)
		if err != nil {
			return nil, err
		}
		parts[i] = result.Part{Name: path, Results: results}
	}
	return result.Merge(parts, plan.Assess)
}
