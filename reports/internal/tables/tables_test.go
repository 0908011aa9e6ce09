package tables

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/resulttest"
	"github.com/lockbench/lockbench/internal/summary"
)

func TestHeldIsGreenOnlyWithoutTrouble(t *testing.T) {
	calm, outage, gaveUp := resulttest.CalmTrial(), resulttest.CalmTrial(), resulttest.CalmTrial()
	outage.UnavailableMS = 3000
	gaveUp.Attempts.GaveUp = 40
	probe := outage
	probe.Params.Scenario = result.ProbeScenario

	green, troubled := Cell{Text: "held", Tone: Good}, Cell{Text: "held", Aside: "troubled", Tone: Doubtful}
	assert.Equal(t, green, Verdict(summary.SafetyOf(&calm)))
	assert.Equal(t, green, Verdict(summary.SafetyOf(&probe)), "a probe causes its outage on purpose")
	assert.Equal(t, troubled, Verdict(summary.SafetyOf(&calm, &outage)))
	assert.Equal(t, troubled, Verdict(summary.SafetyOf(&gaveUp)))
}

// afterAKill summarises a load that took 2 s to recover, as changed.
func afterAKill(t *testing.T, change func(*result.Trial)) *summary.Summary {
	t.Helper()
	trial := resulttest.CalmTrial()
	trial.Faults = []result.Fault{{Kind: "kill", Node: 1, TookEffect: true}}
	trial.AvailabilityMeasured, trial.UnavailableMS, trial.RecoveryMS = true, 2000, 2000
	change(&trial)
	s, err := summary.Of(&result.Results{Trials: []result.Trial{trial}})
	require.NoError(t, err)
	return s
}

func TestAnOutageThatNeverEndedIsALowerBound(t *testing.T) {
	for want, unrecovered := range map[string]bool{"2 s": false, "2 s or more": true} {
		s := afterAKill(t, func(trial *result.Trial) { trial.Unrecovered = unrecovered })
		assert.Equal(t, []Cell{{Text: want}, {Text: want}}, Outages(s)[0].Rows[0][2:])
		var findings string
		for _, finding := range s.Findings {
			findings += finding.Text
		}
		assert.Equal(t, !unrecovered, strings.Contains(findings, "took 2 s to recover"), findings)
	}
}

func TestTimesFromAStandInLockSaySo(t *testing.T) {
	for _, earlier := range []bool{false, true} {
		s := afterAKill(t, func(trial *result.Trial) { trial.AvailabilityMeasured = !earlier })
		notes := strings.Join(Outages(s)[0].Notes, " ")
		assert.Equal(t, earlier, strings.Contains(notes, "An earlier release"), notes)
	}
}
