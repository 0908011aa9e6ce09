package workloads_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/workloads"
)

func TestStagesAreReadOrRefusedWithAReason(t *testing.T) {
	stages, err := workloads.ParseStages(" 100/s for 2 s THEN 3_000 for 1s then 100 to 0.5 for 4s")
	require.NoError(t, err)
	assert.Equal(t, "100 for 2s then 3000 for 1s then 100 to 0.5 for 4s", stages.String())
	assert.Equal(t, 7*time.Second, workloads.Load{Stages: stages, Duration: time.Second}.WithDefaults().Duration)
	for text, reason := range map[string]string{
		"100 for 2":            "needs a unit",
		"100 for 1s then 200":  "stage 2",
		"100 for 1s then":      "not a duration",
		"5,000 for 1s":         "no comma",
		"-5 for 1s":            "is not like",
		"1.2.3 for 1s":         "is not like",
		"100 for 0s":           "must last",
		"0 for 1s":             "no stage has any arrivals",
		"1 to 99999999 for 1s": "must be from 0",
	} {
		_, err := workloads.ParseStages(text)
		assert.ErrorContains(t, err, reason, text)
	}
}

// due integrates the rate from the start of the warm-up to a time.
func due(load workloads.Load, at time.Duration) float64 {
	n := load.Stages[0].From * (load.Warmup + min(at, 0)).Seconds()
	for _, s := range load.Stages {
		in := min(max(at, 0), s.For).Seconds()
		n += s.From*in + (s.To-s.From)*in*in/2/s.For.Seconds()
		at -= s.For
	}
	return n
}

func TestArrivalsFollowAnyStages(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	rate := func() float64 { return float64(source.IntN(4) * source.IntN(500)) }
	for range 200 {
		load := workloads.Load{Warmup: time.Duration(source.IntN(3)) * 150 * time.Millisecond}
		for range source.IntN(4) {
			load.Stages = append(load.Stages, workloads.Stage{From: rate(), To: rate(), For: time.Duration(1+source.IntN(900)) * time.Millisecond})
		}
		load.Stages = append(load.Stages, workloads.Stage{From: 100, To: 100, For: time.Second})
		load = load.WithDefaults()
		again, err := workloads.ParseStages(load.Stages.String())
		require.NoError(t, err)
		require.Equal(t, load.Stages, again)

		total := due(load, load.Duration)
		arrivals := slices.Collect(load.Schedule())
		require.InDelta(t, total, len(arrivals), 1, load.Stages)
		for i, at := range arrivals {
			if math.Abs(due(load, at)-float64(i)) > 0.001 {
				t.Fatalf("%v: arrival %d is at %v, when %v are due", load.Stages, i, at, due(load, at))
			}
		}
		load.Arrivals, load.Seed = workloads.Poisson, source.Int64N(1000)
		arrivals = slices.Collect(load.Schedule())
		require.InDelta(t, total, len(arrivals), 5*math.Sqrt(total), load.Stages)
		require.True(t, slices.IsSorted(arrivals) && arrivals[len(arrivals)-1] < load.Duration)
	}
}

func TestShardsShareTheArrivalsOfEachStage(t *testing.T) {
	whole := workloads.Load{Instances: 3, Stages: workloads.Stages{{From: 0, To: 600, For: time.Second}, {From: 30, To: 30, For: time.Second}}}
	for index := 1; index <= 3; index++ {
		share, err := whole.Divide(workloads.Share{Index: index, Count: 3})
		require.NoError(t, err)
		assert.Len(t, slices.Collect(share.Schedule()), 110)
	}
}

func TestARequestsKeysDifferHoweverSteepTheSkew(t *testing.T) {
	source := rand.New(rand.NewPCG(1, 2))
	picker, keys := workloads.Keys{Count: 4, Skew: workloads.MaxSkew}.Picker(1), make([]int, 4)
	firsts := map[int]bool{}
	for range 100 {
		picker.PickSeveral(keys, workloads.Sorted, source)
		require.Equal(t, []int{0, 1, 2, 3}, keys)
		picker.PickSeveral(keys, workloads.Random, source)
		require.ElementsMatch(t, []int{0, 1, 2, 3}, keys)
		firsts[keys[0]] = true
	}
	assert.Len(t, firsts, 4)
}
