// Package caveat finds where a trial's figures tell less about Redis than they seem to.
package caveat

import (
	"fmt"
	"math"
	"strconv"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// saturated is the share of its time from which a key, a client or a core is a limit.
const saturated = 0.8

// Of returns the caveats of a load that was generated on a number of cores.
func Of(t *result.Trial, cores int) []string {
	e := t.Exposure
	return lists.Filter([]string{
		wording.When(t.Params.Keys != "own" && e.Grants > 0 && e.Contended+e.Challenges == 0,
			"no two clients wanted a key at once, so exclusion was not tested; use fewer keys, or a longer hold"),
		wording.When(t.Struck() && e.Struck == 0, "no fault struck a hold; use a longer hold"),
		wording.When(t.HoldsCut > 0, "the end of the trial cut some holds short, so hold times and waits are understated; raise duration"),
		wording.When(t.Unrecovered, "it had not recovered when the trial ended, so the times unavailable and to recover are lower bounds; raise duration"),
		wording.When(t.Params.Stages == "" && 2*t.TurnedAway > t.Grants,
			"most requests found their item sold out and did no work, so the speed is not that of selling; raise stock, or shorten duration"),
		limit(t, cores),
		wording.When(t.Params.Open() && t.Lag.P99 > 1 && t.Lag.P99 > t.Acquire.P99/4,
			fmt.Sprintf("the generator, not Redis, was late: its p99 lag of %.1f ms is part of the latency; free a core, or lower the rate", t.Lag.P99)),
	}, func(caveat string) bool { return caveat != "" })
}

// limit names what held the load back, if its arrivals queued for a client or its
// generator ran out of CPU. Clients that wait for a key or for a server cause both.
func limit(t *result.Trial, cores int) string {
	p, cost := t.Params, t.Cost
	used := cost.ClientCPU
	if t.Deployment.Network != "remote" {
		used += cost.ServerCPU
	}
	serverSpare := cost.ServerCPU < saturated*float64(t.Deployment.Masters)
	outOfCPU := serverSpare && used > 0.9*float64(cores) && cost.ClientCPU > cost.ServerCPU
	queued := 1 - stats.Ratio(float64(t.Lag.Count), float64(t.Acquire.Count))
	backlog := p.Open() && t.Acquire.Count > 0 && queued > 0.5
	if !backlog && !outOfCPU {
		return ""
	}
	symptom := wording.When(backlog, fmt.Sprintf("%.0f%% of arrivals found all %d clients busy, and ", 100*queued, p.Clients))
	rate, holdSeconds := max(p.Rate, t.GrantsPerSecond), t.Hold.Mean/1000
	hottest := rate * hottestShare(p)
	if p.Lock == "atomic" || p.Lock == "none" {
		hottest = 0 // its work is under no lock
	}
	a := t.Attempts
	// A client in a lock's queue is never told that the key is busy.
	queuedForKeys := p.Waiting == "queue" && float64(t.Exposure.Contended) > saturated*float64(t.Exposure.Grants)
	switch {
	case hottest*holdSeconds > saturated:
		return fmt.Sprintf("%sthe keys were the limit: the busiest was wanted %s times a second, for %s each time; use more keys, less skew or a shorter hold",
			symptom, wording.Digits(hottest), wording.Span(t.Hold.Mean))
	case rate*holdSeconds > saturated*float64(p.Clients):
		return fmt.Sprintf("%sthe clients were the limit: %s holds a second of %s each keep %s clients busy; raise clients",
			symptom, wording.Digits(rate), wording.Span(t.Hold.Mean), wording.Digits(math.Ceil(rate*holdSeconds)))
	case t.UnavailableMS > 1000*t.Seconds/10:
		return symptom + "an outage was the limit: the lock was unavailable for " + wording.Span(t.UnavailableMS)
	case 10*(a.ReleaseFailed+a.ServerError+a.Unknown) > t.Grants:
		return symptom + "failures were the limit: clients spent their time on calls that failed or got no answer"
	case a.Busy > t.Grants || queuedForKeys || hottest*(holdSeconds+t.Release.P50/1000) > saturated:
		return symptom + "the keys were the limit: clients spent their time waiting for keys that others held; use more keys, less skew or a shorter hold"
	case outOfCPU:
		return fmt.Sprintf("the generator, not Redis, was the limit: it used %.1f of %d cores, and Redis %.1f", cost.ClientCPU, cores, cost.ServerCPU)
	case !serverSpare:
		return ""
	}
	return symptom + "Redis had CPU to spare, so the clients may have been the limit; raise clients"
}

// hottestShare is the share of the requests that want the most popular key. It is 0
// if each client has its own.
func hottestShare(p result.Params) float64 {
	keys, _ := strconv.Atoi(p.Keys) // 0 for own
	var weights float64
	for rank := 1; rank <= keys; rank++ {
		weights += math.Pow(float64(rank), -p.Skew)
	}
	return stats.Ratio(1, weights)
}
