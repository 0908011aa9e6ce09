package summary

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// heldAt is a repetition for each rate.
func heldAt(fsync string, rates ...float64) []result.Trial {
	return lists.Map(rates, func(rate float64) result.Trial {
		return result.Trial{
			Params: result.Params{Lock: "lua", Topology: "single", Fsync: fsync}, Verdict: result.Held, Expected: result.Held,
			Seconds: 1, GrantsPerSecond: rate, Exposure: result.Exposure{Grants: 10},
		}
	})
}

func summaryOf(t *testing.T, trials ...[]result.Trial) *Summary {
	t.Helper()
	s, err := Of(&result.Results{Trials: slices.Concat(trials...)})
	require.NoError(t, err)
	return s
}

func (s *Summary) about(topic Topic) string {
	found := lists.Filter(s.Findings, func(f Finding) bool { return f.Topic == topic })
	return strings.Join(lists.Map(found, func(f Finding) string { return f.Text }), "\n")
}

func TestFindingsClaimACostOnlyBeyondTheNoise(t *testing.T) {
	off := heldAt("off", 990, 1000, 1010)
	for want, always := range map[string][]result.Trial{
		"fsync=always cost 75% (250)":                  heldAt("always", 240, 250, 260),
		"fsync=always (900) fell within the spread":    heldAt("always", 800, 900, 995),
		"fsync=always (250) cannot be told from noise": heldAt("always", 250, 250),
	} {
		require.Contains(t, summaryOf(t, always, off).about(TopicSpeed), want)
	}
}

func TestFindingsNeverCompareLoadsThatDifferInTwoSettings(t *testing.T) {
	always := heldAt("always", 240, 250, 260)
	for i := range always {
		always[i].Params.Clients = 8
	}
	require.NotContains(t, summaryOf(t, heldAt("off", 990, 1000, 1010), always).about(TopicSpeed), "cost")
}

func TestAGroupHoldsOnlyIfEveryRepetitionDid(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	for range 300 {
		trials := heldAt("off", make([]float64, 1+random.IntN(4))...)
		want, finished := result.Held, 0
		for i := range trials {
			trial := &trials[i]
			trial.Grants, trial.Violations, trial.Error = int64(random.IntN(6)), int64(random.IntN(6)/5), wording.When(random.IntN(6) == 0, "it died")
			trial.Judge()
			if want != result.Violated && trial.Verdict != result.Held {
				want = trial.Verdict
			}
			if trial.Error == "" {
				finished++
			}
		}
		s := summaryOf(t, trials)
		require.Equal(t, want, s.Groups[0].Verdict)
		require.Equal(t, finished, s.Groups[0].Rate.N, "a repetition that failed has no speed")
		require.Equal(t, want == result.Held, s.Outcome == result.AsExpected)
		require.Equal(t, want == result.Held, s.about(TopicExposure) != "")
		require.Equal(t, want == result.Violated, s.about(TopicUnexpected) != "")
	}
}

func TestLackOfContentionIsSaidBesideHeld(t *testing.T) {
	script := result.Params{Scenario: "failover"}
	for _, c := range []struct {
		trial result.Trial
		want  string
	}{
		{result.Trial{Verdict: result.Held, Exposure: result.Exposure{Contended: 1}}, "held"},
		{result.Trial{Verdict: result.Held}, "held, uncontended"},
		{result.Trial{Verdict: result.Held, Checks: []result.Check{{Met: true}}}, "held, uncontended"},
		{result.Trial{Verdict: result.Held, Params: script}, "held, uncontended"},
		{result.Trial{Verdict: result.Held, Params: script, Checks: []result.Check{{Met: true}}}, "held"},
		{result.Trial{Verdict: result.Held, Params: script, Checks: []result.Check{{Met: true}, {}}}, "held, uncontended"},
		{result.Trial{Verdict: result.Inconclusive, Error: "it died"}, "inconclusive, failed"},
	} {
		require.Equal(t, c.want, SafetyOf(&c.trial).Word(), "%+v", c.trial)
	}
}

