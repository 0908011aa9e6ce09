package compare

import (
	"math"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/wording"
)

// criterion is a metric that the regression check judges. The statistics see only
// its loss: a scale on which more is worse, and on which a change is a difference.
type criterion struct {
	metric.Metric
	// One of these three gives the smallest loss that matters. leeway multiplies
	// Rules.MinChange, step is added to an exact count, and factor multiplies a count
	// that timing has a part in.
	leeway, step, factor float64
}

var (
	throughput = criterion{Metric: metric.Named("grants-per-second"), leeway: 1}
	p50        = criterion{Metric: metric.Named("acquire-p50-ms"), leeway: 1}
	p99        = criterion{Metric: metric.Named("acquire-p99-ms"), leeway: 4}
	// capacity is the rate of a search's best step: a setting, and so no row of metric.All.
	capacity = criterion{leeway: 1, Metric: metric.Metric{
		Heading: "capacity/s", Unit: metric.Number, HigherIsBetter: true,
		Read: func(t *result.Trial) float64 { return t.Params.Rate },
	}}

	commands       = criterion{Metric: metric.Named("commands-per-grant"), step: 0.1}
	roundTrips     = criterion{Metric: metric.Named("round-trips-per-grant"), step: 0.1}
	serverCommands = criterion{Metric: metric.Named("server-commands-per-grant"), step: 0.5}
	allocations    = criterion{Metric: metric.Named("allocs-per-grant"), step: 0.5}

	// These two include every retry, so they show how a lock waits.
	loadCommands       = underLoad(commands)
	loadServerCommands = underLoad(serverCommands)

	speeds = []criterion{throughput, p50, p99}
)

// underLoad is a count as the whole load makes it. How often a waiter asks depends
// on the machine, so only a doubling matters. A broken backoff costs far more.
func underLoad(count criterion) criterion {
	count.Heading = "commands under load"
	return criterion{Metric: count.Metric, factor: 2}
}

// Optional lists the names that Rules.Decide takes.
func Optional() []string { return []string{p50.Heading, p99.Heading} }

// decides is true of throughput, and of the median latency where the rate is
// given. In a closed loop that median only mirrors the throughput, and a tail
// seldom settles on a shared machine.
func (r Rules) decides(m criterion, p result.Params) bool {
	return m.HigherIsBetter || m.Name == p50.Name && p.Open() || slices.Contains(r.Decide, m.Heading)
}

func (m criterion) isCount() bool { return m.step > 0 }

// least stands in for a speed of 0, which has no logarithm.
const least = 1e-6

func (m criterion) loss(value float64) float64 {
	switch {
	case m.isCount():
		return value
	case m.HigherIsBetter:
		return -math.Log(max(value, least))
	}
	return math.Log(max(value, least))
}

// value is the inverse of loss.
func (m criterion) value(loss float64) float64 {
	if m.isCount() {
		return loss
	}
	if value := 1 + m.change(loss); value > 2*least {
		return value
	}
	return 0
}

// change turns a difference of losses into what Change holds.
func (m criterion) change(loss float64) float64 {
	switch {
	case m.isCount():
		return loss
	case m.HigherIsBetter:
		return math.Expm1(-loss)
	}
	return math.Expm1(loss)
}

// tolerance is the smallest loss that matters.
func (m criterion) tolerance(rules Rules) float64 {
	switch {
	case m.isCount():
		return m.step
	case m.factor > 0:
		return m.loss(m.factor)
	case m.HigherIsBetter:
		return m.loss(1 - m.leeway*rules.MinChange)
	}
	return m.loss(1 + m.leeway*rules.MinChange)
}

// grain is the size of difference that a paired comparison's bets are fitted to. The
// noise of a count under load is far smaller than the doubling that matters.
func (m criterion) grain(rules Rules) float64 {
	if m.factor > 0 {
		return m.tolerance(rules) / 8
	}
	return m.tolerance(rules)
}

func (m criterion) values(trials []*result.Trial) []float64 {
	values := make([]float64, len(trials))
	for i, t := range trials {
		values[i] = m.Read(t)
	}
	return values
}

func (m criterion) losses(trials []*result.Trial) []float64 {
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

// judge takes the base's typical figure, as a loss. The new side's figure follows
// from it and the estimate: one that was taken by itself could contradict the change.
func (m criterion) judge(base float64, loss interval, rules Rules) Change {
	low, high := m.change(loss.low), m.change(loss.high)
	if math.IsInf(loss.high-loss.low, 0) {
		low, high = math.Inf(-1), math.Inf(1)
	}
	return Change{
		Metric: m.Heading + wording.When(m.Unit == metric.Millis, " ms"),
		Count:  m.isCount(), Base: m.value(base), New: m.value(base + loss.estimate),
		Estimate: m.change(loss.estimate), Low: min(low, high), High: max(low, high),
		Verdict: loss.verdict(m.tolerance(rules)),
	}
}

// looksWorseThan reports a loss that is certain, and probably over tolerance.
// That keeps any metric from passing, even one that need not settle.
func (i interval) looksWorseThan(tolerance float64) bool { return i.low > 0 && i.estimate > tolerance }
