package result

// Mark is what a card says in one row.
type Mark string

// The first three marks are for the contract's rows, the next four for the faults'
// rows, and the last for both.
const (
	MarkPass Mark = "pass"
	MarkFail Mark = "FAIL"
	// MarkUnchecked means that the check could not be carried out.
	MarkUnchecked Mark = "unchecked"

	MarkHeld     Mark = "held"
	MarkViolated Mark = "violated"
	// MarkFenced means that holders overlapped, and fencing stopped the harm.
	MarkFenced  Mark = "fenced"
	MarkUnknown Mark = "unknown"

	MarkNotApplicable Mark = "n/a"
)

// Outcome is what the mark means for the run.
func (m Mark) Outcome() Outcome {
	switch m {
	case MarkFail:
		return Unexpected
	case MarkUnchecked:
		return Undecided
	}
	return AsExpected
}

// Mark judges a trial of a card. A failure that was seen stands, whatever went
// wrong after it; a pass needs evidence.
func (t *Trial) Mark() Mark {
	if t.Params.Scenario == FaultScenario {
		switch {
		case t.Verdict == Held:
			return MarkHeld
		case t.Verdict != Violated:
			return MarkUnknown
		case t.FencedOff > 0 && t.Oversold+t.FenceRegressions == 0:
			return MarkFenced
		}
		return MarkViolated
	}
	switch {
	case t.Expected == Held && t.Verdict == Violated, len(t.missed()) > 0:
		return MarkFail
	case t.Error != "", t.Verdict == Inconclusive, len(t.unjudged()) > 0:
		return MarkUnchecked
	case len(t.Checks) > 0, t.Expected == Held && t.Exposure.Contended+t.Exposure.Challenges > 0:
		return MarkPass
	}
	return MarkUnchecked
}
