package result

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/textfile"
)

// JournalSuffix names a file beside the results of a run that is going on, or was
// killed. It has a line for each Change that the results may still lack.
const JournalSuffix = ".journal"

// Unfinished is what a run needs in order to go on. Its jobs count from 0.
type Unfinished struct {
	// Changes counts those that the results have had.
	Changes int `json:"changes"`
	// Left are the jobs that have not ended, and JobOfTrial has one for each of the trials.
	Left       []int `json:"left"`
	JobOfTrial []int `json:"job_of_trial"`
	// Digest tells the jobs from those of another plan. It is empty if the run cannot be resumed.
	Digest string `json:"digest,omitempty"`
	// Settings are those of each combination. They are left out if any has a password.
	Settings []map[string][]string `json:"settings,omitempty"`
}

// Change is a trial or a skip that a job has led to.
type Change struct {
	// Number counts a run's changes from 1.
	Number int `json:"number"`
	Job    int `json:"job"`
	// Ends means that the job is no longer left. Anew means that it has been begun again,
	// so its earlier trials go, unless they saw a violation or a miss that was not expected.
	Ends  bool   `json:"ends,omitempty"`
	Anew  bool   `json:"anew,omitempty"`
	Trial *Trial `json:"trial,omitempty"`
	Skip  *Skip  `json:"skip,omitempty"`
}

// Apply makes a change to results that are Unfinished. The trials stay in the order of
// their jobs, and a skip is listed once, however many repetitions meet it.
func (r *Results) Apply(c Change) {
	u := r.Unfinished
	u.Changes = c.Number
	r.Planned -= r.plannedFor(c.Job)
	if c.Anew {
		r.dropTrialsOf(c.Job)
	}
	if c.Skip != nil && !slices.Contains(r.Skipped, *c.Skip) {
		r.Skipped = append(r.Skipped, *c.Skip)
	}
	if c.Trial != nil {
		_, end := u.trialsOf(c.Job)
		u.JobOfTrial, r.Trials = slices.Insert(u.JobOfTrial, end, c.Job), slices.Insert(r.Trials, end, *c.Trial)
		r.noteRuntime(cmp.Or(c.Trial.Deployment.Runtime, c.Trial.Params.Runtime))
	}
	if at, left := slices.BinarySearch(u.Left, c.Job); left && c.Ends {
		u.Left = slices.Delete(u.Left, at, at+1)
	}
	r.Planned += r.plannedFor(c.Job)
}

// trialsOf returns the range of a job's trials.
func (u *Unfinished) trialsOf(job int) (start, end int) {
	start, _ = slices.BinarySearch(u.JobOfTrial, job)
	end, _ = slices.BinarySearch(u.JobOfTrial, job+1)
	return start, end
}

// plannedFor counts a job's trials, with the one that it has yet to begin.
func (r *Results) plannedFor(job int) int {
	start, end := r.Unfinished.trialsOf(job)
	_, left := slices.BinarySearch(r.Unfinished.Left, job)
	begun := end > start && r.Trials[end-1].Interrupted
	if left && !begun {
		return end - start + 1
	}
	return end - start
}

func (r *Results) dropTrialsOf(job int) {
	u := r.Unfinished
	start, end := u.trialsOf(job)
	for i := end - 1; i >= start; i-- {
		if !r.Trials[i].matters() {
			u.JobOfTrial, r.Trials = slices.Delete(u.JobOfTrial, i, i+1), slices.Delete(r.Trials, i, i+1)
		}
	}
}

// matters reports whether a trial saw what its job may not show again.
func (t *Trial) matters() bool {
	return t.Outcome() == Unexpected || t.Verdict == Violated && t.Expected != Violated
}

func (r *Results) noteRuntime(runtime string) {
	all := &r.Environment.Runtime
	if !strings.Contains(*all, runtime) {
		*all = strings.TrimPrefix(*all+","+runtime, ",")
	}
}

// check refuses what Apply could not work on.
func (u *Unfinished) check(trials int) error {
	if u != nil && (len(u.JobOfTrial) != trials || !slices.IsSorted(u.JobOfTrial) || !slices.IsSorted(u.Left)) {
		return errors.New(`the file is damaged: "unfinished" does not match the trials`)
	}
	return nil
}

// catchUp applies a journal, if there is one. A last line that has no end was being
// written when the run was killed. A gap in the numbers means that a run which is going
// on has saved its results since they were read.
func (r *Results) catchUp(journal string) error {
	data, err := textfile.Read(journal, maxFileSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	number := 0
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
		number++
		var c Change
		if err := json.Unmarshal(line, &c); err != nil {
			return fmt.Errorf("%s: line %d is damaged (%w); remove it and the lines after it", journal, number, err)
		}
		if c.Number == r.Unfinished.Changes+1 {
			r.Apply(c)
		}
	}
	return nil
}
