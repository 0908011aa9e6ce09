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
		pooled, err := pool([]Latency{latencyOfWaits(t, digits, a...), {}, latencyOfWaits(t, digits, b...)})
		require.NoError(t, err)
		require.Equal(t, latencyOfWaits(t, digits, slices.Concat(a, b)...), pooled)
	}
}

func TestHistogramRefusesOneThatLostSamples(t *testing.T) {
	l := latencyOfWaits(t, 3, time.Second)
	l.Count++
	require.ErrorContains(t, NewHistogram(3).Add(l), "damaged histogram")
}

func TestSpectrumRisesFromTheMedianAsFarAsItsSamplesReach(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		l := latencyOfWaits(t, 2, randomWaits(random)...)
		points, err := l.Spectrum()
		require.NoError(t, err)
		require.Equal(t, l.P50, points[0].MS)
		reach := min(4, math.Log10(float64(l.Count)))
		require.Greater(t, points[len(points)-1].Nines, reach-0.11)
		for i, p := range points[1:] {
			require.True(t, p.Nines > points[i].Nines && p.Nines <= reach+1e-9 && p.MS >= points[i].MS, "%v after %v", p, points[i])
			if p.Nines == 2 {
				require.Equal(t, l.P99, p.MS)
			}
		}
	}
}

func TestSpreadSplitsItsValuesAndTellsApartOnlyRangesThatDoNotTouch(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	sample := func() []float64 {
		base := 30 * random.Float64()
		return each(make([]int, 1+random.IntN(7)), func(int) float64 { return base + 10*random.Float64() })
	}
	apart := 0
	for range 1000 {
		a, b := sample(), sample()
		s, o := spread(a), spread(b)
		require.Len(t, filter(a, func(v float64) bool { return v < s.Median }), len(a)/2)
		require.Len(t, filter(a, func(v float64) bool { return v > s.Median }), len(a)/2)
		require.Empty(t, filter(a, func(v float64) bool { return math.Abs(v-s.Median) > s.Swing()*s.Median+1e-9 }))
		require.Equal(t, s.apart(o), o.apart(s))
		if s.apart(o) {
			apart++
			require.GreaterOrEqual(t, min(len(a), len(b)), 3)
			require.True(t, slices.Max(a) < slices.Min(b) || slices.Max(b) < slices.Min(a))
		}
	}
	require.Positive(t, apart)
}

func TestCourseKeepsTheWorstMoment(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 200 {
		trial := Trial{Intervals: make([]Interval, 1+random.IntN(500))}
		for i := range trial.Intervals {
			trial.Intervals[i] = Interval{StartMS: float64(i), EndMS: float64(i + 1), GrantsPerSecond: 100, Acquire: Latency{P99: 1}}
		}
		stall := &trial.Intervals[random.IntN(len(trial.Intervals))]
		stall.GrantsPerSecond, stall.Acquire.P99 = 0, 900
		limit := 1 + random.IntN(100)
		course := trial.Course(limit)
		require.LessOrEqual(t, len(course), limit)
		require.True(t, slices.ContainsFunc(course, func(m Moment) bool {
			return m.GrantsPerSecond == 0 && m.P99MS == 900 && m.StartMS <= stall.StartMS && stall.EndMS <= m.EndMS
		}))
	}
}

func TestFiguresAreWrittenToThreeDigits(t *testing.T) {
	require.Equal(t, []string{"0", "0.0412", "999", "1k", "41.2k", "1M"}, each([]float64{0, 0.04123, 999.4, 999.5, 41_249, 999_999}, Short))
	require.Equal(t, []string{"0 ms", "6.97 µs", "0.01 ms", "-1.5 ms", "1 s", "1,234 s"}, each([]float64{0, 0.00697, 0.009999, -1.5, 999.9, 1_234_000}, Span))
}
