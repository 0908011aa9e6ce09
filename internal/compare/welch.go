package compare

import (
	"math"
	"sort"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lockbench/lockbench/internal/stats"
)

// mostRepetitions is the most that a comparison advises.
const mostRepetitions = 1000

// welch bounds the difference of two independent samples' means, and misses it
// with a chance of alpha. An outlier widens the interval more than it moves it.
func welch(base, next []float64, alpha float64) interval {
	baseMean, baseVariance := stat.MeanVariance(base, nil)
	nextMean, nextVariance := stat.MeanVariance(next, nil)
	estimate := nextMean - baseMean
	if min(len(base), len(next)) < stats.EnoughRepetitions {
		return unbounded(estimate)
	}
	reach := halfWidth(baseVariance, nextVariance, float64(len(base)), float64(len(next)), alpha)
	return interval{estimate, estimate - reach, estimate + reach}
}

func halfWidth(baseVariance, nextVariance, n, m, alpha float64) float64 {
	a, b := baseVariance/n, nextVariance/m
	if a+b < 1e-24 { // equal values, but for rounding
		return 0
	}
	freedom := (a + b) * (a + b) / (a*a/(n-1) + b*b/(m-1))
	return distuv.StudentsT{Sigma: math.Sqrt(a + b), Nu: freedom}.Quantile(1 - alpha/2)
}

// repetitionsFor is how many of each side would bring welch's bounds within reach
// of its estimate, at the noise of these samples. It stops at mostRepetitions.
func repetitionsFor(base, next []float64, alpha, reach float64) int {
	baseVariance, nextVariance := stat.Variance(base, nil), stat.Variance(next, nil)
	have := min(len(base), len(next))
	return sort.Search(mostRepetitions, func(n int) bool {
		return n > have && halfWidth(baseVariance, nextVariance, float64(n), float64(n), alpha) <= reach
	})
}
