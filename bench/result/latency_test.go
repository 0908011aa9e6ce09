package result

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// randomWaits spans nanoseconds to minutes, and is sorted.
func randomWaits(random *rand.Rand) []time.Duration {
	waits := make([]time.Duration, 1+random.IntN([]int{5, 200, 20_000}[random.IntN(3)]))
	for i := range waits {
		waits[i] = time.Duration(math.Pow(10, 11*random.Float64()))
	}
	slices.Sort(waits)
	return waits
}

func latencyOfWaits(t *testing.T, digits int, waits ...time.Duration) Latency {
	t.Helper()
	h := NewHistogram(digits)
	for _, wait := range waits {
		h.Record(wait)
	}
	l, err := h.Latency()
	require.NoError(t, err)
	return l
}

func TestPercentilesNeverFlatterAndKeepTheirPrecision(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		waits := randomWaits(random)
		l := latencyOfWaits(t, 3, waits...)
		require.EqualValues(t, len(waits), l.Count)
		for per10k, got := range map[int]float64{5000: l.P50, 9000: l.P90, 9500: l.P95, 9900: l.P99, 9990: l.P999, 9999: l.P9999, 10_000: l.Max} {
			exact := MS(waits[(per10k*len(waits)+9999)/10_000-1])
			require.GreaterOrEqual(t, got, exact, "%d of %d", per10k, len(waits))
			require.LessOrEqual(t, got, min(exact*1.001, l.Max), "%d of %d", per10k, len(waits))
		}
	}
}

func TestNoSampleIsDroppedForItsSize(t *testing.T) {
	year := 365 * 24 * time.Hour
	l := latencyOfWaits(t, 3, -time.Second, 0, year)
	require.EqualValues(t, 3, l.Count)
	require.Equal(t, MS(year), l.Max)
}

func TestPooledRepetitionsEqualOneLongOne(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		digits := 2 + random.IntN(2)
		a, b := randomWaits(random), randomWaits(random)
		pooled, err := SumLatencies(latencyOfWaits(t, digits, a...), Latency{}, latencyOfWaits(t, digits, b...))
		require.NoError(t, err)
		require.Equal(t, latencyOfWaits(t, digits, slices.Concat(a, b)...), pooled)
	}
}

func TestHistogramRefusesOneThatLostSamples(t *testing.T) {
	l := latencyOfWaits(t, 3, time.Second)
	l.Count++
	require.ErrorContains(t, NewHistogram(3).Add(l), "damaged histogram")
}
