package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/suite"
)

func (a *app) replayCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "replay FILE [--lock L]",
		Short: "Play a schedule that verify saved, or one of your own",
		Long: `Play one schedule a few times, and show what happened. The file names the lock
and its servers, and flags override it. --lock also drops the file's other
settings of the lock, and keeps those of the servers. A file whose lock is exec:
runs that command, so read a file from a stranger first.

It exits 1 if a property breaks, 0 if none does, and 3 if the schedule could not
be played.`,
		Example: `  lockbench replay results/nightly/schedules/overlap.yaml
  lockbench replay overlap.yaml --lock "exec:python3 fixed.py"`,
		Args: cobra.ExactArgs(1),
	}
	settings := a.bindSettings(command, slices.Concat(subjectSettings, []string{"replicas", "out"}, hostSettings)...)
	allow := bindAllow(command, "a property such as orphan")
	command.RunE = func(command *cobra.Command, args []string) error {
		allowed, words, err := allow.read([]string{"replay", args[0]})
		if err != nil {
			return badInput(err)
		}
		file, err := search.Load(args[0])
		if err != nil {
			return badInput(err)
		}
		p, err := settings.apply(plan.Plan{})
		if err == nil {
			p.Shared, err = settingsOfFile(args[0], file, p.Flags["lock"] != nil)
		}
		if err != nil {
			return badInput(err)
		}
		matrix, skipped, err := a.planner.PrepareLocks(command.Context(), p)
		if err != nil {
			return err
		}
		line := commandLine(p, words...)
		return a.runSuite(command.Context(), p, suite.Config{Command: line, Jobs: suite.ReplayJobs(matrix, file, allowed, line), Skipped: skipped})
	}
	return command
}

// settingsOfFile are those of a schedule's file. For another lock, they are only those
// of the servers.
func settingsOfFile(path string, file search.File, otherLock bool) (plan.Values, error) {
	values := plan.Values{}
	for _, setting := range file.Settings {
		place := fmt.Sprintf("%s:%d", path, setting.Line)
		if otherLock && setting.OfLock() {
			continue
		}
		if secret.Masked(setting.Value) {
			return nil, fmt.Errorf("%s: the password was left out of this %s; give the whole of it with --%[2]s", place, setting.Name)
		}
		if err := values.Add(setting.Name, setting.Value, place); err != nil {
			return nil, err
		}
	}
	return values, nil
}
