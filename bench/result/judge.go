package result

import (
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/internal/wording"
)

// Judge sets Verdict and Doubts from the rest. A breach that was seen stands,
// whatever else went wrong; held needs everything to have gone right.
func (t *Trial) Judge() {
	t.Doubts = nil
	switch {
	case t.Error != "":
		t.Doubts = append(t.Doubts, "the trial did not finish")
	case t.Schedules != nil && t.Schedules.Played == 0:
		t.Doubts = append(t.Doubts, "no schedule was played")
	case t.Schedules == nil && t.Grants == 0:
		t.Doubts = append(t.Doubts, "no lock was granted")
	}
	t.Doubts = append(t.Doubts, t.Untested...)
	if t.OverrunsCut > 0 {
		t.Doubts = append(t.Doubts, "the trial ended before "+wording.Count(t.OverrunsCut, "hold")+" could outlast the lease; raise duration")
	}
	for _, fault := range t.Faults {
		if !fault.TookEffect && !fault.Noticed {
			t.Doubts = append(t.Doubts, fmt.Sprintf("%q did not take effect: %s", fault.Spec, strings.TrimSuffix(fault.Evidence, ".")))
		}
	}
	switch {
	case t.Violations > 0 || t.Oversold > 0 || t.FenceRegressions > 0 || t.Broken != "" || t.Deadlocks > 0 || len(t.failures()) > 0:
		t.Verdict = Violated
	case len(t.Doubts) > 0:
		t.Verdict = Inconclusive
	default:
		t.Verdict = Held
	}
}

// failures are the findings of the trial's schedules, if it has any, that fail the lock.
func (t *Trial) failures() []Finding {
	if t.Schedules == nil {
		return nil
	}
	return t.Schedules.Failures()
}
