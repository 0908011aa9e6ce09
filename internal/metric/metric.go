// Package metric is the one table of a trial's figures. Thresholds, the
// regression check, CSV, benchfmt and the reports' tables all read it.
package metric

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
)

// Unit is what a metric is measured in.
type Unit int

// The units.
const (
	// Count is a number of events, which adds up over trials.
	Count Unit = iota
	Millis
	// Number is any other quantity: a rate, a ratio, cores or seconds.
	Number
)

// Table is one of the reports' tables.
type Table int

// The tables that have a column for each metric that names them.
const (
	CostTable Table = iota + 1
	ExclusionTable
	AttemptsTable
	AvailabilityTable
)

// Metric is one figure of a trial.
type Metric struct {
	// Name is unique. With "_" for "-" it is the metric's column in CSV, unless NoCSV is set.
	Name  string
	NoCSV bool
	// Threshold is its name in a threshold, and Benchfmt its unit in Go benchmark
	// text. A metric without one is left out there.
	Threshold, Benchfmt string
	// Heading is its name in a table.
	Heading string
	Table   Table
	// Detail marks a column that is left out where room is short.
	Detail bool

	Unit           Unit
	HigherIsBetter bool
	// Percentile is set for a latency; 100 is its maximum.
	Percentile float64
	// Read returns the stored figure, whether or not it was measured.
	Read func(*result.Trial) float64

	// speed means that the figure is reported only of a load that ran to its end.
	speed bool
	// unmeasured says why a trial has no such figure. untested says why the figure
	// is true but proves nothing, and understated why it is only a lower bound.
	unmeasured, untested, understated reason
}

// reason returns why something is so of a trial, or "" if it is not. nil never applies.
type reason func(*result.Trial) string

func (r reason) of(t *result.Trial) string {
	if r == nil {
		return ""
	}
	return r(t)
}

// Value returns the figure to report, and whether the trial has one.
func (m Metric) Value(t *result.Trial) (value float64, measured bool) {
	if m.speed && !t.Timed() || m.unmeasured.of(t) != "" {
		return 0, false
	}
	return m.Read(t), true
}

// WhyUnjudged says why the trial's figure cannot be held against a limit, or "".
func (m Metric) WhyUnjudged(t *result.Trial) string {
	return cmp.Or(m.untested.of(t), m.unmeasured.of(t))
}

// WhyUnderstated says why the trial's figure is only a lower bound, or "".
func (m Metric) WhyUnderstated(t *result.Trial) string { return m.understated.of(t) }

// Named returns a row of All. It is for names in the source, and panics on a wrong one.
func Named(name string) Metric {
	i := slices.IndexFunc(All, func(m Metric) bool { return m.Name == name })
	if i < 0 {
		panic("no metric is named " + name)
	}
	return All[i]
}

// In returns the metrics of a table, in the order of its columns.
func In(table Table) []Metric {
	return lists.Filter(All, func(m Metric) bool { return m.Table == table })
}

// Latency is one of the histograms of a trial.
type Latency struct {
	Name string
	Of   func(*result.Trial) *result.Latency
}

var (
	acquire = Latency{"acquire", func(t *trial) *result.Latency { return &t.Acquire }}
	hold    = Latency{"hold", func(t *trial) *result.Latency { return &t.Hold }}
	release = Latency{"release", func(t *trial) *result.Latency { return &t.Release }}
	service = Latency{"service", func(t *trial) *result.Latency { return &t.Service }}
	lag     = Latency{"lag", func(t *trial) *result.Latency { return &t.Lag }}

	// Latencies lists all of them.
	Latencies = []Latency{acquire, hold, release, service, lag}
)
