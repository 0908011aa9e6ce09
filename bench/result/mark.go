package result

import "slices"

// Mark is what a card says in one row.
type Mark string

// The first two marks are for the contract's rows, the next four for the faults'
// rows, and the rest for both.
const (
	MarkPass Mark = "pass"
	// MarkUnchecked means that the check could not be carried out.
	MarkUnchecked Mark = "unchecked"

	MarkHeld     Mark = "held"
	MarkViolated Mark = "violated"
	// MarkFenced means that holders overlapped, and fencing stopped the harm.
	MarkFenced  Mark = "fenced"
	MarkUnknown Mark = "unknown"

	MarkFail Mark = "FAIL"
	// MarkAllowed is a failure that the user has waived.
	MarkAllowed       Mark = "allowed"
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
// wrong after it; a pass needs evidence. A search has the worst mark of its properties.
func (t *Trial) Mark() Mark {
	mark := t.markUnwaived()
	if mark == MarkFail && t.Allowed {
		return MarkAllowed
	}
	return mark
}

func (t *Trial) markUnwaived() Mark {
	switch {
	case t.LockFaults() > 0:
		return MarkFail
	case t.Schedules != nil:
		return t.worstProperty()
	case t.Params.Scenario == FaultScenario:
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

func (t *Trial) worstProperty() Mark {
	for _, mark := range []Mark{MarkFail, MarkUnchecked, MarkAllowed} {
		if len(t.propertiesMarked(mark)) > 0 {
			return mark
		}
	}
	return MarkPass
}

func (t *Trial) propertiesMarked(mark Mark) []Property {
	return slices.DeleteFunc(slices.Clone(Properties), func(p Property) bool { return t.MarkOf(p) != mark })
}

// MarkOf judges one property by a search, as Mark does a trial.
func (t *Trial) MarkOf(p Property) Mark {
	if t.Schedules == nil {
		return MarkUnchecked
	}
	finding, found := t.Schedules.FindingOf(p)
	tested := t.Schedules.TestsOf(p)
	switch {
	case found && finding.Allowed:
		return MarkAllowed
	case found:
		return MarkFail
	case tested.NotApplicable != "":
		return MarkNotApplicable
	case len(t.Doubts) > 0, tested.Schedules == 0, tested.Doubt != "":
		return MarkUnchecked
	}
	return MarkPass
}
