package summary

import (
	"testing"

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
