package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/stats"
)

// Group is the repetitions of one combination of settings.
type Group struct {
	Label  label.Label // sets it apart within its section, scenario or search
	Title  string      // sets it apart within the run
	Trials []*result.Trial

	// Safety has their Params and the sums of their counts. Its UnavailableMS and
	// RecoveryMS are the worst of any repetition. Its latencies and Stages are those of all
	// the samples of the Rate.N repetitions that ran to their end.
	Safety
	Rate stats.Spread // in grants a second

	seller string // set for one of Summary.Sales
}

// newGroup sets all but the latencies, which take time to decode.
func newGroup(trials []*result.Trial) *Group {
	g := &Group{Trials: trials, Safety: SafetyOf(trials...)}
	g.Params = trials[0].Params
	for _, t := range trials {
		g.UnavailableMS = max(g.UnavailableMS, t.UnavailableMS)
		g.RecoveryMS = max(g.RecoveryMS, t.RecoveryMS)
	}
	g.Rate = g.spread(func(t *result.Trial) float64 { return t.GrantsPerSecond })
	return g
}

func (g *Group) sumLatencies() (err error) {
	timed := lists.Filter(g.Trials, (*result.Trial).Timed)
	for _, latency := range metric.Latencies {
		sum, err := result.SumLatencies(lists.Map(timed, func(t *result.Trial) result.Latency { return *latency.Of(t) })...)
		if err != nil {
			return fmt.Errorf("%s: %w", label.Brief(g.Params), err)
		}
		*latency.Of(&g.Trial) = sum
	}
	if g.Stages, err = result.SumStages(timed...); err != nil {
		return fmt.Errorf("%s: %w", label.Brief(g.Params), err)
	}
	return nil
}

// Figure returns a metric of all the repetitions, and whether it was measured: the
// sum of a count, a percentile of all the samples, the worst of a time unavailable,
// and otherwise the median.
func (g *Group) Figure(m metric.Metric) (value float64, measured bool) {
	var values []float64
	for _, t := range g.Trials {
		if value, measured := m.Value(t); measured {
			values = append(values, value)
		}
	}
	switch {
	case len(values) == 0:
		return 0, false
	case m.Unit == metric.Count, m.Percentile > 0:
		return m.Read(&g.Trial), true
	case m.Table == metric.AvailabilityTable:
		return slices.Max(values), true
	}
	return stats.Median(values), true
}

func (g *Group) spread(figure func(*result.Trial) float64) stats.Spread {
	return stats.SpreadOf(lists.Map(lists.Filter(g.Trials, (*result.Trial).Timed), figure))
}

// faulted reports whether any fault was asked for, struck or noticed.
func (g *Group) faulted() bool {
	return g.Params.Fault != "" || slices.ContainsFunc(g.Trials, func(t *result.Trial) bool { return len(t.Faults) > 0 })
}

// Disturbed reports whether the group had a fault or an outage.
func (g *Group) Disturbed() bool { return g.faulted() || g.UnavailableMS > 0 }

// Shown is the one repetition to draw over time. In order of preference it is one
// that failed, the one with the most violations, the one with the longest outages,
// one with a noticed fault, or the one with the median rate (the slower of two).
// It is nil if none has intervals.
func (g *Group) Shown() *result.Trial {
	trials := lists.Filter(g.Trials, func(t *result.Trial) bool { return len(t.Intervals) > 0 })
	if len(trials) == 0 {
		return nil
	}
	if i := slices.IndexFunc(trials, func(t *result.Trial) bool { return t.Error != "" }); i >= 0 {
		return trials[i]
	}
	if g.Violations > 0 {
		return slices.MaxFunc(trials, func(a, b *result.Trial) int { return cmp.Compare(a.Violations, b.Violations) })
	}
	if g.UnavailableMS > 0 {
		return slices.MaxFunc(trials, func(a, b *result.Trial) int { return cmp.Compare(a.UnavailableMS, b.UnavailableMS) })
	}
	if i := slices.IndexFunc(trials, func(t *result.Trial) bool {
		return slices.ContainsFunc(t.Faults, func(f result.Fault) bool { return f.Noticed })
	}); i >= 0 {
		return trials[i]
	}
	slices.SortStableFunc(trials, func(a, b *result.Trial) int { return cmp.Compare(a.GrantsPerSecond, b.GrantsPerSecond) })
	return trials[(len(trials)-1)/2]
}

// Checks lists the claims made about the group, each once: as a repetition
// that missed it saw it, or else as the first did.
func (g *Group) Checks() []result.Check {
	var all []result.Check
	for _, t := range g.Trials {
		all = append(all, t.Checks...)
	}
	return lists.Map(lists.Partition(all, func(c result.Check) string { return c.Claim }), func(same []result.Check) result.Check {
		return slices.Concat(lists.Filter(same, result.Check.Missed), lists.Filter(same, func(c result.Check) bool { return c.Unjudged }), same)[0]
	})
}
