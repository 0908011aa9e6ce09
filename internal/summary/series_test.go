package summary

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
)

func TestSpectrumRisesFromTheMedianAsFarAsItsSamplesReach(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for range 50 {
		h := result.NewHistogram(2)
		for range 1 + random.IntN([]int{5, 200, 20_000}[random.IntN(3)]) {
			h.Record(time.Duration(math.Pow(10, 11*random.Float64())))
		}
		l, err := h.Latency()
		require.NoError(t, err)
		points, err := Spectrum(l)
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

func TestOverTimeKeepsTheWorstMoment(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 200 {
		trial := result.Trial{Intervals: make([]result.Interval, 1+random.IntN(500))}
		for i := range trial.Intervals {
			trial.Intervals[i] = result.Interval{StartMS: float64(i), EndMS: float64(i + 1), GrantsPerSecond: 100, Acquire: result.Latency{P99: 1}}
		}
		stall := &trial.Intervals[random.IntN(len(trial.Intervals))]
		stall.GrantsPerSecond, stall.Acquire.P99 = 0, 900
		limit := 1 + random.IntN(100)
		moments := OverTime(&trial, limit)
		require.LessOrEqual(t, len(moments), limit)
		require.True(t, slices.ContainsFunc(moments, func(m Moment) bool {
			return m.GrantsPerSecond == 0 && m.P99MS == 900 && m.StartMS <= stall.StartMS && stall.EndMS <= m.EndMS
		}))
	}
}
