package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
)

func TestAThresholdPassesOnlyOnAMeasurement(t *testing.T) {
	const met, missed, unjudged = result.AsExpected, result.Unexpected, result.Undecided
	asIs := func(*result.Trial) {}
	scripted := func(t *result.Trial) { t.Params.Scenario = result.ProbeScenario }
	noSamples := func(t *result.Trial) { t.Acquire = result.Latency{} }
	unmonitored := func(t *result.Trial) { t.AvailabilityMeasured = false }
	caused := func(cause result.Cause) func(*result.Trial) {
		return func(t *result.Trial) { t.Causes = map[result.Cause]int64{cause: 1} }
	}
	for _, test := range []struct {
		threshold string
		change    func(*result.Trial)
		want      result.Outcome
		says      string
	}{
		{"p90<5ms", asIs, met, "p90 was 1 ms"},
		{"p99.99<5ms", asIs, unjudged, "takes 10,000 requests, and the trial had 23"},
		{"p99.99<1ms", asIs, missed, "was 2 ms"},
		{"p99.99<5ms", func(t *result.Trial) { t.Acquire.Count = 10_000 }, met, ""},
		{"max<5ms", asIs, met, ""},
		{"max<5ms", noSamples, unjudged, "no request ended"},
		{"fairness>=0", noSamples, unjudged, ""},
		{"p50<5ms", scripted, unjudged, "scripted"},
		{"grants-per-second>1", scripted, unjudged, ""},
		{"gave-up=0", scripted, unjudged, ""},
		{"oversold=0", scripted, met, ""},
		{"unavailable<1s", asIs, met, ""},
		{"unavailable<1s", unmonitored, unjudged, "not monitored"},
		{"recovery<1s", unmonitored, unjudged, ""},
		{"fence-regressions=0", asIs, unjudged, "no fencing token"},
		{"fence-regressions=0", func(t *result.Trial) { t.Exposure.Tokens = 23 }, met, ""},
		{"fence-regressions=0", func(t *result.Trial) { t.Params.Fence = true }, met, ""},
		{"leaked-keys=0", asIs, met, ""},
		{"leaked-keys=0", func(t *result.Trial) { t.Error = "keys may be left" }, unjudged, "did not finish"},
		{"lock-faults=0", caused(result.ForeignRelease), missed, ""},
		{"lock-faults=0", caused(result.Failover), met, ""},
		{"unexplained=0", caused(result.ForeignRelease), met, ""},
		{"unexplained=0", caused(result.Unexplained), missed, ""},
	} {
		trial := &result.Trial{
			Verdict: result.Held, Expected: result.Held, Exposure: result.Exposure{Grants: 23}, AvailabilityMeasured: true,
			Acquire: result.Latency{Count: 23, P90: 1, P9999: 2, Max: 2},
		}
		test.change(trial)
		check, err := plan.Assess(test.threshold, trial)
		require.NoError(t, err)
		trial.Checks = []result.Check{check}
		assert.Equal(t, test.want, trial.Outcome(), check)
		assert.Equal(t, test.want == met, check.Met, check)
		assert.Contains(t, check.Observed, test.says)
	}
}
