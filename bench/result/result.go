// Package result is the stored form of a run: its types, its file, how it is
// judged, and how trials add up.
//
// Names that end in _ms are milliseconds; points in time count from the end of
// the trial's warm-up, so they can be negative.
package result

import (
	"time"

	"github.com/lockbench/lockbench/internal/lists"
)

// Format is the version of results.json that this package writes. Load also
// reads the earlier ones.
const Format = 2

// Results is one results.json.
type Results struct {
	Format      int         `json:"format"`
	Started     time.Time   `json:"started"`
	Command     string      `json:"command"` // repeats the run; holds no password
	Environment Environment `json:"environment"`
	// Generators has the machine of each shard, in merged results. Environment
	// is then the first of them.
	Generators []Environment `json:"generators,omitempty"`
	// Planned is how many trials were to run. Trials has fewer if the run was
	// cut short.
	Planned int     `json:"planned"`
	Skipped []Skip  `json:"skipped"`
	Trials  []Trial `json:"trials"` // one for each repetition
	// Advice is set if the adviser chose the trials, one by one, so that none was planned.
	Advice *Advice `json:"advice,omitempty"`
	// Unfinished is set until the run has ended every job.
	Unfinished *Unfinished `json:"unfinished,omitempty"`
}

// Advice is how far the adviser got.
type Advice struct {
	// Answer is the headline that it printed. It is empty if it was cut off.
	Answer string `json:"answer"`
}

// AdviserCutOff reports whether the adviser stopped before it had an answer.
func (r *Results) AdviserCutOff() bool { return r.Advice != nil && r.Advice.Answer == "" }

// Environment is the machine that generated the load, and the code that it ran.
type Environment struct {
	// Runtime is docker, process or existing; several are joined by commas.
	Runtime   string `json:"runtime"`
	Lockbench string `json:"lockbench"`
	Go        string `json:"go"`
	GoRedis   string `json:"go_redis"`
	OS        string `json:"os"`
	Arch      string `json:"arch"`
	Kernel    string `json:"kernel"`
	CPU       string `json:"cpu"`
	Cores     int    `json:"cores"`
	MemoryMB  int    `json:"memory_mb"`
	// Commit is the git commit of the folder in which the run began, if it has one.
	// Dirty means that a file which git tracks differed from it.
	Commit string `json:"commit,omitempty"`
	Dirty  bool   `json:"dirty,omitempty"`
}

// Revision is Commit and Dirty for people, or empty.
func (e Environment) Revision() string {
	if e.Dirty {
		return e.Commit + " with uncommitted changes"
	}
	return e.Commit
}

// Skip is a combination of settings that cannot exist.
type Skip struct {
	Params Params `json:"params"`
	Reason string `json:"reason"`
}

// Verdict says whether a lock kept mutual exclusion, with nothing oversold and no deadlock.
type Verdict string

// The verdicts. Any is an expectation only: it accepts Held and Violated.
const (
	Held         Verdict = "held"
	Violated     Verdict = "violated"
	Inconclusive Verdict = "inconclusive"
	Any          Verdict = "any"
)

// Cause is why a second holder got in.
type Cause string

// The causes.
const (
	// LeaseOverrun is the application's fault: it worked on when it could have
	// known that its lease was over.
	LeaseOverrun Cause = "lease-overrun"
	// ReleaseBeforeCommit is the application's fault too: the next holder read the
	// stock before the last had committed. No holds overlap, so Trial.Causes counts
	// the sales that were made on such a read, and Trial.Violations does not.
	ReleaseBeforeCommit Cause = "release-before-commit"

	// These four mean that a server lost the key before its lease had ended.
	Failover  Cause = "failover"
	LostWrite Cause = "lost-write"
	ClockJump Cause = "clock-jump"
	Eviction  Cause = "eviction"

	// The rest are the lock's own faults.
	ForeignRelease Cause = "foreign-release"
	// NotTold means that a lease which the lock renews ended, and the lock said nothing.
	NotTold Cause = "not-told"
	// ExpiredGrant means that a lease had already ended when it was granted.
	ExpiredGrant Cause = "expired-grant"
	Unexplained  Cause = "unexplained"
)

// Causes lists every cause, in the order that reports use.
var Causes = []Cause{LeaseOverrun, ReleaseBeforeCommit, ForeignRelease, NotTold, ExpiredGrant, Failover, LostWrite, ClockJump, Eviction, Unexplained}

// LockFaults counts the violations that neither the application nor a lost key explains.
func (t *Trial) LockFaults() int64 {
	return t.Causes[ForeignRelease] + t.Causes[NotTold] + t.Causes[ExpiredGrant] + t.Causes[Unexplained]
}

// Repetitions groups the trials by their settings, in order of first appearance.
func (r *Results) Repetitions() [][]*Trial {
	trials := make([]*Trial, len(r.Trials))
	for i := range trials {
		trials[i] = &r.Trials[i]
	}
	return lists.Partition(trials, func(t *Trial) Params { return t.Params })
}
