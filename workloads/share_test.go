package workloads

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSharesAddUpToTheWholeAndInterleave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		count := 1 + random.IntN(9)
		whole := Load{
			Instances: count + random.IntN(5), Keys: Keys{Count: count + random.IntN(50)},
			Rate: 50 + 900*random.Float64(), Warmup: 100 * time.Millisecond, Duration: time.Second,
		}
		whole.Clients = whole.Instances + random.IntN(20)
		var clients, instances, keys int
		var arrivals []time.Duration
		draws := map[uint64]bool{}
		for index := 1; index <= count; index++ {
			share, err := whole.Divide(Share{index, count})
			require.NoError(t, err)
			require.NoError(t, share.Check())
			clients, instances, keys = clients+share.Clients, instances+share.Instances, keys+share.Keys.Count
			arrivals = slices.AppendSeq(arrivals, share.Schedule())
			draws[share.Source(-1).Uint64()], draws[share.Source(0).Uint64()] = true, true
		}
		require.Equal(t, []int{whole.Clients, whole.Instances, whole.Keys.Count}, []int{clients, instances, keys})
		require.Len(t, draws, 2*count, "two shards have the same random stream")
		slices.Sort(arrivals)
		want := slices.Collect(whole.Schedule())
		require.Len(t, arrivals, len(want))
		require.InDeltaSlice(t, want, arrivals, 2)
	}
}

func TestALoadTooSmallToShareFailsOnEveryShard(t *testing.T) {
	for lacking, load := range map[string]Load{
		"keys":      {Instances: 3, Keys: Keys{Count: 2}},
		"clients":   {Instances: 2, Clients: 2},
		"instances": {Instances: 2},
	} {
		for index := 1; index <= 3; index++ {
			_, err := load.Divide(Share{index, 3})
			require.ErrorContains(t, err, "3 shards need at least as many "+lacking)
		}
	}
}
