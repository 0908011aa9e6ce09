package advise

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lockbench/lockbench/internal/stats"
)

// Share is Count events in Of tries.
type Share struct{ Count, Of int64 }

// Value is the share that was seen.
func (s Share) Value() float64 { return stats.Ratio(float64(s.Count), float64(s.Of)) }

// Interval is the exact (Clopper-Pearson) 99% interval of the true share.
func (s Share) Interval() (low, high float64) {
	const tail = 0.005
	k, n := float64(min(s.Count, s.Of)), float64(s.Of)
	low, high = 0, 1
	if k > 0 {
		low = distuv.Beta{Alpha: k, Beta: n - k + 1}.Quantile(tail)
	}
	if k < n {
		high = distuv.Beta{Alpha: k + 1, Beta: n - k}.Quantile(1 - tail)
	}
	return low, high
}

// zeroBound is the most that a share can be, with 95% confidence, after no
// event in n independent tries.
func zeroBound(n int64) float64 { return -math.Expm1(math.Log(0.05) / float64(n)) }

// Odds writes a share: 12%, 1 in 2,500, 1 in 3 million.
func Odds(share float64) string {
	switch {
	case share >= 0.01:
		return Percent(share)
	case share > 1.01e-6:
		return "1 in " + About(1/share)
	case share > 1.01e-9:
		return "1 in " + About(1e-6/share) + " million"
	case share > 1.01*leastRisk:
		return "1 in " + About(1e-9/share) + " billion"
	}
	return "1 in a trillion or less"
}

// atMost writes a bound as Odds does, but never rounds it down.
func atMost(share float64) string {
	if share >= 0.01 {
		return Percent(significant(share, 2, math.Ceil))
	}
	return Odds(1 / significant(1/share, 2, math.Floor))
}

// Percent writes a share in hundredths, to a thousandth of one at most.
func Percent(share float64) string { return About(math.Round(1e5*share)/1e3) + "%" }
