// Package result is the stored form of a run, and computes every figure that
// is derived from it. Names that end in _ms are milliseconds; points in time
// count from the end of the trial's warm-up, so they can be negative.
package result

import "time"

// Format is the version of results.json that this package writes.
const Format = 1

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
}

// Environment is the machine that generated the load.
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
}

// Skip is a combination of settings that cannot exist.
type Skip struct {
	Params Params `json:"params"`
	Reason string `json:"reason"`
}

// Params are a trial's settings, spelt as users type them. Repetitions of one
// combination have equal Params. Settings that do not apply are empty.
type Params struct {
	// Name is the user's label for the group of trials.
	Name string `json:"name,omitempty"`
	// Scenario and Variant are set for scripted trials, whose speed means nothing.
	Scenario string `json:"scenario,omitempty"`
	Variant  string `json:"variant,omitempty"`

	Lock        string `json:"lock"`
	Options     string `json:"options,omitempty"` // of the lock: "tries=8 fail-fast=on"
	Renew       bool   `json:"renew"`
	Fence       bool   `json:"fence"`
	Ack         string `json:"ack,omitempty"`
	Waiting     string `json:"waiting,omitempty"`
	RetryDelay  string `json:"retry_delay,omitempty"`
	Transport   string `json:"transport,omitempty"`
	TTL         string `json:"ttl"`
	NodeTimeout string `json:"node_timeout,omitempty"`

	Topology    string `json:"topology"`
	Replicas    int    `json:"replicas,omitempty"` // for each master; 0 is the default
	Fsync       string `json:"fsync"`
	Runtime     string `json:"runtime,omitempty"`
	Image       string `json:"image,omitempty"`
	Server      string `json:"server,omitempty"`
	Redis       string `json:"redis,omitempty"` // without its password
	RTT         string `json:"rtt,omitempty"`
	DiskLatency string `json:"disk_latency,omitempty"`

	Clients   int     `json:"clients"`
	Instances int     `json:"instances"`
	Keys      string  `json:"keys"` // a count, or "own"
	Skew      float64 `json:"skew,omitempty"`
	Hold      string  `json:"hold,omitempty"`
	Rate      float64 `json:"rate,omitempty"` // arrivals a second; 0 is a closed loop
	Arrivals  string  `json:"arrivals,omitempty"`
	SLO       string  `json:"slo,omitempty"` // set on the steps of a capacity search
	Duration  string  `json:"duration,omitempty"`
	Warmup    string  `json:"warmup,omitempty"`
	Timeout   string  `json:"timeout,omitempty"`
	Fault     string  `json:"fault,omitempty"` // several are joined by "; "
	Seed      int64   `json:"seed"`
}

// ProbeScenario is the Scenario of the trials that fill the trade-off table.
// Their Variant is the fault: kill, power-loss, failover or clock-jump.
const ProbeScenario = "probe"

// Verdict says whether a lock kept mutual exclusion.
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

	// With these four a server lost the key of a good lease.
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
var Causes = []Cause{LeaseOverrun, ForeignRelease, NotTold, ExpiredGrant, Failover, LostWrite, ClockJump, Eviction, Unexplained}

// LockFaults counts the violations that neither the application nor a lost key explains.
func (t *Trial) LockFaults() int64 {
	return t.Causes[ForeignRelease] + t.Causes[NotTold] + t.Causes[ExpiredGrant] + t.Causes[Unexplained]
}
