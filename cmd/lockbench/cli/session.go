package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/reports"
	"github.com/lockbench/lockbench/reports/html"
)

// sideBySide is how many scripted trials run at once. They measure no speed, and
// spend their time waiting for leases and elections.
const sideBySide = 6

// job is a trial to run.
type job struct {
	trial bench.Trial
	// command repeats it alone.
	command string
	// seek makes it a search for capacity, of many trials.
	seek bool
}

// estimate is a guess at the job's share of the run's time, for the progress bar.
func (j job) estimate() time.Duration {
	start := 300 * time.Millisecond
	if topology := lockimpl.Topology(j.trial.Params.Topology); topology == lockimpl.Cluster || topology == lockimpl.Sentinel {
		start = 3 * time.Second
	}
	load := j.trial.Load.Warmup + j.trial.Load.Duration
	switch {
	case j.trial.Script != nil:
		return (2*start + 3*time.Second) / sideBySide
	case j.seek:
		return start + 11*load
	}
	return start + load
}

// session runs jobs into a folder. Its results.json is whole and up to date
// after every trial.
type session struct {
	folder   folder
	progress *reports.Progress
	name     func(result.Params) string // tells a trial from the others in progress lines

	mu      sync.Mutex
	results result.Results
	order   []int // of each trial's job, since scripted ones end in any order
}

// runSession runs the jobs, saves results.json and the page in the folder that
// the plan names, and prints the results with print. The error has the exit
// status that the results call for.
func (a *app) runSession(ctx context.Context, p plan.Plan, results result.Results, jobs []job, print func(io.Writer, *result.Results) error) error {
	out, err := p.Out()
	if err != nil {
		return badInput(err)
	}
	results.Format, results.Started, results.Environment = result.Format, time.Now().Truncate(time.Second), environment()
	results.Planned, results.Trials, results.Skipped = len(jobs), []result.Trial{}, append([]result.Skip{}, results.Skipped...)
	s := &session{results: results}
	if s.folder, err = claimFolder(out); err != nil {
		return err
	}
	if err = s.save(); err == nil {
		var estimate time.Duration
		var planned []result.Params
		for _, j := range jobs {
			estimate += j.estimate()
			planned = append(planned, j.trial.Describe())
		}
		s.progress = reports.NewProgress(a.stderr, len(jobs), estimate)
		s.name = result.Namer(planned)
		s.progress.NameBy(s.name)
		err = s.runAll(ctx, jobs)
		if errors.Is(err, bench.ErrServerFull) {
			s.progress.Note("no more trials are run, since the server is out of memory")
			err = nil // The trial has the error, and the exit status goes by the trials.
		}
		s.progress.Close()
	}
	if len(s.results.Trials) == 0 {
		s.folder.abandon()
		if err == nil && ctx.Err() == nil {
			err = badInput(fmt.Errorf("%w: %s", plan.ErrNothingToRun, s.results.Skipped[len(s.results.Skipped)-1].Reason))
		}
		return err
	}
	// The table comes first, so that a full disk loses nothing.
	if err = errors.Join(err, print(a.stdout, &s.results), a.savePage(s.folder, &s.results)); err != nil {
		return err
	}
	return exitFor(s.results.Outcome())
}

func (a *app) savePage(f folder, results *result.Results) error {
	page, err := html.Build(results)
	if err == nil {
		err = f.writePage(page)
	}
	if err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	fmt.Fprintf(a.stderr, "\nReport:  %s\nResults: %s\n", f.path(pageName), f.path(result.FileName))
	return nil
}

// runAll gives each load the machine to itself, and then runs the scripts.
func (s *session) runAll(ctx context.Context, jobs []job) error {
	for i, j := range jobs {
		if j.trial.Script == nil && ctx.Err() == nil {
			if err := s.run(ctx, i, j); err != nil {
				return err
			}
		}
	}
	var scripts []int
	for i, j := range jobs {
		if j.trial.Script != nil {
			scripts = append(scripts, i)
		}
	}
	slices.SortStableFunc(scripts, func(a, b int) int { return cmp.Compare(jobs[b].estimate(), jobs[a].estimate()) })
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(sideBySide)
	for _, i := range scripts {
		if ctx.Err() == nil {
			group.Go(func() error { return s.run(ctx, i, jobs[i]) })
		}
	}
	return group.Wait()
}

// run returns an error only if the results cannot be saved, or the user's server
// is full. Any other trial that fails is a result, and the run goes on.
func (s *session) run(ctx context.Context, index int, j job) error {
	s.progress.Begin(j.trial.Describe())
	var last result.Trial
	var err error
	if j.seek {
		last, err = bench.SeekCapacity(ctx, j.trial, func(step result.Trial) error {
			s.progress.Note(fmt.Sprintf("%s at %.0f a second: %s", s.name(j.trial.Describe()), step.Params.Rate, step.Checks[0].Observed))
			return s.record(index, j, step, 1)
		})
	} else {
		last, err = bench.Run(ctx, j.trial)
	}
	switch {
	case err != nil && ctx.Err() != nil && last.Verdict != result.Violated:
		if errors.Is(err, bench.ErrKeysLeft) {
			s.progress.Note(last.Error)
		}
		return nil
	case errors.Is(err, lockimpl.ErrUnsupported) && last.Exposure.Grants == 0:
		return s.skip(j, err)
	}
	s.progress.Done(&last)
	if saving := s.record(index, j, last, 0); saving != nil || !errors.Is(err, bench.ErrServerFull) {
		return saving
	}
	return bench.ErrServerFull
}

func (s *session) skip(j job, why error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	skip := result.Skip{Params: j.trial.Describe(), Reason: plan.Reason(why)}
	if s.results.Planned--; !slices.Contains(s.results.Skipped, skip) {
		s.results.Skipped = append(s.results.Skipped, skip)
	}
	s.progress.Note("skipped " + s.name(skip.Params) + ": " + skip.Reason)
	return s.save()
}

// record adds a trial, and unplanned to the number of those planned.
func (s *session) record(index int, j job, trial result.Trial, unplanned int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	trial.Command = j.command
	at, _ := slices.BinarySearch(s.order, index+1)
	s.order, s.results.Trials = slices.Insert(s.order, at, index), slices.Insert(s.results.Trials, at, trial)
	s.results.Planned += unplanned
	environment := &s.results.Environment
	if runtime := cmp.Or(trial.Deployment.Runtime, trial.Params.Runtime); !strings.Contains(environment.Runtime, runtime) {
		environment.Runtime = strings.TrimPrefix(environment.Runtime+","+runtime, ",")
	}
	return s.save()
}

func (s *session) save() error { return s.results.Save(s.folder.path(result.FileName)) }
