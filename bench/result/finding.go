package result

import "slices"

// Property is something that a lock must never do. Its name is stored, typed after
// --allow, and names a schedule's file, so it never changes.
type Property string

// The properties. docs/reference/verify.md defines each.
const (
	PropertyOverlap      Property = "overlap"
	PropertyNotTold      Property = "not-told"
	PropertyFence        Property = "fence"
	PropertyExpiredGrant Property = "expired-grant"
	PropertyInterference Property = "interference"
	PropertyStuck        Property = "stuck"
	PropertyOrphan       Property = "orphan"
	PropertyMissedWakeup Property = "missed-wakeup"
	PropertyMinority     Property = "minority"
)

// Properties lists every property, in the order that reports use.
var Properties = []Property{
	PropertyOverlap, PropertyNotTold, PropertyFence, PropertyExpiredGrant, PropertyInterference,
	PropertyStuck, PropertyOrphan, PropertyMissedWakeup, PropertyMinority,
}

// Harm is what a finding does to the lock's users.
type Harm string

// The harms.
const (
	// BreaksExclusion means that two clients can work on the guarded thing at once.
	BreaksExclusion Harm = "breaks exclusion"
	// CostsTime means that clients wait for a lock that they should have.
	CostsTime Harm = "costs time"
)

// Schedules is what a search, or the replay of one schedule, played and found.
type Schedules struct {
	// Played counts the schedules, without the replays that prove and shrink findings.
	Played int64 `json:"played"`
	// Seconds is the time in which they were played.
	Seconds float64 `json:"seconds"`
	// Unsteady counts the suspicions that did not come again, and so are no findings.
	Unsteady int64 `json:"unsteady"`
	// TTLs are those that the lock was searched with.
	TTLs []string `json:"ttls"`
	// Properties has each of Properties, in order.
	Properties []Tested `json:"properties"`
	// Coverage says which of the lock's commands met which faults.
	Coverage []Coverage `json:"coverage,omitempty"`
	// Steps counts the faults that strike no single command, such as crash, by name.
	Steps map[string]int64 `json:"steps,omitempty"`
	// Findings has the shortest schedule for each property that broke.
	Findings []Finding `json:"findings,omitempty"`
	// Notes are things that were seen, and fail no lock.
	Notes []string `json:"notes,omitempty"`
	// Events are those of a replay in which nothing broke.
	Events []Event `json:"events,omitempty"`
}

// Tested is how often a property was put to the test.
type Tested struct {
	Property Property `json:"property"`
	// Schedules counts those in which it could have broken.
	Schedules int64 `json:"schedules"`
	// NotApplicable, if set, says why this lock cannot break it.
	NotApplicable string `json:"not_applicable,omitempty"`
	// Doubt, if set, says why a suspicion was neither proven nor refuted.
	Doubt string `json:"doubt,omitempty"`
}

// Coverage is one of the lock's commands, and the faults that it met.
type Coverage struct {
	// During is the call that sent it: acquire, release, or background for none.
	During string `json:"during"`
	// Command is its name. A script also has the start of its SHA-1.
	Command string `json:"command"`
	Sent    int64  `json:"sent"`
	// Met counts the strikes by the name of the step, such as drop-reply.
	Met map[string]int64 `json:"met,omitempty"`
}

// Finding is a schedule that breaks a property, and did so again on replay.
type Finding struct {
	Property Property `json:"property"`
	Harm     Harm     `json:"harm"`
	// Allowed means that the user has waived it, so it does not fail the lock.
	Allowed bool `json:"allowed,omitempty"`
	// Summary is one sentence on what broke. Story tells how, a sentence at a time.
	Summary string   `json:"summary"`
	Story   []string `json:"story"`
	// TTL and Steps are the schedule, as its file has them.
	TTL   string   `json:"ttl"`
	Steps []string `json:"steps"`
	// File is where the schedule was saved, from the folder of the results. Command
	// plays it, from the folder in which the search ran.
	File    string `json:"file,omitempty"`
	Command string `json:"command,omitempty"`
	// It broke the property in Broke of Replays plays on new instances.
	Broke   int `json:"broke"`
	Replays int `json:"replays"`
	// SeenMS is how long after the search began it was first seen, and ProvenMS
	// when it had been shrunk and proven.
	SeenMS   float64 `json:"seen_ms"`
	ProvenMS float64 `json:"proven_ms"`
	// Events are those of one replay, up to the break.
	Events []Event `json:"events"`
}

// EventKind is what sort of thing happened in a schedule.
type EventKind string

// The kinds of event.
const (
	// EventAcquire and EventRelease begin a client's call. EventGranted, EventRefused
	// and EventReleased end it. EventTold is the lock telling a holder of its loss.
	EventAcquire  EventKind = "acquire"
	EventGranted  EventKind = "granted"
	EventRefused  EventKind = "refused"
	EventRelease  EventKind = "release"
	EventReleased EventKind = "released"
	EventTold     EventKind = "told"
	// EventCommand goes from an instance to a node, and EventReply comes back.
	EventCommand EventKind = "command"
	EventReply   EventKind = "reply"
	// EventFault is a step that is no call: a crash, a lost key, a heal.
	EventFault EventKind = "fault"
	// EventBroke is the moment at which the property broke.
	EventBroke EventKind = "broke"
)

// Event is one thing that happened in a schedule. Its Text comes from the lock or the
// server, so it needs escaping.
type Event struct {
	AtMS float64   `json:"at_ms"` // from the schedule's start
	Kind EventKind `json:"kind"`
	// Client is A, B, C, A2 or Z. A command and a reply have the name of their
	// instance, which is that of its first client: A also for A2, and C also for Z.
	Client string `json:"client,omitempty"`
	Node   int    `json:"node,omitempty"` // from 1
	Text   string `json:"text"`
	// Fault is the step that struck a command or a reply, such as hold-reply. One that
	// was held comes twice: with Fault when it was caught, and with Late when it arrived.
	Fault string `json:"fault,omitempty"`
	Late  bool   `json:"late,omitempty"`
	// A grant has LeaseEndMS, and Fence if it has a token. A release has LeaseEndMS as
	// it then stood, and its end has NotHeld if the lock said so.
	LeaseEndMS float64 `json:"lease_end_ms,omitempty"`
	Fence      uint64  `json:"fence,omitempty"`
	NotHeld    bool    `json:"not_held,omitempty"`
}

// Failures are the findings that have not been waived.
func (s *Schedules) Failures() []Finding {
	return slices.DeleteFunc(slices.Clone(s.Findings), func(f Finding) bool { return f.Allowed })
}
