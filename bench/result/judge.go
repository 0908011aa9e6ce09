package result

import (
	"fmt"
	"strings"
)

// Ratio is a/b, or 0 if b is, so that results hold no NaN.
func Ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// Fairness is Jain's index of the shares; 0 if there is nothing to share.
func Fairness(shares []int64) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum += float64(share)
		squares += float64(share) * float64(share)
	}
	return Ratio(sum*sum, float64(len(shares))*squares)
}

// Add adds more to a.
func (a *Attempts) Add(more Attempts) {
	a.Busy += more.Busy
	a.Timeout += more.Timeout
	a.NoQuorum += more.NoQuorum
	a.ServerError += more.ServerError
	a.Unknown += more.Unknown
	a.GaveUp += more.GaveUp
	a.NeverStarted += more.NeverStarted
	a.NotHeld += more.NotHeld
	a.ReleaseFailed += more.ReleaseFailed
}

// Judge sets Verdict and Doubts from the rest. A breach that was seen stands,
// whatever else went wrong; held needs everything to have gone right.
func (t *Trial) Judge() {
	t.Doubts = nil
	if t.Error != "" {
		t.Doubts = append(t.Doubts, "the trial did not finish")
	} else if t.Grants == 0 {
		t.Doubts = append(t.Doubts, "no lock was granted")
	}
	t.Doubts = append(t.Doubts, t.Untested...)
	if t.OverrunsCut > 0 {
		t.Doubts = append(t.Doubts, "the trial ended before "+Count(t.OverrunsCut, "hold")+" could outlast the lease; raise duration")
	}
	for _, fault := range t.Faults {
		if !fault.TookEffect && !fault.Noticed {
			t.Doubts = append(t.Doubts, fmt.Sprintf("%q did not take effect: %s", fault.Spec, strings.TrimSuffix(fault.Evidence, ".")))
		}
	}
	switch {
	case t.Violations > 0 || t.Oversold > 0 || t.FenceRegressions > 0:
		t.Verdict = Violated
	case len(t.Doubts) > 0:
		t.Verdict = Inconclusive
	default:
		t.Verdict = Held
	}
}
