package advise

import (
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/wording"
)

// Advice is the answer, with all that stands behind it.
type Advice struct {
	// Outcome is AsExpected with a Choice, Unexpected if nothing meets the
	// demands, and Undecided if that is not known.
	Outcome  result.Outcome
	Headline string
	Asked    []Fact
	// Accepted is the overrun risk, and MaxBlocked the time, that were demanded.
	Accepted   float64
	MaxBlocked time.Duration
	Took       time.Duration

	Choice *Choice
	// Next says, without a Choice, which demand to relax or why there is no answer.
	Next []string
	// WayOut is set, without a Choice, if a key is too hot for a lock.
	WayOut *WayOut
	// Options are the designs up to the choice, cheapest first. Dearer counts the rest.
	Options []Option
	Dearer  int

	// Curve predicts overruns without renewal, by rising TTL.
	Curve    []CurvePoint
	Overruns []Overrun
	Blocked  []Blocked
	Modes    []Mode

	// Risks remain with the Choice. Notes say how the measuring departed from the
	// demands, and what was left unmeasured.
	Risks, Notes []string
}

// Fact is a named value, and the reason for it if it was chosen.
type Fact struct{ Name, Value, Why string }

// Choice is the recommendation.
type Choice struct {
	Design Design
	Lease  Lease
	// Facts are Design and Lease in words.
	Facts []Fact
	// Survives has the faults that it was tried under, and what surviving each
	// means. Uncovered has every other fault, and why.
	Survives, Uncovered []Fact
	// Proofs begin with the confirmation, the contention and the crashed holder.
	Proofs []Proof
	// Config is lines for redis.conf, and Plan repeats the Proofs.
	Config, Plan string

	experiments []experiment
}

// Confirmation is the user's load, with the recommended times and a fresh seed.
func (c *Choice) Confirmation() Proof { return c.Proofs[0] }

// Contention is the trial in which clients fought for a few keys.
func (c *Choice) Contention() Proof { return c.Proofs[1] }

func (c *Choice) crashedHolder() Proof { return c.Proofs[2] }

// Proof is a trial that the choice passed.
type Proof struct {
	Seen  string
	Trial *result.Trial
}

// Status is what became of an option.
type Status string

// The statuses. A trial showed that a Rejected option fails; none showed it of
// one that is RuledOut.
const (
	Recommended Status = "recommended"
	Rejected    Status = "rejected"
	RuledOut    Status = "ruled out"
	Undecided   Status = "undecided"
)

// Option is a design that was considered.
type Option struct {
	Design Design
	Status Status
	Reason string
	// Trial is the measurement behind Reason, or nil.
	Trial *result.Trial

	// demand is the one that it does not meet, and gap is why, if the rules say so.
	demand demand
	gap    gap
}

// Sentence is Reason, to stand alone.
func (o Option) Sentence() string {
	if o.Trial != nil && (o.Status == Rejected || o.Status == Undecided) {
		return "Measured: " + o.Reason + "."
	}
	return wording.Capitalize(o.Reason) + "."
}

// bareReason is Reason without the words that say how it is known.
func (o Option) bareReason() string {
	return strings.TrimPrefix(strings.TrimPrefix(o.Reason, byArithmetic), byDesign)
}

// demand names one of the Demands.
type demand string

const (
	demandRate    demand = "--rate"
	demandSLO     demand = "--slo"
	demandSurvive demand = "--survive"
	demandBlocked demand = "--max-blocked"
	demandWaiting demand = "--waiting"
	// demandExclusion and demandTopology are what the lock itself must do: keep
	// holders apart with no fault, and run on the topology.
	demandExclusion demand = "exclusion"
	demandTopology  demand = "--topology"
)

// CurvePoint is the predicted share of work that takes longer than a TTL.
type CurvePoint struct {
	TTL time.Duration
	Estimate
}

// Overrun checks the prediction at a TTL short enough for overruns to be counted.
type Overrun struct {
	TTL time.Duration
	// Low and High bound the prediction.
	Low, High float64
	// Measured counts the releases for which Redis had already expired the key.
	Measured Share
}

// Agrees reports whether the two intervals overlap.
func (o Overrun) Agrees() bool {
	low, high := o.Measured.Interval()
	return low <= o.High && o.Low <= high
}

// Blocked is how long a crashed holder kept its key from others.
type Blocked struct{ TTL, For time.Duration }

// Mode is what an fsync mode costs and loses, for lua on a single node.
type Mode struct {
	Fsync containers.Fsync
	// Peak is a closed loop on own keys, and Load is the user's. Either is nil if
	// it was not measured.
	Peak, Load *result.Trial
	// Strikes counts power losses under load, and Losses those that took
	// acknowledged writes. LossWindow is the furthest that one reached back.
	Strikes, Losses int
	LossWindow      time.Duration
}

// Unbounded reports whether the mode lost all that the trial had written, so
// that LossWindow is only the trial's age.
func (m Mode) Unbounded() bool {
	return m.Losses > 0 && (m.Fsync == containers.FsyncOff || m.Fsync == containers.FsyncNo)
}
