package suite_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/lockimpl"
)

// recorder is a Progress that keeps what it hears.
type recorder struct {
	mu     sync.Mutex
	events []string
	onStep func()
}

func (r *recorder) note(event string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event)
}

func (r *recorder) Begin(p result.Params)             { r.note("begin " + p.Name) }
func (r *recorder) Done(t *result.Trial)              { r.note("done " + t.Params.Name) }
func (r *recorder) Skip(s result.Skip)                { r.note("skip " + s.Params.Name) }
func (r *recorder) Step(result.Params, *result.Trial) { r.onStep() }

var (
	lua       = lockimpl.Config{Algorithm: lockimpl.Lua}
	errDeploy = errors.New("no servers")
)

// load is a job that gets no further than its deployment, which ends as the test says.
func load(name string, deploy func(context.Context) error) suite.Job {
	return suite.Job{Command: "repeat " + name, Trial: bench.Trial{
		Open: lua.Open, Params: result.Params{Name: name},
		Deploy: func(ctx context.Context) (*containers.Deployment, error) { return nil, deploy(ctx) },
	}}
}

func script(name string, deploy func(context.Context) error) suite.Job {
	job := load(name, deploy)
	job.Trial.Script = func(context.Context, *bench.Stage) error { return nil }
	return job
}

func failing(err error) func(context.Context) error {
	return func(context.Context) error { return err }
}

func open(t *testing.T, jobs ...suite.Job) *suite.Suite {
	s, err := suite.Open(suite.Config{Out: filepath.Join(t.TempDir(), "out"), Jobs: jobs})
	require.NoError(t, err)
	return s
}

// saved reads the folder, and returns the names of its trials too.
func saved(t *testing.T, s *suite.Suite) (results *result.Results, names []string) {
	results, err := result.Load(string(s.Folder))
	require.NoError(t, err)
	for _, trial := range results.Trials {
		names = append(names, trial.Params.Name)
	}
	return results, names
}

func TestLoadsRunAloneAndFirstAndResultsKeepTheOrderOfTheJobs(t *testing.T) {
	// The first script can end only if the second runs beside it, and is saved first.
	var s *suite.Suite
	outlastsNext := func(context.Context) error {
		assert.Eventually(t, func() bool {
			results, err := result.Load(string(s.Folder))
			return err == nil && len(results.Trials) == 3
		}, time.Minute, time.Millisecond)
		return errDeploy
	}
	s = open(t, script("a", outlastsNext), load("b", failing(errDeploy)), script("c", failing(errDeploy)), load("d", failing(errDeploy)))
	var progress recorder
	require.NoError(t, s.Run(t.Context(), &progress), "a trial that fails is a result")

	assert.Equal(t, []string{"begin b", "done b", "begin d", "done d"}, progress.events[:4])
	assert.Equal(t, []string{"done a"}, progress.events[7:])
	results, names := saved(t, s)
	assert.Equal(t, []string{"a", "b", "c", "d"}, names)
	assert.Equal(t, 4, results.Planned)
	assert.Equal(t, "repeat c", results.Trials[2].Command)
	assert.Contains(t, results.Trials[2].Error, errDeploy.Error())
}

func TestWhatIsUnsupportedIsSkippedOnceAndIsNotPlanned(t *testing.T) {
	unsupported := load("old", failing(fmt.Errorf("%w: it needs WAITAOF", lockimpl.ErrUnsupported)))
	s := open(t, unsupported, load("new", failing(errDeploy)), unsupported)
	require.NoError(t, s.Run(t.Context(), new(recorder)))
	results, names := saved(t, s)
	assert.Equal(t, []string{"new"}, names)
	assert.Equal(t, 1, results.Planned)
	require.Len(t, results.Skipped, 1)
	assert.False(t, s.AbandonIfEmpty())

	s = open(t, unsupported)
	err := s.Run(t.Context(), new(recorder))
	require.ErrorAs(t, err, new(suite.InputError))
	assert.ErrorContains(t, err, "it needs WAITAOF")
	assert.True(t, s.AbandonIfEmpty())
	assert.NoDirExists(t, string(s.Folder))
}

