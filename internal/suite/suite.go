// Package suite runs many trials. It finds a runtime for their servers, decides
// their order and which run side by side, and saves the results after each one.
// It prints nothing: what happens goes to a Progress.
package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// Progress hears what a suite does. Its methods must be safe for concurrent use.
type Progress interface {
	// Begin is called for each job, and then Done or Skip, unless it is interrupted and dropped.
	Begin(result.Params)
	// Step is called for each trial of a search for capacity but the last.
	Step(search result.Params, step *result.Trial)
	Done(*result.Trial)
	// Skip means that the job turned out not to apply to its lock or its servers.
	Skip(result.Skip)
}

// LiveProgress is a Progress that also hears, each second, how a load is going.
type LiveProgress interface {
	Live(bench.Progress)
}

// Config describes a suite.
type Config struct {
	// Out is the output folder. "" is a new one under results/.
	Out string
	// Files are what the caller will write there, besides results.json.
	Files []string
	// Command repeats the run, and Version is lockbench's.
	Command, Version string

	// Jobs are those that Run runs.
	Jobs []Job
	// Skipped are the combinations that were left out of them.
	Skipped []result.Skip
	// Matrix, if set, is what MatrixJobs made them of. The run can then be resumed.
	Matrix plan.Matrix
}

// Suite runs jobs into a folder, from which result.Load gets every trial that has ended.
// End it with Close.
type Suite struct {
	Folder Folder

	jobs    []Job
	store   store
	resumed bool
}

// Open claims the output folder, and saves results with no trials in it.
func Open(config Config) (*Suite, error) {
	folder, err := ClaimFolder(config.Out, append([]string{result.FileName + result.JournalSuffix}, config.Files...)...)
	if err != nil {
		return nil, err
	}
	unfinished := &result.Unfinished{Left: indexes(len(config.Jobs))}
	if config.Matrix != nil {
		unfinished.Digest, unfinished.Settings = digestOf(config.Jobs), config.Matrix.Settings()
	}
	s := &Suite{Folder: folder, jobs: config.Jobs}
	s.store.results = NewResults(config.Command, config.Version, config.Skipped)
	s.store.results.Planned, s.store.results.Unfinished = len(config.Jobs), unfinished
	if err := s.store.lock(folder); err != nil {
		folder.Abandon()
		return nil, err
	}
	if err := s.store.save(); err != nil {
		s.abandon()
		return nil, err
	}
	return s, nil
}

// Results are those so far. Call it only while no job runs.
func (s *Suite) Results() *result.Results { return &s.store.results }

// Left are the jobs that have not ended.
func (s *Suite) Left() []Job {
	return lists.Map(s.Results().Unfinished.Left, func(i int) Job { return s.jobs[i] })
}

// Close saves the results whole.
func (s *Suite) Close() error { return s.store.close() }

// AbandonIfEmpty takes the place of Close if no trial has ended: it gives the folder up,
// and reports that it did.
func (s *Suite) AbandonIfEmpty() bool {
	empty := len(s.Results().Trials) == 0
	if empty {
		s.abandon()
	}
	return empty
}

func (s *Suite) abandon() {
	_ = s.store.removeJournal()
	s.Folder.Abandon()
}

// entry is a job with its index. One that was not planned comes after all others.
type entry struct {
	Job
	index int
	// anew is set until a job that may have run before has stored its first trial.
	anew bool
}

// Run gives each load and search the machine to itself, in order, and then runs the
// scripts side by side. The results are in the order of the jobs.
//
// A trial that fails is a result, and the run goes on. If ctx ends, the run stops.
// A trial in progress is then kept if it is a load that has had a grant, or has seen a
// violation. Run stops with an error only in these cases:
//   - The results cannot be saved.
//   - The user's server is full (bench.ErrServerFull). That trial is kept.
//   - An interrupted trial left keys on the user's server, or data in the store
//     (bench.ErrKeysLeft, bench.ErrStoreLeft).
//   - Every job was skipped (an InputError).
//
// If nothing else went wrong, its error may be ErrServersLeft.
func (s *Suite) Run(ctx context.Context, progress Progress) error {
	left := slices.Clone(s.Results().Unfinished.Left)
	shared := share(s.jobs, left)
	run := func(ctx context.Context, chain []int) error { return s.runChain(ctx, chain, shared, progress) }
	loads, scripts := order(s.jobs, left, shared)

	shared.start(ctx, loads)
	err := run(ctx, loads)
	if err == nil {
		err = inParallel(ctx, chainsAtOnce(scripts), scripts, run)
	}
	if results := s.Results(); err == nil && len(results.Trials) == 0 && ctx.Err() == nil {
		return nothingToRun(results.Skipped)
	}
	return cmp.Or(err, shared.leftovers())
}

