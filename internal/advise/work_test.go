package advise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/workloads"
)

func logNormal(t *testing.T) workloads.HoldTime {
	hold, err := workloads.ParseHold("p50=10ms p99=100ms")
	require.NoError(t, err)
	return hold
}

func TestDescribedWorkHasTheMeanAndTailOfItsLogNormal(t *testing.T) {
	w := newWork(logNormal(t), nil)
	sigma := math.Ln10 / 2.326348
	require.InEpsilon(t, 10e6*math.Exp(sigma*sigma/2), float64(w.mean), 1e-4)
	for ttl, extrapolated := range map[time.Duration]bool{20 * time.Millisecond: false, 99 * time.Millisecond: false, time.Second: true} {
		want := math.Erfc(math.Log(float64(ttl)/10e6)/sigma/math.Sqrt2) / 2
		require.InEpsilon(t, want, w.shareOver(ttl).Share, 1e-3)
		require.Equal(t, extrapolated, w.shareOver(ttl).Extrapolated)
	}
}

func TestSamplesAreCountedAsFarAsTheyGoAndExtrapolatedPastThat(t *testing.T) {
	source, hold := rand.New(rand.NewPCG(1, 2)), logNormal(t)
	for _, n := range []int{1, 2, 3, 9, 10, 99, 1000, 20_000} {
		samples := make([]time.Duration, n)
		for i := range samples {
			samples[i] = hold.Sample(source)
		}
		w := newWork(workloads.HoldTime{}, samples)
		longest := w.samples[n-1]
		require.False(t, w.shareOver(longest-1).Extrapolated)
		require.InEpsilon(t, 1/float64(n), w.shareOver(longest-1).Share, 1e-6)
		require.True(t, w.shareOver(longest+1).Extrapolated)

		summary, err := workloads.ParseHold(w.setting())
		require.NoError(t, err, w.setting())
		require.Equal(t, tidy(longest), summary.Quantile(1))
		if n >= 1000 {
			require.InEpsilon(t, float64(w.Quantile(0.99)), float64(summary.Quantile(0.99)), 0.005, "three digits")
		}
	}
}

// The TTL is twice the extrapolated time, so half the truth is still enough.
func TestATailExtrapolatedFromSamplesIsSeldomUnderHalfTheTruth(t *testing.T) {
	source, hold := rand.New(rand.NewPCG(5, 6)), logNormal(t)
	var ratios []float64
	for range 200 {
		samples := make([]time.Duration, 1000)
		for i := range samples {
			samples[i] = hold.Sample(source)
		}
		ratios = append(ratios, float64(newWork(workloads.HoldTime{}, samples).Quantile(1-1e-6))/float64(hold.Quantile(1-1e-6)))
	}
	slices.Sort(ratios)
	t.Logf("least %.2f, p10 %.2f, median %.2f, p90 %.2f", ratios[0], ratios[20], ratios[100], ratios[180])
	require.Greater(t, ratios[20], 0.5)
	require.Less(t, ratios[100], 2.0)
}

func TestSamplesOfNoTimeStillMakeAHoldSetting(t *testing.T) {
	for _, samples := range [][]time.Duration{{0}, {0, 0, 0, time.Millisecond}} {
		w := newWork(workloads.HoldTime{}, samples)
		_, err := workloads.ParseHold(w.setting())
		require.NoError(t, err)
		require.GreaterOrEqual(t, w.Quantile(1-1e-6), samples[len(samples)-1])
	}
}

func TestAnIntervalCoversTheTrueShareNinetyNineTimesInAHundred(t *testing.T) {
	source := rand.New(rand.NewPCG(3, 4))
	for _, truth := range []float64{0.002, 0.1, 0.5, 0.999} {
		misses := 0
		for range 1000 {
			s := Share{Of: 500}
			for range s.Of {
				if source.Float64() < truth {
					s.Count++
				}
			}
			low, high := s.Interval()
			require.Less(t, high-low, 0.12)
			if truth < low || truth > high {
				misses++
			}
		}
		require.LessOrEqual(t, misses, 20, truth)
	}
	require.False(t, Overrun{Low: 0.1, High: 0.12, Measured: Share{300, 1500}}.Agrees())
}
