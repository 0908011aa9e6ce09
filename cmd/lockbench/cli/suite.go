package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports"
)

// openSuite claims the folder that the plan names. files are those that the command
// writes besides the results and the HTML report.
func openSuite(p plan.Plan, config suite.Config, files ...string) (*suite.Suite, error) {
	out, err := p.Out()
	if err != nil {
		return nil, badInput(err)
	}
	config.Out, config.Files, config.Version = out, withReport(files...), version()
	return suite.Open(config)
}

// runSuite runs the jobs, prints the results and saves the HTML report. The error
// has the exit status that the results call for.
func (a *app) runSuite(ctx context.Context, p plan.Plan, config suite.Config) error {
	s, err := openSuite(p, config, config.Files...)
	if err != nil {
		return err
	}
	return a.runToEnd(ctx, s)
}

// runToEnd is runSuite for a suite that is open.
func (a *app) runToEnd(ctx context.Context, s *suite.Suite) error {
	progress := a.newProgress(s.Left())
	err := s.Run(ctx, progress)
	// None of these changes the exit status, which goes by the trials.
	switch {
	case errors.Is(err, bench.ErrKeysLeft), errors.Is(err, bench.ErrStoreLeft), errors.Is(err, suite.ErrServersLeft):
		progress.Note(err.Error())
		err = nil
	case errors.Is(err, bench.ErrServerFull):
		progress.Note("no more trials are run, since the server is out of memory")
		err = nil
	}
	progress.Close()
	if s.AbandonIfEmpty() {
		return err
	}
	err = errors.Join(err, s.Close(), a.present(s.Folder, s.Results()))
	a.offerToResume(s)
	if err != nil {
		return err
	}
	return exitFor(s.Results().Outcome())
}

// progress shows a suite's progress on standard error.
type progress struct {
	*reports.Progress
	name func(result.Params) string // tells a job from the others
}

func (a *app) newProgress(jobs []suite.Job) progress {
	var planned []result.Params
	for _, job := range jobs {
		planned = append(planned, job.Describe())
	}
	p := progress{reports.NewProgress(a.stderr, len(jobs), suite.Estimate(jobs)), label.Namer(planned)}
	p.NameBy(p.name)
	if a.brief {
		p.OnlySurprises()
	}
	return p
}

func (p progress) Step(search result.Params, step *result.Trial) {
	p.Note(fmt.Sprintf("%s at %.0f a second: %s", p.name(search), step.Params.Rate, step.Checks[0].Observed))
}

func (p progress) Live(so bench.Progress) {
	p.Show(fmt.Sprintf("%s grants, p99 %s, %s, %s, %s", wording.Short(float64(so.Grants)), wording.Span(so.P99MS),
		wording.Count(so.Errors, "error"), wording.Count(so.Violations, "violation"), wording.Count(so.Faults, "fault")))
}

func (p progress) Skip(skip result.Skip) {
	p.Note("skipped " + p.name(skip.Params) + ": " + skip.Reason)
}
