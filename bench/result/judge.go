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
		if !fault.TookEffect {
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

// Caveats says where the figures of a load that was generated on a number of
// cores tell less about Redis than they seem to.
func (t *Trial) Caveats(cores int) []string {
	var caveats []string
	say := func(format string, args ...any) { caveats = append(caveats, fmt.Sprintf(format, args...)) }
	if t.Params.Keys != "own" && t.Exposure.Grants > 0 && t.Exposure.Contended == 0 {
		say("no two clients wanted a key at once, so exclusion was not tested; use fewer keys, or a longer hold")
	}
	if len(t.Faults) > 0 && t.Exposure.Struck == 0 {
		say("no fault struck a hold; use a longer hold")
	}
	if t.HoldsCut > 0 {
		say("the end of the trial cut some holds short, so hold times and waits are understated; raise duration")
	}
	if t.Unrecovered {
		say("it had not recovered when the trial ended, so the times unavailable and to recover are lower bounds; raise duration")
	}

	used := t.Cost.ClientCPU
	if t.Deployment.Network != "remote" {
		used += t.Cost.ServerCPU
	}
	serverSpare := t.Cost.ServerCPU < 0.8*float64(t.Deployment.Masters)
	if serverSpare && used > 0.9*float64(cores) && t.Cost.ClientCPU > t.Cost.ServerCPU {
		say("the generator, not Redis, was the limit: it used %.1f of %d cores, and Redis %.1f", t.Cost.ClientCPU, cores, t.Cost.ServerCPU)
	}
	if t.Params.Rate == 0 {
		return caveats
	}
	if t.Lag.P99 > 1 && t.Lag.P99 > t.Acquire.P99/4 {
		say("the generator, not Redis, was late: its p99 lag of %.1f ms is part of the latency; free a core, or lower the rate", t.Lag.P99)
	}
	if queued := 1 - Ratio(float64(t.Lag.Count), float64(t.Acquire.Count)); t.Acquire.Count > 0 && queued > 0.5 && serverSpare {
		say("the generator, not Redis, may have been the limit: %.0f%% of arrivals found all %d clients busy; raise clients",
			100*queued, t.Params.Clients)
	}
	return caveats
}
