package result

import "github.com/lockbench/lockbench/internal/wording"

// Timing is one moment at which a script struck its fault.
type Timing struct {
	Name string `json:"name"`
	// Broke means that a second client got in.
	Broke bool `json:"broke"`
	// AllVotes marks a timing that broke a lock with a bare majority, played again
	// with the votes of all its nodes.
	AllVotes bool `json:"all_votes,omitempty"`
	// Granting is set if the node stayed down.
	Granting Granting `json:"granting,omitempty"`
}

// Title is the timing's name, with its votes if they were not the usual.
func (t Timing) Title() string { return t.Name + wording.When(t.AllVotes, ", with all votes") }

// String says how the timing came out.
func (t Timing) String() string {
	outcome := "the second client was refused"
	if t.Broke {
		outcome = "the second client got in"
	}
	return wording.Join("; ", t.Title()+": "+outcome, t.Granting.String())
}

// Granting says whether a lock grants a free key while one of its masters is down.
type Granting string

// The values of Granting.
const (
	GrantsGoOn          Granting = "goes-on"
	GrantsAfterElection Granting = "after-election"
	GrantsStop          Granting = "stops"
)

// String is empty for the empty Granting.
func (g Granting) String() string {
	switch g {
	case GrantsGoOn:
		return "grants went on"
	case GrantsAfterElection:
		return "grants went on once a replica was elected"
	case GrantsStop:
		return "grants stopped"
	}
	return string(g)
}

// Timings are those that the trial's script played, in order.
func (t *Trial) Timings() (timings []Timing) {
	for _, check := range t.Checks {
		if check.Timing != (Timing{}) {
			timings = append(timings, check.Timing)
		}
	}
	return timings
}
