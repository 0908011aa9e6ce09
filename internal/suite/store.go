package suite

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// NewResults returns the results of a run that starts now, on this machine.
func NewResults(command, version string, skipped []result.Skip) result.Results {
	return result.Results{
		Format: result.Format, Started: time.Now().Truncate(time.Second), Command: command, Environment: environment(version),
		Trials: []result.Trial{}, Skipped: append([]result.Skip{}, skipped...),
	}
}

// entry is a job with its place in the results.
type entry struct {
	Job
	// position sorts the trials. Those with the same one stay in the order of their ends.
	position int
	// planned means that the job is one of those that store.pending counts.
	planned bool
}

// store keeps results, and saves them after every change. add and skip are safe
// for concurrent use.
type store struct {
	path string

	mu        sync.Mutex
	results   result.Results
	positions []int // of each of results.Trials
	// pending counts the planned jobs that have neither a trial nor a skip.
	pending int
}

func (s *store) add(e entry, trial result.Trial) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, _ := slices.BinarySearch(s.positions, e.position+1)
	s.positions = slices.Insert(s.positions, at, e.position)
	s.results.Trials = slices.Insert(s.results.Trials, at, trial)
	s.noteRuntime(cmp.Or(trial.Deployment.Runtime, trial.Params.Runtime))
	return s.finish(e)
}

// skip stores a skip once, however many repetitions meet it.
func (s *store) skip(e entry, skip result.Skip) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.results.Skipped, skip) {
		s.results.Skipped = append(s.results.Skipped, skip)
	}
	return s.finish(e)
}

func (s *store) noteRuntime(runtime string) {
	all := &s.results.Environment.Runtime
	if !strings.Contains(*all, runtime) {
		*all = strings.TrimPrefix(*all+","+runtime, ",")
	}
}

func (s *store) finish(e entry) error {
	if e.planned {
		s.pending--
	}
	return s.save()
}

func (s *store) save() error {
	s.results.Planned = len(s.results.Trials) + s.pending
	return s.results.Save(s.path)
}
