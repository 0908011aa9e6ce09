package result

import "slices"

// Trial is one repetition of one combination of settings.
//
// Speed figures cover the measured window. Safety figures (violations, oversold
// and exposure) cover the warm-up and the last requests too: a breach counts
// whenever it happens.
//
// Every int64 in a Trial, its Attempts and its Exposure is a count, which Sum adds up.
type Trial struct {
	Params     Params `json:"params"`
	Repetition int    `json:"repetition"` // from 1
	Command    string `json:"command"`    // repeats this trial alone
	// Shard is set if this is one generator's share of a trial.
	Shard *Shard `json:"shard,omitempty"`

	Verdict  Verdict `json:"verdict"`
	Expected Verdict `json:"expected"`
	// Allowed means that the user has waived a failure of this row of a card.
	Allowed bool `json:"allowed,omitempty"`
	// Doubts are the reasons why the trial cannot be called held.
	Doubts []string `json:"doubts,omitempty"`
	// Untested are those of the doubts that no other field shows: the ways in
	// which the trial did not test what its settings say.
	Untested []string `json:"untested,omitempty"`
	// Error says why the trial could not start, or ended early.
	Error string `json:"error,omitempty"`
	// Interrupted means that the user stopped the run during this trial.
	Interrupted bool `json:"interrupted,omitempty"`
	// Checks are claims besides the verdict, made by a scenario or an objective.
	Checks   []Check  `json:"checks,omitempty"`
	Warnings []string `json:"warnings"`

	Seconds         float64 `json:"seconds"` // length of the measured window
	Grants          int64   `json:"grants"`
	GrantsPerSecond float64 `json:"grants_per_second"`
	// Fairness is Jain's index of the clients' grants: 1 when all got the same,
	// 1/clients when one got them all.
	Fairness float64  `json:"fairness"`
	Attempts Attempts `json:"attempts"`

	// Acquire runs from the arrival to the grant. A request that gave up or
	// never started is in it too, with the time that it waited. Its Max is the
	// longest wait.
	Acquire Latency `json:"acquire_ms"`
	Hold    Latency `json:"hold_ms"`
	Release Latency `json:"release_ms"`
	// Service is Acquire without the wait for a free client, and Lag is how
	// late the generator issued arrivals for which a client was free. Only an
	// open loop has them.
	Service Latency `json:"service_ms,omitzero"`
	Lag     Latency `json:"lag_ms,omitzero"`

	Violations int64           `json:"violations"`
	Causes     map[Cause]int64 `json:"causes"`
	// Evidence is a bounded sample of the violations, with some of each cause.
	Evidence []Violation `json:"evidence,omitempty"`
	Exposure Exposure    `json:"exposure"`
	// Sold is the units in the store's own record of orders, and Oversold how many
	// more that is than left the stock.
	Sold     int64 `json:"sold"`
	Oversold int64 `json:"oversold"`
	// Unsold is what is left of a finite stock, and TurnedAway counts the requests
	// that found an item sold out.
	Unsold     int64 `json:"unsold,omitempty"`
	TurnedAway int64 `json:"turned_away,omitempty"`
	// SoldOutMS is the time of the last sale, if it left none of a finite stock.
	SoldOutMS float64 `json:"sold_out_ms,omitempty"`
	// Broken says how the user's own invariant was broken, if it was.
	Broken string `json:"broken,omitempty"`
	// Deadlocks counts the cycles of requests that each waited for a key of the
	// next. Deadlock is the one that lasted longest.
	Deadlocks int64     `json:"deadlocks"`
	Deadlock  *Deadlock `json:"deadlock,omitempty"`
	// FencedOff counts the sales that the stock refused for a stale token.
	FencedOff int64 `json:"fenced_off"`
	// FenceRegressions counts the tokens that went backwards or were repeated.
	FenceRegressions int64 `json:"fence_regressions"`
	// LeasesLost counts the holders that were told of a lost lease, and stopped.
	LeasesLost int64 `json:"leases_lost"`
	// HoldsCut counts the holds that the end of the trial cut short, and
	// OverrunsCut those of them that would have outlasted their lease.
	HoldsCut    int64 `json:"holds_cut,omitempty"`
	OverrunsCut int64 `json:"overruns_cut,omitempty"`
	// LeakedKeys counts the lock keys left on the masters at the end.
	LeakedKeys int64 `json:"leaked_keys"`

	Faults []Fault `json:"faults,omitempty"`
	// AvailabilityMeasured means that the lock under test was monitored for
	// outages, and so that the next four fields mean something.
	AvailabilityMeasured bool `json:"availability_measured,omitempty"`
	// Outages are the times at which the lock could not grant some free key, in
	// order. A trial with very many keeps the longest.
	Outages []Outage `json:"outages,omitempty"`
	// UnavailableMS is the total time of the outages. RecoveryMS is the longest
	// of the outages and of the faults' recoveries.
	UnavailableMS float64 `json:"unavailable_ms"`
	RecoveryMS    float64 `json:"recovery_ms"`
	// Unrecovered means that the trial ended first, so both are lower bounds.
	Unrecovered bool `json:"unrecovered,omitempty"`

	// Schedules is set if the trial searched for bugs, or replayed a schedule.
	Schedules *Schedules `json:"schedules,omitempty"`

	Cost       Cost              `json:"cost"`
	Deployment Deployment        `json:"deployment"`
	Library    map[string]string `json:"library,omitempty"` // the lock's version and options
	Intervals  []Interval        `json:"intervals,omitempty"`
	// Only a rate with stages has Stages and a Backlog.
	Stages  []Stage `json:"stages,omitempty"`
	Backlog Backlog `json:"backlog,omitzero"`
}

