package result

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyTheLocksOwnFaultsDecideACardsOutcome(t *testing.T) {
	met, missed := []Check{{Met: true}}, []Check{{Met: true}, {}}
	own := map[Cause]int64{NotTold: 1}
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
		"the lock's own fault":   {FaultScenario, Trial{Verdict: Violated, FencedOff: 1, Causes: own}, MarkFail, Unexpected},
		"the same, waived":       {FaultScenario, Trial{Verdict: Violated, Causes: own, Allowed: true}, MarkAllowed, AsExpected},
		"a waiver, unchecked":    {ContractScenario, Trial{Verdict: Inconclusive, Allowed: true}, MarkUnchecked, Undecided},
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

// searched is a search in which every property was tested but fence, which does not apply.
func searched(findings ...Finding) Trial {
	s := &Schedules{Played: 100, Findings: findings}
	for _, p := range Properties {
		s.Properties = append(s.Properties, Tested{Property: p, Schedules: 10})
	}
	s.Properties[2] = Tested{Property: PropertyFence, NotApplicable: "it has no tokens"}
	return Trial{Params: Params{Scenario: ContractScenario}, Expected: Held, Schedules: s}
}

func TestASearchPassesOnlyWhatItTested(t *testing.T) {
	orphan, waived := Finding{Property: PropertyOrphan}, Finding{Property: PropertyOrphan, Allowed: true}
	with := func(trial Trial, change func(*Trial)) Trial {
		change(&trial)
		return trial
	}
	fails := func(t *Trial) { t.Error = "gone" }
	for name, c := range map[string]struct {
		trial                  Trial
		verdict                Verdict
		whole, overlap, orphan Mark
	}{
		"nothing found":      {searched(), Held, MarkPass, MarkPass, MarkPass},
		"a finding":          {searched(orphan), Violated, MarkFail, MarkPass, MarkFail},
		"a waived finding":   {searched(waived), Held, MarkAllowed, MarkPass, MarkAllowed},
		"an error":           {with(searched(), fails), Inconclusive, MarkUnchecked, MarkUnchecked, MarkUnchecked},
		"a finding and one":  {with(searched(orphan), fails), Violated, MarkFail, MarkUnchecked, MarkFail},
		"nothing played":     {with(searched(), func(t *Trial) { t.Schedules.Played = 0 }), Inconclusive, MarkUnchecked, MarkUnchecked, MarkUnchecked},
		"no command seen":    {with(searched(), func(t *Trial) { t.Untested = []string{"unseen"} }), Inconclusive, MarkUnchecked, MarkUnchecked, MarkUnchecked},
		"one property never": {with(searched(), func(t *Trial) { t.Schedules.Properties[0].Schedules = 0 }), Held, MarkUnchecked, MarkUnchecked, MarkPass},
	} {
		c.trial.Judge()
		assert.Equal(t, c.verdict, c.trial.Verdict, name)
		got := []Mark{c.trial.Mark(), c.trial.MarkOf(PropertyOverlap), c.trial.MarkOf(PropertyOrphan), c.trial.MarkOf(PropertyFence)}
		assert.Equal(t, []Mark{c.whole, c.overlap, c.orphan, MarkNotApplicable}, got, name)
		assert.Equal(t, c.whole.Outcome() != AsExpected, c.trial.Surprise() != "", name)
	}
}

func TestSurpriseTellsEachFindingThatIsNotWaived(t *testing.T) {
	trial := searched(
		Finding{Property: PropertyOverlap, Harm: BreaksExclusion, Summary: "Both hold.", Story: []string{"A gets it.", "So does\nB."}, TTL: "1s", Steps: []string{"acquire A B"}},
		Finding{Property: PropertyOrphan, Allowed: true})
	trial.Params = Params{}
	trial.Judge()
	assert.Equal(t, `violated, but expected held
overlap (breaks exclusion): Both hold.
  A gets it.
  So does B.
  The schedule, with a TTL of 1s:
    - acquire A B`, trial.Surprise())
}
