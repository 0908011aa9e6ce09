package summary

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
)

func TestARowThatNeverRanIsNoPass(t *testing.T) {
	row := func(variant string) result.Params {
		return result.Params{Name: "lua", Scenario: result.ContractScenario, Variant: variant}
	}
	results := result.Results{
		Trials:  []result.Trial{{Params: row(cardrow.TTL), Verdict: result.Held, Checks: []result.Check{{Met: true}}}},
		Skipped: []result.Skip{{Params: row(cardrow.CancelAcquire)}},
	}
	const want = "lua: 8 could not be checked, 1 passed, 1 n/a."
	if got, outcome := Cards(&results)[0].Conclusion(); got != want || outcome != result.Undecided {
		t.Errorf("%q and outcome %d, want %q and undecided", got, outcome, want)
	}
}

func TestACardWithNoCheckOfTheContractIsUndecided(t *testing.T) {
	row := func(scenario, id string) result.Params {
		return result.Params{Name: "mine", Scenario: scenario, Variant: id}
	}
	results := &result.Results{Planned: 1, Trials: []result.Trial{{Params: row(result.FaultScenario, cardrow.Failover), Verdict: result.Held}}}
	for _, id := range []string{cardrow.Excludes, cardrow.Search} {
		results.Skipped = append(results.Skipped, result.Skip{Params: row(result.ContractScenario, id), Reason: "it needs Sentinel"})
	}
	_, outcome := Cards(results)[0].Conclusion()
	assert.Equal(t, result.Undecided, outcome)
	assert.Equal(t, result.Undecided, results.Outcome())
}