// Timed reports whether the trial's speed means anything: it was under load,
// and ran to its end.
func (t *Trial) Timed() bool { return !t.Params.Scripted() && t.Error == "" && t.Seconds > 0 }

// Struck reports whether lockbench caused a fault in the trial.
func (t *Trial) Struck() bool {
	return slices.ContainsFunc(t.Faults, func(f Fault) bool { return !f.Noticed })
}

// Outage is a time in which the lock could not grant some free key.
type Outage struct {
	FromMS float64 `json:"from_ms"`
	ToMS   float64 `json:"to_ms"`
}

// Check is one claim about a trial, and what was seen.
type Check struct {
	Claim    string `json:"claim"`
	Met      bool   `json:"met"`
	Observed string `json:"observed"`
	// Unjudged means that the trial could show neither that the claim holds nor
	// that it fails. Met is then false.
	Unjudged bool `json:"unjudged,omitempty"`
	// Timing is set if the check records that a script struck its fault at one
	// moment. It is met even if that broke the lock, which is for the verdict to say.
	Timing Timing `json:"timing,omitzero"`
}

// Missed reports whether the claim was seen to fail.
func (c Check) Missed() bool { return !c.Met && !c.Unjudged }

// Attempts counts what did not end in a grant or a clean release. A request
// makes attempts until it is granted or its timeout passes.
type Attempts struct {
	Busy        int64 `json:"busy"`
	Timeout     int64 `json:"timeout"`
	NoQuorum    int64 `json:"no_quorum"`
	ServerError int64 `json:"server_error"`
	Unknown     int64 `json:"unknown"`
	// GaveUp and NeverStarted count requests: those that tried until their
	// timeout, and those whose timeout passed before a client was free.
	GaveUp       int64 `json:"gave_up"`
	NeverStarted int64 `json:"never_started"`
	// NotHeld and ReleaseFailed count releases: those that found the lock gone,
	// and those that ended in an error.
	NotHeld       int64 `json:"not_held"`
	ReleaseFailed int64 `json:"release_failed"`
}

// Exposure is how hard exclusion was tested. With no contended grant and no
// challenge, "held" proves nothing.
type Exposure struct {
	Grants int64 `json:"grants"` // every grant that was checked
	// Contended counts the grants of a key that another client held or wanted
	// between the request and the release.
	Contended int64 `json:"contended"`
	Struck    int64 `json:"struck"` // holds that a fault struck
	// Challenges counts the times that a witness, on another instance, tried for
	// a key that a witness held. Witnesses are in no other count here but Struck.
	Challenges int64 `json:"challenges,omitempty"`
	// Tokens counts the grants that came with a fencing token.
	Tokens int64 `json:"tokens,omitempty"`
	// Renewed counts the holds that outlasted the TTL on a lease that reported renewal.
	Renewed int64 `json:"renewed,omitempty"`
}

// Cost is what the grants took from the clients and the servers.
type Cost struct {
	// CommandsPerGrant and RoundTripsPerGrant are counted on the wire. They are
	// 0 for a lock that does not connect through lockimpl.Target.
	CommandsPerGrant   float64 `json:"commands_per_grant"`
	RoundTripsPerGrant float64 `json:"round_trips_per_grant"`
	// ServerCommandsPerGrant is the masters' own count, which includes the
	// commands that scripts run.
	ServerCommandsPerGrant float64 `json:"server_commands_per_grant"`
	AllocsPerGrant         float64 `json:"allocs_per_grant"`
	// ClientCPU and ServerCPU are in cores: 1 is one core kept busy.
	ClientCPU float64 `json:"client_cpu"`
	ServerCPU float64 `json:"server_cpu"`
}