func TestACapacitySearchFailsOnlyIfNoRateMeetsItsObjective(t *testing.T) {
	search := func(met ...bool) []result.Trial {
		steps := heldAt("off", make([]float64, len(met))...)
		for i := range steps {
			steps[i].Params.SLO, steps[i].Params.Rate, steps[i].Checks = "p99<=5ms", 100*float64(i+1), []result.Check{{Met: met[i]}}
		}
		return steps
	}
	s := summaryOf(t, search(true, false))
	require.Equal(t, result.AsExpected, s.Outcome)
	require.Contains(t, s.about(TopicCapacity), "at 100 arrivals a second, and missed it at 200.")
	require.Contains(t, summaryOf(t, search(false, true)).about(TopicCapacity), "limit was not found. It also fell short at the lower rate of 100")

	s = summaryOf(t, search(false, false))
	require.Equal(t, result.Unexpected, s.Outcome)
	require.Equal(t, "A capacity search met its objective at no rate.", s.Headline)

	broken := search(false, false)
	broken[1].Error = "it died"
	require.Equal(t, result.Undecided, summaryOf(t, broken).Outcome)
}

func TestTradeOffTakesItsSpeedFromOwnKeysWithoutFaults(t *testing.T) {
	hot, faulted, own, probe := heldAt("off", 900), heldAt("off", 800), heldAt("off", 700), heldAt("off", 0)
	hot[0].Params.Keys, faulted[0].Params.Keys, own[0].Params.Keys = "1", "own", "own"
	faulted[0].Params.Fault = "kill"
	probe[0].Params.Scenario, probe[0].Params.Variant = result.ProbeScenario, "kill"
	s := summaryOf(t, heldAt("always", 600), hot, faulted, own, probe)
	require.Len(t, s.TradeOff.Rows, 1)
	require.Equal(t, 700.0, s.TradeOff.Rows[0].Speed.Rate.Median)
	require.Contains(t, s.about(TopicFaults), "kill broke 0 of 1 (1 not judged)")
}

func TestAnOverrunIsToldOfTheLeaseThatEnded(t *testing.T) {
	sentence := func(earlierEnd, laterEnd float64) string {
		return Example{Trial: &result.Trial{}, Violation: result.Violation{
			Key: "k", AtMS: 100, Cause: result.LeaseOverrun,
			Earlier: result.Hold{Client: 1, LeaseEndMS: earlierEnd, EndedMS: 105}, Later: result.Hold{Client: 2, LeaseEndMS: laterEnd, EndedMS: 110},
		}}.Sentence()
	}
	require.Equal(t, "Client 1 worked on past the end of its lease, and client 2 was granted key k 10 ms after that end; both held it for 5 ms.", sentence(90, 200))
	require.Equal(t, "A grant arrived 20 ms after its own lease had ended, so client 2 was granted key k while client 1 still held it "+
		"with 100 ms of its lease left; both held it for 5 ms.", sentence(200, 80))
}

func TestTimelineHasALaneForEachClientAndNodeAndOnlyTheFaultsOfItsTime(t *testing.T) {
	trial := &result.Trial{Deployment: result.Deployment{Masters: 3}, Faults: []result.Fault{
		{Kind: "pause", Node: 1, AtMS: 1, HealedMS: 2, TookEffect: true},
		{Kind: "clock-jump", Node: 2, AtMS: 50, HealedMS: 51, TookEffect: true},
		{Kind: "kill", Node: 3, AtMS: 300, HealedMS: 400, TookEffect: true},
	}}
	line := Example{Trial: trial, Violation: result.Violation{
		AtMS: 100, Cause: result.ClockJump, Fault: 2,
		Earlier: result.Hold{Client: 7, AskedMS: 10, GrantedMS: 11, LeaseEndMS: 1010, EndedMS: 105},
		Later:   result.Hold{Client: 4, AskedMS: 99, GrantedMS: 100, LeaseEndMS: 1099}, // not seen to end
	}}.Timeline()
	require.Equal(t, []string{"client 7", "client 4", "node 1", "node 2", "node 3"}, lists.Map(line.Lanes, func(l Lane) string { return l.Name }))
	require.Equal(t, []Stretch{{Faulty, "clock-jump (emulated)", 50, 51}}, line.Lanes[3].Stretches)
	require.Equal(t, []float64{10, 11, 50, 51, 99, 100, 105}, line.Events)
}

func TestSetsHoldEveryGroupOnceAndNoMoreThanTheirSize(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	for range 200 {
		groups := lists.Map(random.Perm(random.IntN(30)), func(i int) *Group {
			return &Group{Label: label.Label{Place: wording.Count(random.IntN(4), "lock"), Fsync: wording.Count(i, "mode")}}
		})
		size := 1 + random.IntN(6)
		sets := Sets(groups, size)
		require.ElementsMatch(t, groups, slices.Concat(sets...))
		require.Empty(t, lists.Filter(sets, func(set []*Group) bool { return len(set) == 0 || len(set) > size }))
	}
}
