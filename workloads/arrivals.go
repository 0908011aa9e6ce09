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
