package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/lists"
)

func TestSpreadSplitsItsValuesAndTellsApartOnlyRangesThatDoNotTouch(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	sample := func() []float64 {
		base := 30 * random.Float64()
		return lists.Map(make([]int, 1+random.IntN(7)), func(int) float64 { return base + 10*random.Float64() })
	}
	apart := 0
	for range 1000 {
		a, b := sample(), sample()
		s, o := SpreadOf(a), SpreadOf(b)
		require.Len(t, lists.Filter(a, func(v float64) bool { return v < s.Median }), len(a)/2)
		require.Len(t, lists.Filter(a, func(v float64) bool { return v > s.Median }), len(a)/2)
		require.Empty(t, lists.Filter(a, func(v float64) bool { return math.Abs(v-s.Median) > s.Deviation()*s.Median+1e-9 }))
		require.Equal(t, s.Apart(o), o.Apart(s))
		if s.Apart(o) {
			apart++
			require.GreaterOrEqual(t, min(len(a), len(b)), 3)
			require.True(t, slices.Max(a) < slices.Min(b) || slices.Max(b) < slices.Min(a))
		}
	}
	require.Positive(t, apart)
}

func TestFairnessRunsFromOneClientsShareToOne(t *testing.T) {
	if equal, starved, none := Fairness([]int64{5, 5, 5, 5}), Fairness([]int64{9, 0, 0, 0}), Fairness([]int64{0}); equal != 1 || starved != 0.25 || none != 0 {
		t.Errorf("equal %v, starved %v, none %v", equal, starved, none)
	}
}
