package compare

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/lockbench/lockbench/internal/stats"
)

// A confidence sequence is an interval that may be looked at after every round.
// This one is made by betting. To test a centre c, a gambler starts with 1 and
// stakes a share of their wealth on each difference x being above c:
//
//	wealth *= 1 + stake*clip((x-c)/scale, -1, 1)
//
// If each x, given those before it, is as likely to lie a distance above c as
// below, the game is fair. Ville's inequality then gives a chance of at most p
// that the wealth ever reaches 1/p, however long the game and whenever it stops.
//
// The sides run in random order, which is what makes their differences
// symmetric. So nothing is assumed of the machine: its speed may drift, its noise
// may come in spells, and a wild round wins no more than the stake.
const stake = 0.9

// scales, in tolerances, each get an equal share of the first wealth. The small
// ones win soon on a steady machine, and the large ones at last on a noisy one.
var scales = []float64{0.5, 1, 2, 4, 16}

// sequence bounds the centre of the differences. The chance that it misses at any
// length of the series is at most alpha.
func sequence(differences []float64, tolerance, alpha float64) interval {
	mirrored := floats.ScaleTo(make([]float64, len(differences)), -1, differences)
	i := interval{low: lowerBound(differences, tolerance, alpha/2), high: -lowerBound(mirrored, tolerance, alpha/2)}
	i.estimate = min(max(stats.Median(differences), i.low), i.high)
	return i
}

// lowerBound finds the highest centre that the bets refute. Wealth falls as the
// centre rises, so they refute every lower one too.
func lowerBound(differences []float64, tolerance, alpha float64) float64 {
	refuted := func(centre float64) bool { return logWealth(differences, centre, tolerance) >= -math.Log(alpha) }
	low, high := slices.Min(differences)-tolerance*slices.Max(scales), slices.Max(differences)
	if !refuted(low) {
		return math.Inf(-1)
	}
	for high-low > tolerance/1000 {
		if middle := (low + high) / 2; refuted(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func logWealth(differences []float64, centre, tolerance float64) float64 {
	wealths := make([]float64, len(scales))
	for i, scale := range scales {
		for _, x := range differences {
			wealths[i] += math.Log1p(stake * min(max((x-centre)/(scale*tolerance), -1), 1))
		}
	}
	return floats.LogSumExp(wealths) - math.Log(float64(len(scales)))
}
