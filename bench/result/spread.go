package result

import (
	"math"
	"slices"
)

// Spread is one figure over N repetitions. All is 0 if there were none.
type Spread struct {
	Median, Min, Max float64
	N                int
}

func spread(values []float64) Spread {
	n := len(values)
	if n == 0 {
		return Spread{}
	}
	sorted := slices.Sorted(slices.Values(values))
	return Spread{Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Min: sorted[0], Max: sorted[n-1], N: n}
}

// Swing is how far the furthest repetition lay from the median, as a share of it.
func (s Spread) Swing() float64 { return Ratio(max(s.Max-s.Median, s.Median-s.Min), s.Median) }

// Median is the middle value, or halfway between the middle two; 0 of none.
func Median(values []float64) float64 { return spread(values).Median }

// enoughRepetitions is the fewest whose range says anything about the noise.
const enoughRepetitions = 3

// apart reports whether two figures differ by more than their noise: the
// ranges do not touch, and the medians are further apart than either is wide.
func (s Spread) apart(o Spread) bool {
	return min(s.N, o.N) >= enoughRepetitions && (s.Max < o.Min || o.Max < s.Min) &&
		math.Abs(s.Median-o.Median) > max(s.Max-s.Min, o.Max-o.Min)
}