// Deployment is what the running servers said of themselves.
type Deployment struct {
	Runtime string `json:"runtime"`
	Image   string `json:"image,omitempty"`
	Server  string `json:"server"` // "redis 7.0.15"
	// Network is how clients reached the nodes: loopback, container-address,
	// published-port or remote.
	Network string `json:"network"`
	Storage string `json:"storage,omitempty"` // where the data was
	// FsyncMS is the median time of one sync there; 0 if it was not measured.
	FsyncMS float64 `json:"fsync_ms"`
	ReadyMS float64 `json:"ready_ms"`
	// Reused means that an earlier trial had run on the same servers.
	Reused   bool              `json:"reused,omitempty"`
	Masters  int               `json:"masters"`
	Replicas int               `json:"replicas"`
	Settings map[string]string `json:"settings,omitempty"`
}

// Interval is one slice of the measured window. Requests fall in the interval
// in which they were granted or gave up; those that ended after the window add
// their latency, but no grant, to the last.
type Interval struct {
	StartMS         float64 `json:"start_ms"`
	EndMS           float64 `json:"end_ms"`
	Grants          int64   `json:"grants"`
	GrantsPerSecond float64 `json:"grants_per_second"`
	Violations      int64   `json:"violations"`
	Acquire         Latency `json:"acquire_ms"`
	Hold            Latency `json:"hold_ms"`
	Release         Latency `json:"release_ms"`
	// Arrivals, and the most requests that waited at once, are set if the rate has stages.
	Arrivals int64 `json:"arrivals,omitempty"`
	Backlog  int64 `json:"backlog,omitempty"`
}

// Fault is one fault as it happened.
type Fault struct {
	Kind string `json:"kind"`
	Spec string `json:"spec"`           // as the fault setting takes it
	Node int    `json:"node,omitempty"` // from 1; 0 for a fault in a holder
	// AtMS is when it struck, and HealedMS when it was undone.
	AtMS       float64 `json:"at_ms"`
	HealedMS   float64 `json:"healed_ms"`
	TookEffect bool    `json:"took_effect"`
	Evidence   string  `json:"evidence"`
	Emulated   bool    `json:"emulated,omitempty"`
	// Noticed marks what lockbench did not do but saw: a failover, a restart or a
	// resharding of an existing deployment. It has no Spec.
	Noticed bool `json:"noticed,omitempty"`
	// Lost is the way in which the deployment was seen to lose keys, if it did.
	Lost Cause `json:"lost,omitempty"`
	// LossWindowMS is how far back a power loss reached.
	LossWindowMS float64 `json:"loss_window_ms,omitempty"`
	HoldsHit     int64   `json:"holds_hit"` // holds that were open while it lasted
	// RecoveryMS runs from the strike to the end of the last outage that began
	// under the fault, or, after a crash, to the next grant of that key. It is 0
	// if locks could be had throughout.
	RecoveryMS float64 `json:"recovery_ms"`
}

// Violation is a grant made while another hold on the key was open or, with the
// cause ReleaseBeforeCommit, while the sale of the last was not yet committed.
type Violation struct {
	Key   string  `json:"key"`
	AtMS  float64 `json:"at_ms"`
	Cause Cause   `json:"cause"`
	// Earlier was open when Later was granted.
	Earlier Hold `json:"earlier"`
	Later   Hold `json:"later"`
	// Releaser is the stale holder behind a foreign release.
	Releaser *Hold `json:"releaser,omitempty"`
	// Fault is the place in Trial.Faults, from 1, of the fault that is the cause.
	Fault int `json:"fault,omitempty"`
}

// Hold is one client's time with a key.
type Hold struct {
	Client   int `json:"client"`   // from 1
	Instance int `json:"instance"` // from 1
	// Witness means that the client was not one of the load's.
	Witness    bool    `json:"witness,omitempty"`
	AskedMS    float64 `json:"asked_ms"` // start of the attempt that was granted
	GrantedMS  float64 `json:"granted_ms"`
	LeaseEndMS float64 `json:"lease_end_ms"`
	// EndedMS is when release was called, or the holder crashed.
	EndedMS float64 `json:"ended_ms"`
	// ReleasedMS is when release returned.
	ReleasedMS float64 `json:"released_ms"`
	// CommittedMS is when a commit after the release returned.
	CommittedMS float64 `json:"committed_ms,omitempty"`
	Fence       uint64  `json:"fence,omitempty"`
}
