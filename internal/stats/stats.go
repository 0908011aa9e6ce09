// Package stats has the small statistics that results and reports share.
package stats

import (
	"math"
	"slices"
)

// Spread is one figure over N repetitions. All is 0 if there were none.
type Spread struct {
	Median, Min, Max float64
	N                int
}

// SpreadOf returns the median and the range of values.
func SpreadOf(values []float64) Spread {
	n := len(values)
	if n == 0 {
		return Spread{}
	}
	sorted := slices.Sorted(slices.Values(values))
	return Spread{Median: (sorted[(n-1)/2] + sorted[n/2]) / 2, Min: sorted[0], Max: sorted[n-1], N: n}
}

// Deviation is how far the furthest repetition lay from the median, as a share of it.
func (s Spread) Deviation() float64 { return Ratio(max(s.Max-s.Median, s.Median-s.Min), s.Median) }

// Median is the middle value, or halfway between the middle two; 0 of none.
func Median(values []float64) float64 { return SpreadOf(values).Median }

// EnoughRepetitions is the fewest whose range says anything about the noise.
const EnoughRepetitions = 3

// Apart reports whether two figures differ by more than their noise: the
// ranges do not touch, and the medians are further apart than either is wide.
func (s Spread) Apart(o Spread) bool {
	return min(s.N, o.N) >= EnoughRepetitions && (s.Max < o.Min || o.Max < s.Min) &&
		math.Abs(s.Median-o.Median) > max(s.Max-s.Min, o.Max-o.Min)
}

// Ratio is a/b, or 0 if b is, so that results hold no NaN.
func Ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}

// Fairness is Jain's index of the shares; 0 if there is nothing to share.
func Fairness(shares []int64) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum += float64(share)
		squares += float64(share) * float64(share)
	}
	return Ratio(sum*sum, float64(len(shares))*squares)
}
