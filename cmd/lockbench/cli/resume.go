package cli

import (
	"context"
	"fmt"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
)

// resume runs what a run had left: by p if the user has typed it, and else by the stored plan.
func (a *app) resume(ctx context.Context, where string, p plan.Plan, typed bool) error {
	folder, err := resumedFolder(where)
	if err != nil {
		return badInput(fmt.Errorf("--resume: %w", err))
	}
	results, err := suite.Resumable(folder)
	if err != nil {
		return err
	}
	if !typed {
		if p, err = storedPlan(folder, results); err != nil {
			return badInput(err)
		}
	}
	config, err := a.prepareRun(ctx, p)
	if err != nil {
		return err
	}
	s, err := suite.Resume(folder, config.Jobs, version())
	if err != nil {
		return err
	}
	return a.runToEnd(ctx, s)
}

// resumedFolder takes the value of --resume, which may also name the results in it.
func resumedFolder(typed string) (suite.Folder, error) {
	path, err := plan.ExpandHome(typed)
	if filepath.Base(path) == result.FileName {
		path = filepath.Dir(path)
	}
	return suite.Folder(path), err
}

// storedPlan is that of a run to resume.
func storedPlan(folder suite.Folder, results *result.Results) (plan.Plan, error) {
	if results.Unfinished.Settings == nil {
		return plan.Plan{}, fmt.Errorf("the run's settings have a password, so they were not stored; give them again, with the password:\n  %s",
			resumeCommand(folder, results))
	}
	return plan.FromSettings(results.Unfinished.Settings, folder.Path(result.FileName)), nil
}

func resumeCommand(folder suite.Folder, results *result.Results) string {
	command := results.Command
	if results.Unfinished.Settings != nil {
		command = program() + " run"
	}
	return command + " --resume " + shellescape.Quote(string(folder))
}

// offerToResume says how to run the jobs that a run has left, if it can be resumed.
func (a *app) offerToResume(s *suite.Suite) {
	if results := s.Results(); results.Unfinished != nil && results.Unfinished.Digest != "" {
		fmt.Fprintf(a.stderr, "To run the rest: %s\n", resumeCommand(s.Folder, results))
	}
}
