package compare

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// noises make the differences between two equal sides, round after round.
var noises = map[string]func(*rand.Rand) func() float64{
	"normal": func(r *rand.Rand) func() float64 {
		return func() float64 { return 0.05 * r.NormFloat64() }
	},
	"with outliers": func(r *rand.Rand) func() float64 {
		return func() float64 { return 0.03 * r.NormFloat64() / r.NormFloat64() }
	},
	"in spells": func(r *rand.Rand) func() float64 {
		level := 0.0
		return func() float64 {
			level = 0.9*level + 0.4*r.NormFloat64()
			return 0.04 * math.Exp(level) * r.NormFloat64()
		}
	},
	// Whichever side goes second pays, and the price drifts.
	"skewed and autocorrelated": func(r *rand.Rand) func() float64 {
		price := 0.05
		return func() float64 {
			price = 0.9*price + 0.005*r.ExpFloat64()
			return price * float64(2*r.IntN(2)-1)
		}
	},
}

func TestSequenceCoversTheTruthAtEveryLook(t *testing.T) {
	const series, rounds, alpha, truth = 200, 80, 0.1, 0.03
	for name, noise := range noises {
		random, misses := rand.New(rand.NewPCG(1, 2)), 0
		for range series {
			var differences []float64
			for next := noise(random); len(differences) < rounds; {
				for range 8 {
					differences = append(differences, truth+next())
				}
				if i := sequence(differences, 0.05, alpha); i.low > truth || i.high < truth {
					misses++
					break
				}
			}
		}
		require.LessOrEqual(t, float64(misses), alpha*series, name)
	}
}

// firstVerdict looks after every round, as a paired run does.
func firstVerdict(loss float64, noise func() float64) Verdict {
	const tolerance, rounds = 0.05, 130
	var differences []float64
	for range rounds {
		differences = append(differences, loss+noise())
		if verdict := sequence(differences, tolerance, 0.05/pairedMetrics).verdict(tolerance); verdict != Inconclusive {
			return verdict
		}
	}
	return Inconclusive
}

func TestSequencePassesEqualSidesAndCatchesATenthLost(t *testing.T) {
	const series = 40
	for name, noise := range noises {
		random := rand.New(rand.NewPCG(3, 4))
		equal, slower := map[Verdict]int{}, map[Verdict]int{}
		for range series {
			equal[firstVerdict(0, noise(random))]++
			slower[firstVerdict(throughput.loss(0.9), noise(random))]++
		}
		require.Zero(t, equal[Regressed], name)
		require.GreaterOrEqual(t, equal[Same], series*9/10, name)
		require.Zero(t, slower[Same]+slower[Improved], name)
		require.GreaterOrEqual(t, slower[Regressed], series*9/10, name)
	}
}

func TestSequenceGivesNoBoundFromAFewRounds(t *testing.T) {
	i := sequence([]float64{1, 1, 1, 1}, 0.05, 0.05)
	require.Equal(t, unbounded(1), i)
}

func normals(r *rand.Rand, n int, mean, deviation float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = mean + deviation*r.NormFloat64()
	}
	return values
}

func TestWelchCoversTheTruthAsOftenAsItClaims(t *testing.T) {
	const samples = 2000
	random := rand.New(rand.NewPCG(5, 6))
	for _, sizes := range [][2]int{{3, 3}, {5, 12}, {20, 20}} {
		misses := 0.0
		for range samples {
			if i := welch(normals(random, sizes[0], 0, 0.05), normals(random, sizes[1], 0.2, 0.1), 0.05); i.low > 0.2 || i.high < 0.2 {
				misses++
			}
		}
		require.InDelta(t, 0.045, misses/samples, 0.02, "sizes %v", sizes)
	}
}

func TestAdvisedRepetitionsGiveTheWidthThatWasAskedFor(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	n := repetitionsFor(normals(random, 30, 0, 0.2), normals(random, 30, 0, 0.2), 0.05, 0.05)
	i := welch(normals(random, n, 0, 0.2), normals(random, n, 0, 0.2), 0.05)
	require.InEpsilon(t, 0.05, i.high-i.estimate, 0.25)
}
