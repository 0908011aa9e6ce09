package bench

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/workloads"
)

// randomSample is slower on later shards, so that an average of their percentiles
// would be far from the truth.
func randomSample(random *rand.Rand, shard int, window time.Duration) *sample {
	delay := func() time.Duration { return time.Duration(random.ExpFloat64() * float64(int(1e4)<<(3*shard))) }
	s := &sample{at: time.Duration(random.Int64N(int64(window * 11 / 10))), lag: delay(), hold: delay(), release: delay()}
	s.started = s.at - delay()
	s.arrived = s.started - delay()
	s.granted, s.violation = random.IntN(10) > 0, random.IntN(100) == 0
	return s
}

func TestMergingShardsEqualsRecordingTogether(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		count := 1 + random.IntN(5)
		load := workloads.Load{Clients: count + random.IntN(12), Instances: count, Rate: float64(seed % 2), Duration: 350 * time.Millisecond}
		together := newRecorder(load, false)
		var parts []result.Part
		for index := range count {
			share, err := load.Divide(workloads.Share{Index: index + 1, Count: count})
			require.NoError(t, err)
			apart := newRecorder(share, false)
			for range 20 + random.IntN(3000) {
				s, client := randomSample(random, index, load.Duration), random.IntN(share.Clients)
				apart.record(client, s)
				together.record(client*count+index, s)
			}
			trial := result.Trial{Verdict: result.Held, Shard: &result.Shard{Index: index + 1, Count: count, ClientGrants: apart.grants}}
			_, err = apart.report(&trial, load.Duration)
			require.NoError(t, err)
			stored, err := json.Marshal(result.Results{Format: result.Format, Trials: []result.Trial{trial}})
			require.NoError(t, err)
			loaded, err := result.Decode(stored)
			require.NoError(t, err)
			parts = append(parts, result.Part{Results: loaded})
		}
		random.Shuffle(count, func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		merged, err := result.Merge(parts, nil)
		require.NoError(t, err)

		got := merged.Trials[0]
		want := result.Trial{Verdict: result.Held, Causes: got.Causes, Warnings: got.Warnings}
		_, err = together.report(&want, load.Duration)
		require.NoError(t, err)
		require.Len(t, got.Intervals, len(want.Intervals))
		for i := range want.Intervals {
			require.InDelta(t, want.Intervals[i].GrantsPerSecond, got.Intervals[i].GrantsPerSecond, 1e-6)
			want.Intervals[i].GrantsPerSecond = got.Intervals[i].GrantsPerSecond
		}
		require.Equal(t, want, got, "seed %d", seed)
	}
}