func TestARunThatStopsEarlyKeepsWhatHadEndedAndBeginsNoMore(t *testing.T) {
	for name, test := range map[string]struct {
		interrupts bool
		cause      error
		want       error
		kept       []string
	}{
		"a full server":        {false, bench.ErrServerFull, bench.ErrServerFull, []string{"a", "b"}},
		"an interruption":      {true, context.Canceled, nil, []string{"a"}},
		"one that leaves keys": {true, bench.ErrKeysLeft, bench.ErrKeysLeft, []string{"a"}},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			stops := func(context.Context) error {
				if test.interrupts {
					interrupt()
				}
				return test.cause
			}
			s := open(t, load("a", failing(errDeploy)), load("b", stops), load("c", failing(errDeploy)), script("d", failing(errDeploy)))
			var progress recorder
			require.ErrorIs(t, s.Run(ctx, &progress), test.want)
			results, names := saved(t, s)
			assert.Equal(t, test.kept, names)
			assert.Equal(t, 4, results.Planned, "so that reports say that it was cut short")
			assert.NotContains(t, progress.events, "begin c")
			assert.NotContains(t, progress.events, "begin d")
		})
	}
}

// sizes is a Progress that adds up the sizes of results.json, each time it has been replaced.
type sizes struct {
	recorder
	*testing.T
	suite         *suite.Suite
	last, written int64
	begun         int
}

func (s *sizes) Begin(result.Params) {
	file, err := os.Stat(s.suite.Folder.Path(result.FileName))
	require.NoError(s, err)
	if file.Size() != s.last {
		s.last, s.written = file.Size(), s.written+file.Size()
	}
	if s.begun%37 == 0 {
		results, _ := saved(s.T, s.suite)
		assert.Len(s, results.Trials, s.begun, "what a kill would leave")
	}
	s.begun++
}

func TestSavingWritesAFewTimesTheResultsAndLosesNoTrial(t *testing.T) {
	s := open(t, slices.Repeat([]suite.Job{load("a", failing(errDeploy))}, 300)...)
	progress := &sizes{T: t, suite: s}
	require.NoError(t, s.Run(t.Context(), progress))
	require.NoError(t, s.Close())
	final, err := os.Stat(s.Folder.Path(result.FileName))
	require.NoError(t, err)
	assert.Less(t, progress.written, 3*final.Size())
	results, _ := saved(t, s)
	assert.Len(t, results.Trials, 300)
	assert.Nil(t, results.Unfinished)
}

func TestARunStopsIfItCannotSave(t *testing.T) {
	s := open(t, load("a", failing(errDeploy)), load("b", failing(errDeploy)))
	require.NoError(t, os.RemoveAll(string(s.Folder)))
	var progress recorder
	require.ErrorContains(t, s.Run(t.Context(), &progress), result.FileName)
	assert.NotContains(t, progress.events, "begin b")
}

func TestUnplannedJobsRunSideBySideAndCountWhenTheyEnd(t *testing.T) {
	s := open(t)
	var together sync.WaitGroup
	together.Add(2)
	meets := func(context.Context) error {
		together.Done()
		together.Wait()
		return errDeploy
	}
	var progress recorder
	commands := suite.SideBySide([]suite.Job{load("a", meets), load("b", meets)}, func(job suite.Job) string {
		trial, err := s.RunOne(t.Context(), job, &progress)
		assert.NoError(t, err)
		return trial.Command
	})
	assert.Equal(t, []string{"repeat a", "repeat b"}, commands)
	results, names := saved(t, s)
	assert.ElementsMatch(t, []string{"a", "b"}, names)
	assert.Equal(t, 2, results.Planned)
}

func TestEachStepOfASearchForCapacityIsSaved(t *testing.T) {
	matrix, _, err := newPlanner().Prepare(t.Context(), planOf(t, "runtime: process\nfsync: off\nrate: max\nslo: p50=1s\nduration: 100ms\nwarmup: 0"))
	require.NoError(t, err)
	s := open(t, suite.JobOf(matrix[0], 1, "lockbench"))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	require.NoError(t, s.Run(ctx, &recorder{onStep: interrupt}))
	results, _ := saved(t, s)
	require.Len(t, results.Trials, 1)
	assert.Equal(t, 2, results.Planned, "the step, and the search that did not end")
	assert.Equal(t, "process", results.Environment.Runtime)
	assert.Contains(t, results.Trials[0].Command, "--rate max")
}

func TestAFolderWithOutputInItIsNeverOverwritten(t *testing.T) {
	t.Chdir(t.TempDir())
	first, err := suite.ClaimFolder("")
	require.NoError(t, err)
	second, err := suite.ClaimFolder("")
	require.NoError(t, err)
	assert.NotEqual(t, first, second)
	_, err = suite.ClaimFolder(string(first))
	require.ErrorAs(t, err, new(suite.InputError))

	require.NoError(t, suite.Folder("mine").Write("plan.yaml", []byte("lock: lua")))
	_, err = suite.ClaimFolder("mine", "plan.yaml")
	require.ErrorContains(t, err, "already holds a plan.yaml")
	_, err = suite.ClaimFolder("mine")
	require.NoError(t, err)
}
