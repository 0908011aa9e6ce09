package advise

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// leastRate gives a trial of leastWindow enough requests for a p99.
	leastRate   = 200
	leastWindow = 3 * time.Second
	leastWarmup = 300 * time.Millisecond
	// leastTimeout is how long a request waits for its lock, unless the
	// objective allows more.
	leastTimeout = 5 * time.Second
)

// trialLoad is the user's load as trials run it. A low rate would give too few
// requests to judge, so rate and keys are multiplied by scale: each key then has
// the same load as before, and the servers have more.
func (a *Adviser) trialLoad() (load workloads.Load, scale int) {
	load, scale = a.given.Load.WithDefaults(), 1
	if load.Keys.Own {
		load.Keys.Skew = 0
	}
	if load.Keys.Skew == 0 {
		scale = min(int(math.Ceil(leastRate/load.Rate)), workloads.MaxKeys/max(1, load.Keys.Count))
	}
	if scale > 1 {
		load.Rate, load.Keys.Count = significant(load.Rate*float64(scale), 3, math.Round), load.Keys.Count*scale
	}

	// The warm-up outlasts most holds. Otherwise the window would begin with every key
	// free, and understate contention.
	usual := a.work.Quantile(0.95).Round(100 * time.Millisecond)
	requests := max(leastRate*leastWindow.Seconds(), 1.2*float64(a.samplesNeeded()))
	enough := time.Duration(requests / load.Rate * float64(time.Second)).Round(time.Second)
	load.Warmup = max(leastWarmup, usual)
	load.Duration = cmp.Or(a.given.Load.Duration, max(leastWindow, 2*usual, min(enough, a.demands.Budget/10)))
	// The timeout is longer than the objective allows, so that a request that gives up
	// counts against it.
	load.Timeout = leastTimeout
	for slices.ContainsFunc(a.given.SLO, func(t plan.Threshold) bool { return meets(t, load.Timeout) }) {
		load.Timeout *= 2
	}
	// Three times the clients that are busy on average, so that no arrival waits for one.
	busy := load.Rate * (a.work.mean + a.given.Servers.RTT + a.given.Servers.DiskLatency + 100*time.Millisecond).Seconds()
	load.Clients = max(load.Clients, load.Instances, min(roundCount(3*busy), workloads.MaxClients))
	return load, scale
}

// hottestKeyRate is the arrivals a second for the most wanted key.
func hottestKeyRate(load workloads.Load) float64 {
	if load.Keys.Own {
		return 0
	}
	weights := float64(load.Keys.Count)
	if skew := load.Keys.Skew; skew > 0 {
		weights = 0
		for n := 1; n <= load.Keys.Count; n++ {
			weights += math.Pow(float64(n), -skew)
		}
	}
	return load.Rate / weights
}
