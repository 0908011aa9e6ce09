package workloads

import (
	"iter"
	"time"
)

// Arrivals is the pattern of an open loop.
type Arrivals string

// The patterns.
const (
	Constant Arrivals = "constant"
	Poisson  Arrivals = "poisson"
)

// AllArrivals lists the patterns.
var AllArrivals = []Arrivals{Constant, Poisson}

// Schedule yields the time of each arrival, counted from the end of the
// warm-up. It depends on the load alone, never on how fast requests are served.
func (l Load) Schedule() iter.Seq[time.Duration] {
	if len(l.Stages) > 0 {
		return l.stagedSchedule
	}
	return func(yield func(time.Duration) bool) {
		source := l.Source(-1)
		span := float64(l.Warmup + l.Duration)
		// position counts mean gaps, so that rounding never adds up to drift.
		for position := l.share.phase(); ; {
			if l.Arrivals == Poisson {
				position += source.ExpFloat64()
			}
			elapsed := position * float64(time.Second) / l.Rate
			if elapsed >= span || !yield(time.Duration(elapsed)-l.Warmup) {
				return
			}
			if l.Arrivals != Poisson {
				position++
			}
		}
	}
}

// stagedSchedule warms up at the rate with which the first stage begins.
func (l Load) stagedSchedule(yield func(time.Duration) bool) {
	source := l.Source(-1)
	gap := func() float64 { return 1 }
	position := l.share.phase() // in arrivals, from the start of the stage
	if l.Arrivals == Poisson {
		gap = source.ExpFloat64
		position += gap()
	}
	start := -l.Warmup
	warmup := Stage{From: l.Stages[0].From, To: l.Stages[0].From, For: l.Warmup}
	for _, stage := range append(Stages{warmup}, l.Stages...) {
		// Rounding must not move the first arrival of a stage into the one before.
		for ; position < stage.arrivals()-1e-6; position += gap() {
			if !yield(start + stage.timeOf(position)) {
				return
			}
		}
		position -= stage.arrivals()
		start += stage.For
	}
}
