package result

import "testing"

func TestOnlyTheContractDecidesACardsOutcome(t *testing.T) {
	met, missed := []Check{{Met: true}}, []Check{{Met: true}, {}}
	for name, c := range map[string]struct {
		scenario string
		trial    Trial
		mark     Mark
		outcome  Outcome
	}{
		"a met claim":            {ContractScenario, Trial{Verdict: Violated, Expected: Any, Checks: met}, MarkPass, AsExpected},
		"a miss, then an error":  {ContractScenario, Trial{Verdict: Inconclusive, Checks: missed, Error: "gone"}, MarkFail, Unexpected},
		"a claim, then an error": {ContractScenario, Trial{Verdict: Violated, Checks: met, Error: "gone"}, MarkUnchecked, Undecided},
		"held, uncontended":      {ContractScenario, Trial{Verdict: Held, Expected: Held}, MarkUnchecked, Undecided},
		"a fault that broke it":  {FaultScenario, Trial{Verdict: Violated}, MarkViolated, AsExpected},
		"a fenced overlap":       {FaultScenario, Trial{Verdict: Violated, FencedOff: 1}, MarkFenced, AsExpected},
		"a fault that missed":    {FaultScenario, Trial{Verdict: Inconclusive}, MarkUnknown, AsExpected},
	} {
		c.trial.Params.Scenario = c.scenario
		if mark, outcome := c.trial.Mark(), c.trial.Outcome(); mark != c.mark || outcome != c.outcome {
			t.Errorf("%s: %s and outcome %d, want %s and %d", name, mark, outcome, c.mark, c.outcome)
		}
		if surprised := c.outcome != AsExpected; surprised != (c.trial.Surprise() != "") {
			t.Errorf("%s: the surprise is %q", name, c.trial.Surprise())
		}
	}
}
