package suite

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
)

// digestOf tells jobs from others by their runtimes and commands, which hold no password. It is
// empty for a shard, whose time to start does not come again.
func digestOf(jobs []Job) string {
	digest := sha256.New()
	for _, job := range jobs {
		if job.Trial.Shard.Count > 0 {
			return ""
		}
		_, arguments, _ := strings.Cut(job.Command, " ")
		_, _ = fmt.Fprintln(digest, arguments, job.Describe().Runtime) // a hash takes every write
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// Resumable loads the results of a run that can be resumed.
func Resumable(folder Folder) (*result.Results, error) {
	results, err := result.Load(folder.Path(result.FileName))
	switch {
	case err != nil:
		return nil, inputError(fmt.Errorf("%w; --resume takes the folder of a run", err))
	case results.Unfinished == nil && len(results.Trials) >= results.Planned:
		return nil, inputError(fmt.Errorf("the run in %s has no trial left", folder))
	case results.Unfinished == nil || results.Unfinished.Digest == "":
		return nil, inputError(fmt.Errorf("the run in %s cannot be resumed, being a shard, or from another command or an earlier release; begin it again:\n  %s",
			folder, results.Command))
	}
	return results, nil
}

// Resume opens the suite of a run that was cut off, so that Run runs the jobs that it had
// left. The jobs must be all those that it had, and version and the machine the same.
func Resume(folder Folder, jobs []Job, version string) (*Suite, error) {
	s := &Suite{Folder: folder, jobs: jobs}
	if err := s.store.lock(folder); err != nil {
		return nil, err
	}
	results, err := Resumable(folder)
	if err == nil {
		err = checkSame(results, jobs, version)
	}
	if err == nil {
		s.store.results, s.resumed = *results, true
		err = s.store.save() // so that no line is appended to one that a kill cut off
	}
	if err != nil {
		_ = s.store.journal.Close()
		return nil, err
	}
	return s, nil
}

func checkSame(results *result.Results, jobs []Job, version string) error {
	then, now := results.Environment, environment(version)
	now.Runtime, now.Kernel, now.MemoryMB = then.Runtime, then.Kernel, then.MemoryMB // these change with a reboot
	outside := func(job int) bool { return job < 0 || job >= len(jobs) }
	switch {
	case results.Unfinished.Digest != digestOf(jobs) || slices.ContainsFunc(results.Unfinished.Left, outside):
		return inputError(fmt.Errorf("these settings, or the runtime, are not those of the run to resume, which had runtime %s:\n  %s",
			then.Runtime, results.Command))
	case !reflect.DeepEqual(then, now):
		return inputError(fmt.Errorf("the run began on another machine, lockbench or commit, so its figures would not compare; begin it again:\n  %s", results.Command))
	}
	return nil
}
