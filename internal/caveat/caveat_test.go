package caveat

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/resulttest"
	"github.com/lockbench/lockbench/internal/summary"
)

func TestCaveatsNameTheRealLimit(t *testing.T) {
	const raiseClients, generator = "raise clients", "the generator, not Redis, was the limit"
	for want, change := range map[string]func(*result.Trial){
		"the busiest was wanted 1,000 times":    func(t *result.Trial) { t.Params.Keys, t.Hold.Mean = "1", 20 },
		"the busiest was wanted 608 times":      func(t *result.Trial) { t.Params.Skew, t.Hold.Mean = 2, 20 },
		"waiting for keys":                      func(t *result.Trial) { t.Attempts.Busy = 5000 },
		"keys that others held":                 func(t *result.Trial) { t.Params.Waiting, t.Exposure.Contended = "queue", t.Exposure.Grants },
		"keep 20 clients busy; " + raiseClients: func(t *result.Trial) { t.Hold.Mean = 20 },
		"keep 30 clients busy; " + raiseClients: func(t *result.Trial) { t.Params.Lock, t.Params.Keys, t.Hold.Mean = "none", "1", 30 },
		"an outage was the limit":               func(t *result.Trial) { t.UnavailableMS = 1500 },
		"failures were the limit":               func(t *result.Trial) { t.Attempts.ReleaseFailed = 60 },
		generator:                               func(*result.Trial) {},
		"to spare, so the clients may have been the limit; " + raiseClients: func(t *result.Trial) { t.Cost.ClientCPU = 0.1 },
	} {
		trial := resulttest.CalmTrial()
		trial.Params.Rate, trial.Acquire.Count, trial.Lag.Count, trial.Cost.ClientCPU = 1000, 2000, 100, 1.9
		change(&trial)
		caveats := Of(&trial, 2)
		require.Len(t, caveats, 1, want)
		assert.Contains(t, caveats[0], want)
		for _, advice := range []string{raiseClients, generator} {
			assert.Equal(t, strings.Contains(want, advice), strings.Contains(caveats[0], advice), caveats[0])
		}
	}
}

func TestChallengesAndNoticedFaultsNeedNoCaveat(t *testing.T) {
	trial := resulttest.CalmTrial()
	trial.Faults = []result.Fault{{Kind: "failover", Noticed: true}}
	trial.Judge()
	assert.Empty(t, Of(&trial, 2))
	assert.Equal(t, "held", summary.SafetyOf(&trial).Word())

	trial.Exposure.Challenges, trial.Faults[0].Noticed = 0, false
	assert.Len(t, Of(&trial, 2), 2)
	assert.Equal(t, "held, uncontended", summary.SafetyOf(&trial).Word())
}
