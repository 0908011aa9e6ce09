package result

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/lists"
)

// threeShards are the parts of a run of two trials in which all went well.
func threeShards() (parts []Part) {
	for index := 1; index <= 3; index++ {
		r := &Results{Planned: 2}
		for repetition := 1; repetition <= 2; repetition++ {
			r.Trials = append(r.Trials, Trial{
				Repetition: repetition, Verdict: Held, Expected: Held, Seconds: 2, Grants: 100,
				Exposure: Exposure{Grants: int64(100 * index)}, Warnings: []string{"common"},
				Cost: Cost{CommandsPerGrant: float64(index), ClientCPU: 0.5, ServerCPU: 0.9},
				Shard: &Shard{
					Index: index, Count: 3, Start: time.Unix(int64(10*repetition), 0), Whole: Params{Clients: 6, RetryDelay: "1ms"},
					Clock: Clock{"server", -1, 1}, ServerCommands: float64(2397 + index), Require: []string{"enough"},
				},
			})
		}
		parts = append(parts, Part{fmt.Sprint("s", index), r})
	}
	return parts
}

func enoughGrants(claim string, t *Trial) (Check, error) {
	return Check{Claim: claim, Met: t.Grants >= 300}, nil
}

func TestMergeCountsTheServersOnceAndJudgesTheWhole(t *testing.T) {
	parts := threeShards()
	parts[1].Trials[0].Warnings = []string{"common", "own"}
	whole, err := Merge(parts, enoughGrants)
	require.NoError(t, err)
	require.Equal(t, AsExpected, whole.Outcome())
	got := whole.Trials[0]
	require.Nil(t, got.Shard)
	require.Equal(t, 6, got.Params.Clients)
	require.Equal(t, []Check{{Claim: "enough", Met: true}}, got.Checks)
	require.Equal(t, []string{"common", "shard 2: own"}, got.Warnings)
	require.InDeltaSlice(t, []float64{4, 0.9, 1.5, 1400.0 / 600},
		[]float64{got.Cost.ServerCommandsPerGrant, got.Cost.ServerCPU, got.Cost.ClientCPU, got.Cost.CommandsPerGrant}, 1e-9)
}

func TestMergeRefusesAnythingButAllShardsOfOneRun(t *testing.T) {
	for want, spoil := range map[string]func(p []Part){
		"s1 and s1 are both shard 1/3":    func(p []Part) { p[2] = p[0] },
		"s2 is not a shard":               func(p []Part) { p[1].Trials[1].Shard = nil },
		"s2 has no trials":                func(p []Part) { p[1].Trials = nil },
		"s2 is damaged":                   func(p []Part) { p[1].Trials[0].Shard.Index = 4 },
		"retry-delay (1ms and 2ms)":       func(p []Part) { p[2].Trials[1].Shard.Whole.RetryDelay = "2ms" },
		"start (1970-01-01T00:00:10Z and": func(p []Part) { p[2].Trials[0].Shard.Start = time.Unix(11, 0) },
		"number of shards (3 and 4)":      func(p []Part) { p[2].Trials[0].Shard.Count, p[2].Trials[1].Shard.Count = 4, 4 },
		"number of trials (2 and 3)":      func(p []Part) { p[2].Planned = 3 },
		"version of lockbench":            func(p []Part) { p[2].Environment.Lockbench = "v2" },
		"expect (held and any)":           func(p []Part) { p[2].Trials[0].Expected = Any },
		"require (enough and none)":       func(p []Part) { p[2].Trials[0].Shard.Require = nil },
		"shard 3: damaged histogram": func(p []Part) {
			h := NewHistogram(3)
			h.Record(time.Second)
			p[0].Trials[0].Hold, _ = h.Latency()
			p[2].Trials[0].Hold = Latency{Count: 1, Encoded: "?"}
		},
	} {
		parts := threeShards()
		spoil(parts)
		_, err := Merge(parts, enoughGrants)
		require.ErrorContains(t, err, want)
	}
	parts := threeShards()
	_, err := Merge([]Part{parts[2], parts[0]}, enoughGrants)
	require.ErrorContains(t, err, "shard 2/3 is missing")
}

