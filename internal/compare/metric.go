package compare

import (
	"math"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
)

// metric is one figure of a trial. The statistics see only its loss: a scale on
// which more is worse, and on which a change is a difference.
type metric struct {
	name string
	read func(*result.Trial) float64
	// more means that more is better.
	more bool
	// leeway multiplies Rules.MinChange. It is 0 for a count.
	leeway float64
	// step is the smallest change of a count that matters.
	step float64
}

var (
	throughput = metric{name: "grants/s", more: true, leeway: 1, read: func(t *result.Trial) float64 { return t.GrantsPerSecond }}
	capacity   = metric{name: "capacity/s", more: true, leeway: 1, read: func(t *result.Trial) float64 { return t.Params.Rate }}
	p50        = metric{name: "p50 ms", leeway: 1, read: func(t *result.Trial) float64 { return t.Acquire.P50 }}
	p99        = metric{name: "p99 ms", leeway: 4, read: func(t *result.Trial) float64 { return t.Acquire.P99 }}

	commands       = metric{name: "commands", step: 0.1, read: func(t *result.Trial) float64 { return t.Cost.CommandsPerGrant }}
	roundTrips     = metric{name: "round trips", step: 0.1, read: func(t *result.Trial) float64 { return t.Cost.RoundTripsPerGrant }}
	serverCommands = metric{name: "server commands", step: 0.5, read: func(t *result.Trial) float64 { return t.Cost.ServerCommandsPerGrant }}
	allocations    = metric{name: "allocations", step: 0.5, read: func(t *result.Trial) float64 { return t.Cost.AllocsPerGrant }}

	speeds = []metric{throughput, p50, p99}
)

// Optional lists the names that Rules.Decide takes.
func Optional() []string { return []string{"p50", "p99"} }

// decides is true of throughput, and of the median latency where the rate is
// given. In a closed loop that median only mirrors the throughput, and a tail
// seldom settles on a shared machine.
func (r Rules) decides(m metric, p result.Params) bool {
	return m.more || m.name == p50.name && p.Open() || slices.ContainsFunc(r.Decide, func(name string) bool { return name+" ms" == m.name })
}

func (m metric) isCount() bool { return m.leeway == 0 }

// least stands in for a speed of 0, which has no logarithm.
const least = 1e-6

func (m metric) loss(value float64) float64 {
	switch {
	case m.isCount():
		return value
	case m.more:
		return -math.Log(max(value, least))
	}
	return math.Log(max(value, least))
}

// change turns a difference of losses into what Change holds.
func (m metric) change(loss float64) float64 {
	switch {
	case m.isCount():
		return loss
	case m.more:
		return math.Expm1(-loss)
	}
	return math.Expm1(loss)
}

// tolerance is the smallest loss that matters.
func (m metric) tolerance(rules Rules) float64 {
	switch {
	case m.isCount():
		return m.step
	case m.more:
		return m.loss(1 - m.leeway*rules.MinChange)
	}
	return m.loss(1 + m.leeway*rules.MinChange)
}

func (m metric) values(trials []*result.Trial) []float64 {
	values := make([]float64, len(trials))
	for i, t := range trials {
		values[i] = m.read(t)
	}
	return values
}

func (m metric) losses(trials []*result.Trial) []float64 {
	losses := m.values(trials)
	for i, value := range losses {
		losses[i] = m.loss(value)
	}
	return losses
}

// interval is an estimate of a loss, and its bounds.
type interval struct{ estimate, low, high float64 }

func unbounded(estimate float64) interval { return interval{estimate, math.Inf(-1), math.Inf(1)} }

func (i interval) verdict(tolerance float64) Verdict {
	switch {
	case i.low > tolerance:
		return Regressed
	case i.high < 0 && i.estimate < -tolerance:
		return Improved
	case i.high < tolerance:
		return Same
	}
	return Inconclusive
}

func (m metric) judge(base, next []*result.Trial, loss interval, rules Rules) Change {
	low, high := m.change(loss.low), m.change(loss.high)
	if math.IsInf(loss.high-loss.low, 0) {
		low, high = math.Inf(-1), math.Inf(1)
	}
	return Change{
		Metric: m.name, Count: m.isCount(), Base: result.Median(m.values(base)), New: result.Median(m.values(next)),
		Estimate: m.change(loss.estimate), Low: min(low, high), High: max(low, high),
		Verdict: loss.verdict(m.tolerance(rules)),
	}
}

// looksWorseThan reports a loss that is certain, and probably over tolerance.
// That keeps any metric from passing, even one that need not settle.
func (i interval) looksWorseThan(tolerance float64) bool { return i.low > 0 && i.estimate > tolerance }
