package summary

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/resulttest"
)

var (
	refused     = result.Timing{Name: "t"}
	gotIn       = result.Timing{Name: "t", Broke: true}
	allRefused  = result.Timing{Name: "t", AllVotes: true}
	allGotIn    = result.Timing{Name: "t", AllVotes: true, Broke: true}
	goesOn      = result.Timing{Name: "t", Granting: result.GrantsGoOn}
	stopsGrants = result.Timing{Name: "t", Granting: result.GrantsStop}
)

func probed(design result.Params, name string, timings ...result.Timing) result.Trial {
	t := result.Trial{Params: design, Expected: result.Any, Grants: 4}
	t.Params.Scenario, t.Params.Variant = result.ProbeScenario, name
	for _, timing := range timings {
		t.Checks = append(t.Checks, result.Check{Met: true, Timing: timing})
		if timing.Broke {
			t.Violations++
		}
	}
	t.Judge()
	return t
}

func TestACellSaysNoMoreThanWasPlayed(t *testing.T) {
	single, cluster := result.Params{Lock: "lua", Topology: "single"}, result.Params{Lock: "redlock", Topology: "cluster"}
	with := func(t result.Trial, change func(*result.Trial)) result.Trial {
		change(&t)
		t.Judge()
		return t
	}
	fenced := func(t *result.Trial) { t.FencedOff = 1 }
	failed := func(t *result.Trial) { t.Error = "a timing could not be set up" }
	for name, test := range map[string]struct {
		fault  string
		trials []result.Trial
		want   Survival
	}{
		"refused":              {"kill", []result.Trial{probed(cluster, "kill", refused)}, Held},
		"cut short":            {"kill", []result.Trial{with(probed(cluster, "kill", refused), failed)}, NotJudged},
		"held with all votes":  {"kill", []result.Trial{probed(cluster, "kill", gotIn, allRefused)}, BrokeBareMajority},
		"broke with all votes": {"kill", []result.Trial{probed(cluster, "kill", gotIn, allGotIn)}, BrokeOutright},
		"all votes not played": {"kill", []result.Trial{probed(cluster, "kill", gotIn)}, BrokeOutright},
		"one repetition of two": {
			"kill", []result.Trial{probed(cluster, "kill", gotIn, allRefused), probed(cluster, "kill", gotIn, allGotIn)}, BrokeOutright,
		},
		"fenced": {"clock-jump", []result.Trial{with(probed(single, "clock-jump", gotIn), fenced)}, Fenced},
		"fenced, and oversold": {
			"clock-jump", []result.Trial{with(probed(single, "clock-jump", gotIn), func(t *result.Trial) { t.FencedOff, t.Oversold = 1, 1 })}, BrokeOutright,
		},
		"fenced at the first timing":    {"kill", []result.Trial{with(probed(single, "kill", gotIn), fenced)}, BrokeOutright},
		"no replica":                    {"failover", []result.Trial{probed(single, "node-down", stopsGrants)}, Outage},
		"a replica that was not struck": {"failover", []result.Trial{probed(cluster, "node-down", goesOn)}, NotProbed},
		"no grants after the failover": {
			"failover", []result.Trial{probed(cluster, "failover", refused), probed(cluster, "node-down", stopsGrants)}, Outage,
		},
	} {
		assert.Equal(t, test.want, summaryOf(t, test.trials).TradeOff.Rows[0].Survival(test.fault), name)
	}
}

// timedDesign has a load at each rate, and holds against the first so many faults.
func timedDesign(fsync string, survives int, rates ...float64) (trials []result.Trial) {
	load := resulttest.CalmTrial()
	load.Params.Fsync, load.Params.Topology = fsync, "cluster"
	for _, load.GrantsPerSecond = range rates {
		trials = append(trials, load)
	}
	for i, fault := range cardrow.FaultProbes {
		timing := refused
		timing.Broke = i >= survives
		trials = append(trials, probed(load.Params, fault, timing))
	}
	return append(trials, probed(load.Params, cardrow.NodeDown, goesOn))
}

func TestTheAnswerNamesTheFastestSurvivorOfEachSetOfFaults(t *testing.T) {
	answer := summaryOf(t, slices.Concat(
		timedDesign("off", 0, 900, 1000), timedDesign("no", 1, 700, 800), timedDesign("everysec", 1, 500, 750), timedDesign("always", 3, 100, 200),
	)).TradeOff.Answer
	require.NotNil(t, answer)
	assert.Equal(t, [][]string{{"kill"}, {"power-loss", "failover"}, {"clock-jump"}}, lists.Map(answer.Choices, func(c Choice) []string { return c.Faults }))
	assert.Equal(t, []string{
		"lua/cluster, fsync no (750); or, as fast within the noise, lua/cluster, fsync everysec (625)",
		"lua/cluster, fsync always (150)",
		"no design was seen to",
	}, lists.Map(answer.Choices, Choice.String))
	assert.Empty(t, answer.TTL)
}

func TestADesignThatBrokeOrWasNotJudgedWithANodeDownSurvivesNoFailover(t *testing.T) {
	for name, spoil := range map[string]func(*result.Trial){
		"broke":      func(t *result.Trial) { t.Violations = 1 },
		"not judged": func(t *result.Trial) { t.Error = "the kill could not be aimed" },
	} {
		trials := timedDesign("always", 4, 100)
		down := &trials[len(trials)-1]
		spoil(down)
		down.Judge()
		assert.Equal(t, 2, summaryOf(t, trials).TradeOff.Rows[0].Survives(), name)
	}
}

func TestTheCostOfATTLComesFromLoadsThatDifferInNothingElse(t *testing.T) {
	crashed := func(ttl, keys string, overruns int64, blockedMS float64) result.Trial {
		t := resulttest.CalmTrial()
		t.Params.TTL, t.Params.Keys, t.Params.Hold, t.Exposure.Grants = ttl, keys, "40ms", 200
		t.Causes = map[result.Cause]int64{result.LeaseOverrun: overruns}
		t.Faults = []result.Fault{{Kind: "crash", TookEffect: true, RecoveryMS: blockedMS}}
		return t
	}
	assert.Equal(t, "With work of 40ms, a TTL of 50 ms let a second client in on 15% of grants, and one of 2 s let none in. "+
		"But a crashed holder then blocked its key for 1.9 s, not 45 ms.",
		ttlCost(summaryOf(t, []result.Trial{crashed("2s", "4", 0, 1900), crashed("9s", "5", 0, 9000), crashed("50ms", "4", 30, 45)}).Groups))
}
