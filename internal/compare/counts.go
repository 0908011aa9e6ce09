package compare

import (
	"math"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/lockimpl"
)

// A stored trial's counts cover its whole load, so the machine has a part in
// them: it sets how many grants share the cost of connecting, how often a key is
// found busy, and how many pipelined commands share a round trip. The first two
// can be bounded. The third cannot, except with one client or no pipeline.
const (
	// Connecting costs at most this many commands for each client and master.
	setupCommands = 8
	// A run's fixed allocations, and the lag of the runtime's counter, are
	// within this.
	setupAllocations = 5000
	// mostRetries, for each grant, is where the bounds stop being of use.
	mostRetries = 0.25
)

// storedCounts compares what a grant costs. It needs no repetitions.
func storedCounts(base, next []*result.Trial, rules Rules) (changes []Change) {
	both := slices.Concat(base, next)
	for _, m := range []criterion{commands, roundTrips, allocations} {
		if slices.Min(m.values(both)) == 0 {
			continue // not counted for this lock
		}
		typical := stats.Median(m.values(base))
		loss := unbounded(stats.Median(m.values(next)) - typical)
		gated := allSteady(m, both)
		if gated {
			baseLow, baseHigh := cleanCost(m, base)
			nextLow, nextHigh := cleanCost(m, next)
			loss.low, loss.high = nextLow-baseHigh, nextHigh-baseLow
		}
		change := m.judge(typical, loss, rules)
		if !gated {
			change.Verdict = NotGated
		}
		// Bounds that contention has widened would not narrow with repetitions.
		change.Decides = gated && loss.high-loss.low < m.step
		changes = append(changes, change)
	}
	return changes
}

// loadCount chooses the count that shows how a lock waits, if both sides have one.
// The servers' own stands in for a lock whose connections lockbench does not see,
// unless others may be using the servers too. A fault makes retries a matter of luck.
func loadCount(p result.Params, base, next []*result.Trial) (m criterion, ok bool) {
	counted := func(m criterion) bool { return min(stats.Median(m.values(base)), stats.Median(m.values(next))) > 0 }
	switch {
	case p.Fault != "" || p.SLO != "":
		return m, false
	case counted(loadCommands):
		return loadCommands, true
	}
	return loadServerCommands, p.Redis == "" && counted(loadServerCommands)
}

func allSteady(m criterion, trials []*result.Trial) bool {
	return !slices.ContainsFunc(trials, func(t *result.Trial) bool { return !steady(m, t) })
}

// steady reports whether cleanCost can take the machine out of a count.
func steady(m criterion, t *result.Trial) bool {
	p := t.Params
	switch {
	case p.Fault != "" || p.Renew || p.SLO != "" || retries(t) > mostRetries:
		return false
	case m.Name == roundTrips.Name:
		return p.Clients == 1 || p.Transport == string(lockimpl.Pool) || t.Cost.RoundTripsPerGrant == t.Cost.CommandsPerGrant
	case m.Name == allocations.Name:
		return p.Clients == 1
	}
	return true
}

// retries is the failed attempts for each grant. A lock that waits by itself
// reports none, so its contended grants stand in for them.
func retries(t *result.Trial) float64 {
	a := t.Attempts
	failed := stats.Ratio(float64(a.Busy+a.Timeout+a.NoQuorum+a.ServerError+a.Unknown), float64(t.Grants))
	if a.Busy == 0 {
		failed += stats.Ratio(float64(t.Exposure.Contended), float64(t.Exposure.Grants))
	}
	return failed
}

// cleanCost bounds the cost of a grant at the first attempt, over all the trials.
// A failed attempt is taken to cost between nothing and as much as a grant.
func cleanCost(m criterion, trials []*result.Trial) (low, high float64) {
	low = math.Inf(1)
	for _, t := range trials {
		setup := float64(setupCommands * t.Params.Clients * max(1, t.Deployment.Masters))
		if m.Name == allocations.Name {
			setup = setupAllocations
		}
		low = min(low, (m.Read(t)-stats.Ratio(setup, float64(t.Exposure.Grants)))/(1+retries(t)))
		high = max(high, m.Read(t))
	}
	return low, high
}
