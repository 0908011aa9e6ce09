package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/internal/plan"
)

// shardsRedis is never dialled: reading a plan connects to nothing.
const shardsRedis = "redis: redis://127.0.0.1:1\n"

func TestEachTrialOfAShardHasItsOwnSlot(t *testing.T) {
	for _, start := range []string{"1700000000", "2023-11-14T22:13:20Z", "2023-11-15 06:13:20+08:00"} {
		combinations, skipped, err := read(shardsRedis + "shard: 2/3\nkeys: [2, 3]\nwarmup: 1s\ntimeout: 3s\nduration: [4s, 20s, 5s]\nstart: " + start)
		require.NoError(t, err)
		require.Contains(t, skipped[0].Reason, "3 shards need at least as many keys, not 2")
		var trials []*bench.Trial
		for _, c := range combinations {
			trials = append(trials, new(c.Trial(1)))
		}
		require.NoError(t, plan.TakeSlots(trials))
		var offsets []float64
		for _, trial := range trials {
			offsets = append(offsets, trial.Shard.Start.Sub(time.Unix(1700000000, 0)).Seconds())
		}
		require.Equal(t, []float64{0, 10, 36}, offsets)
		require.NotContains(t, combinations[0].Flags(1), "--start")
		require.Contains(t, combinations[0].Flags(1), "--instances 3")

		trials[1].Shard.Index = 1
		require.ErrorContains(t, plan.TakeSlots(trials), "the same for every trial")
	}
}

func TestBadShardSettingsNameTheFix(t *testing.T) {
	for text, want := range map[string]string{
		shardsRedis + "shard: 0/3\nstart: 1":                           "shards count from 1",
		shardsRedis + "shard: 4/3\nstart: 1":                           "from 1 to 3",
		shardsRedis + "shard: 2\nstart: 1":                             "like 2/3",
		shardsRedis + "shard: [1/3, 2/3]\nstart: 1":                    "one value",
		shardsRedis + "shard: 1/3":                                     "needs start",
		shardsRedis + "start: 1":                                       "add shard",
		shardsRedis + "shard: 1/3\nstart: 2023-11-14T22:13:20":         "with its zone",
		shardsRedis + "shard: 1/3\nstart: 30s":                         "with its zone",
		shardsRedis + "shard: 1/3\nstart: 1700000000000":               "Unix seconds",
		shardsRedis + "shard: 1/3\nstart: 2999-01-01T00:00:00Z":        "days away",
		shardsRedis + "shard: 1/3\nstart: 1\nrate: max\nslo: p99=5ms":  "give several rates",
		shardsRedis + "shard: 1/3\nstart: 1\ninstances: 2\nclients: 9": "as many instances",
		"shard: 1/3\nstart: 1":                                         "needs redis",
	} {
		_, _, err := read(text)
		require.ErrorContains(t, err, want, text)
	}
}