// runChain runs jobs one after another, and then removes the servers that they shared.
func (s *Suite) runChain(ctx context.Context, chain []int, shared sharing, progress Progress) error {
	defer shared.close(chain)
	for _, i := range chain {
		if ctx.Err() != nil {
			return nil
		}
		e, servers := &entry{Job: s.jobs[i], index: i, anew: s.resumed}, shared[i]
		if servers != nil {
			e.Trial.KeepServers = true
			e.Trial.Deploy = func(ctx context.Context) (*containers.Deployment, error) { return servers.deploy(ctx, *e.Shared) }
		}
		trial, err := s.run(ctx, e, progress)
		if err != nil {
			return err
		}
		if servers != nil && trial.Error != "" {
			servers.close() // they may still have its faults
		}
	}
	return nil
}

// RunOne runs a job that was not planned, for a caller that chooses each from the
// results of the last. Such trials are stored in the order in which they end. It is
// safe for concurrent use, and its errors are the first three of Run.
func (s *Suite) RunOne(ctx context.Context, job Job, progress Progress) (result.Trial, error) {
	return s.run(ctx, &entry{Job: job, index: len(s.jobs)}, progress)
}

func (s *Suite) run(ctx context.Context, e *entry, progress Progress) (result.Trial, error) {
	progress.Begin(e.Describe())
	if live, ok := progress.(LiveProgress); ok {
		e.Trial.OnProgress = live.Live
	}
	trial, err := s.execute(ctx, e, progress)
	trial.Command, trial.Allowed = e.Command, e.Allowed

	switch {
	case err != nil && ctx.Err() != nil:
		return trial, s.interrupted(e, trial, err, progress)
	case errors.Is(err, lockimpl.ErrUnsupported) && trial.Exposure.Grants == 0:
		skip := result.Skip{Params: e.Describe(), Reason: plan.Reason(err)}
		progress.Skip(skip)
		return trial, s.record(e, result.Change{Skip: &skip, Ends: true})
	}
	progress.Done(&trial)
	if err := s.record(e, result.Change{Trial: &trial, Ends: true}); err != nil {
		return trial, err
	}
	if errors.Is(err, bench.ErrServerFull) {
		return trial, bench.ErrServerFull
	}
	return trial, nil
}

// interrupted keeps what a trial has measured, and leaves its job to be run again. Of the
// trial's error it returns only what the user must clear away.
func (s *Suite) interrupted(e *entry, trial result.Trial, cause error, progress Progress) (err error) {
	if errors.Is(cause, bench.ErrKeysLeft) || errors.Is(cause, bench.ErrStoreLeft) {
		err = cause
	}
	measured := !trial.Params.Scripted() && trial.Grants > 0
	if !measured && trial.Verdict != result.Violated {
		return err
	}
	trial.Interrupted = true
	if measured && err == nil {
		trial.Error = fmt.Sprintf("it was interrupted after %s, and %s", wording.Span(1000*trial.Seconds), wording.Count(trial.Grants, "grant"))
	}
	progress.Done(&trial)
	return cmp.Or(s.record(e, result.Change{Trial: &trial}), err)
}

func (s *Suite) record(e *entry, change result.Change) error {
	change.Job, change.Anew = e.index, e.anew
	e.anew = false
	return s.store.apply(change)
}

// execute returns the job's last trial. It stores the earlier ones of a search.
func (s *Suite) execute(ctx context.Context, e *entry, progress Progress) (result.Trial, error) {
	switch {
	case e.Search != nil:
		return s.search(ctx, e.Job, progress)
	case e.Run != nil:
		return e.Run(ctx, e.Trial)
	case !e.SeekCapacity:
		return bench.Run(ctx, e.Trial)
	}
	return bench.SeekCapacity(ctx, e.Trial, func(step result.Trial) error {
		step.Command = e.Command
		progress.Step(e.Describe(), &step)
		return s.record(e, result.Change{Trial: &step})
	})
}
