package result_test

import (
	"slices"
	"testing"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
)

func TestOnlyTheContractDecidesACardsOutcome(t *testing.T) {
	met, missed := []result.Check{{Met: true}}, []result.Check{{Met: true}, {}}
	for name, c := range map[string]struct {
		scenario string
		trial    result.Trial
		mark     result.Mark
		outcome  result.Outcome
	}{
		"a met claim":            {result.ContractScenario, result.Trial{Verdict: result.Violated, Expected: result.Any, Checks: met}, result.MarkPass, result.AsExpected},
		"a miss, then an error":  {result.ContractScenario, result.Trial{Verdict: result.Inconclusive, Checks: missed, Error: "gone"}, result.MarkFail, result.Unexpected},
		"a claim, then an error": {result.ContractScenario, result.Trial{Verdict: result.Violated, Checks: met, Error: "gone"}, result.MarkUnchecked, result.Undecided},
		"held, uncontended":      {result.ContractScenario, result.Trial{Verdict: result.Held, Expected: result.Held}, result.MarkUnchecked, result.Undecided},
		"a fault that broke it":  {result.FaultScenario, result.Trial{Verdict: result.Violated}, result.MarkViolated, result.AsExpected},
		"a fenced overlap":       {result.FaultScenario, result.Trial{Verdict: result.Violated, FencedOff: 1}, result.MarkFenced, result.AsExpected},
		"a fault that missed":    {result.FaultScenario, result.Trial{Verdict: result.Inconclusive}, result.MarkUnknown, result.AsExpected},
	} {
		c.trial.Params.Scenario = c.scenario
		if mark, outcome := c.trial.Mark(), c.trial.Outcome(); mark != c.mark || outcome != c.outcome {
			t.Errorf("%s: %s and outcome %d, want %s and %d", name, mark, outcome, c.mark, c.outcome)
		}
	}
}

func TestARowThatNeverRanIsNoPass(t *testing.T) {
	row := func(variant string) result.Params {
		return result.Params{Name: "lua", Scenario: result.ContractScenario, Variant: variant}
	}
	results := result.Results{
		Trials:  []result.Trial{{Params: row(cardrow.TTL), Verdict: result.Held, Checks: []result.Check{{Met: true}}}},
		Skipped: []result.Skip{{Params: row(cardrow.CancelAcquire)}},
	}
	const want = "lua: 8 could not be checked, 1 passed, 1 n/a."
	if got, outcome := results.Cards()[0].Conclusion(); got != want || outcome != result.Undecided {
		t.Errorf("%q and outcome %d, want %q and undecided", got, outcome, want)
	}
}

func TestCardsAreNamedByWhatSetsThemApart(t *testing.T) {
	got := result.CardNames([]result.Params{
		{Lock: "lua", Topology: "single"}, {Lock: "lua", Topology: "cluster", Renew: true},
		{Lock: "redsync", Topology: "single", Options: "tries=8"}, {Lock: "redlock", Topology: "independent", Ack: "none"},
	})
	if want := []string{"lua topology=single", "lua topology=cluster renew=on", "redsync tries=8", "redlock"}; !slices.Equal(got, want) {
		t.Errorf("%q, want %q", got, want)
	}
}