func TestATrialThatShardsDidNotRunTogetherIsNeverHeld(t *testing.T) {
	for want, spoil := range map[string]func(*Results){
		"shard 2: it was late":         func(r *Results) { r.Trials[1].Error = "it was late" },
		"shard 2: no lock was granted": func(r *Results) { r.Trials[1].Grants = 0 },
		"only 2 of 3 shards":           func(r *Results) { r.Trials = r.Trials[:1] },
		"at least 499 ms apart":        func(r *Results) { r.Trials[1].Shard.Clock = Clock{"server", 500, 502} },
	} {
		parts := threeShards()
		spoil(parts[1].Results)
		whole, err := Merge(parts, enoughGrants)
		require.NoError(t, err)
		require.Equal(t, []Verdict{Held, Inconclusive}, lists.Map(whole.Trials, func(t Trial) Verdict { return t.Verdict }), want)
		require.Contains(t, whole.Trials[1].Error, want)
		require.False(t, whole.Trials[1].Timed())

		// A breach stands all the same.
		breached := &parts[2].Trials[1]
		breached.Violations, breached.Causes, breached.Evidence = 1, map[Cause]int64{Eviction: 1}, []Violation{{Key: "k1"}}
		whole, err = Merge(parts, enoughGrants)
		require.NoError(t, err)
		require.Equal(t, Violated, whole.Trials[1].Verdict)
		require.Equal(t, breached.Causes, whole.Trials[1].Causes)
		require.Equal(t, []Violation{{Key: "k1 of shard 3"}}, whole.Trials[1].Evidence)
	}
}

func TestMergeWarnsOfClocksThatDifferOrCannotBeCompared(t *testing.T) {
	for want, clock := range map[string]Clock{"at least 49 ms apart": {"server", 50, 52}, "same deployment": {"other", -1, 1}} {
		parts := threeShards()
		parts[0].Trials[0].Shard.Clock = clock
		whole, err := Merge(parts, enoughGrants)
		require.NoError(t, err)
		require.Contains(t, fmt.Sprint(whole.Trials[0].Warnings), want)
	}
}

func TestShardsOnDifferentServersDoNotAddUp(t *testing.T) {
	shard := func(server string) *Trial {
		return &Trial{Deployment: Deployment{Masters: 1}, Shard: &Shard{Clock: Clock{Server: server}}}
	}
	_, failure := compareClocks([]*Trial{shard("a"), shard("b")})
	require.Contains(t, failure, "different servers")
}

func TestMergeCarriesOutagesChallengesAndWhatWasNoticed(t *testing.T) {
	parts := threeShards()
	for i, outage := range []Outage{{100, 300}, {200, 400}, {1000, 1100}} {
		shard := &parts[i].Trials[0]
		shard.AvailabilityMeasured, shard.Outages, shard.UnavailableMS = true, []Outage{outage}, outage.ToMS-outage.FromMS
		shard.Exposure.Challenges, shard.Untested = 2, []string{"it bypassed rtt"}
		shard.Faults = []Fault{{Kind: "failover", Node: 1, AtMS: float64(100 + i), Noticed: true}}
		shard.Evidence = []Violation{{Fault: 1}}
	}
	parts[0].Trials[1].AvailabilityMeasured = true
	parts[2].Trials[0].Faults[0].Lost = Failover
	whole, err := Merge(parts, enoughGrants)
	require.NoError(t, err)
	got := whole.Trials[0]
	assert.True(t, got.AvailabilityMeasured)
	assert.False(t, whole.Trials[1].AvailabilityMeasured, "two shards did not measure it")
	assert.Equal(t, []Outage{{100, 400}, {1000, 1100}}, got.Outages)
	assert.Equal(t, []float64{400, 300}, []float64{got.UnavailableMS, got.RecoveryMS})
	assert.EqualValues(t, 6, got.Exposure.Challenges)
	assert.Equal(t, []string{"it bypassed rtt"}, got.Doubts)
	require.Len(t, got.Faults, 1)
	assert.Equal(t, Failover, got.Faults[0].Lost, "only the last shard saw the loss")
	assert.Equal(t, 1, got.Evidence[2].Fault)
}

func TestMergeJoinsTheStagesOfASale(t *testing.T) {
	waits := NewHistogram(3)
	waits.Record(time.Second)
	one, err := waits.Latency()
	require.NoError(t, err)
	parts := threeShards()
	for i, part := range parts {
		for j := range part.Trials {
			trial := &part.Trials[j]
			trial.Shard.Whole.Stages = "30 for 1s then 300 for 1s"
			trial.Stages = []Stage{{Rate: "10 for 1s"}, {Rate: "100 for 1s", Unserved: 1, Acquire: one}}
			trial.Backlog, trial.SoldOutMS = Backlog{Peak: 10, DrainMS: float64(i)}, float64(100*(i+1))
		}
	}
	parts[1].Trials[1].SoldOutMS, parts[1].Trials[1].Broken = 0, "the books do not balance"
	whole, err := Merge(parts, enoughGrants)
	require.NoError(t, err)
	spike := whole.Trials[0].Stages[1]
	assert.Equal(t, "300 for 1s", spike.Rate)
	assert.Equal(t, []int64{3, 3}, []int64{spike.Unserved, spike.Acquire.Count})
	assert.Equal(t, Backlog{Peak: 30, DrainMS: 2}, whole.Trials[0].Backlog)
	assert.Equal(t, []float64{300, 0}, []float64{whole.Trials[0].SoldOutMS, whole.Trials[1].SoldOutMS})
	assert.Equal(t, Violated, whole.Trials[1].Verdict)
}
