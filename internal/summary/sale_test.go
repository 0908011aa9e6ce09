package summary

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/reportstest"
	"github.com/lockbench/lockbench/internal/resulttest"
)

func TestASaleLeadsWithWhoOversoldAndWhy(t *testing.T) {
	s := summaryOf(t, reportstest.Sale(t, "shop").Trials)
	assert.Contains(t, s.Headline, "Stock was oversold by 80 units with lua commit=after-release. Orders deadlocked 3 times.")
	assert.Equal(t, TopicOversold, s.Findings[0].Topic)
	assert.Contains(t, s.Findings[0].Text, "580 units from a stock of 500: 80 oversold")
	assert.Contains(t, s.Findings[0].Text, "released before the commit")
	assert.Contains(t, s.about(TopicDeadlock), "client 2 held k2 and waited for k3")
}

func TestNothingWasOversoldIsSaidOnlyIfEveryTrialShowsIt(t *testing.T) {
	sound := reportstest.Sale(t, "shop").Trials[:1]
	assert.Equal(t, "Nothing was oversold. The trial did as expected.", summaryOf(t, sound).Headline)

	failed, elsewhere := sound[0], resulttest.CalmTrial()
	failed.Error, elsewhere.Oversold = "the store failed", 1
	for _, other := range []result.Trial{failed, elsewhere} {
		other.Judge()
		assert.NotContains(t, summaryOf(t, sound, []result.Trial{other}).Headline, "Nothing was oversold")
	}
}

func TestAStoreThatFailedIsNotSaidToHaveOversoldNothing(t *testing.T) {
	overlapped := resulttest.CalmTrial()
	overlapped.Violations = 1
	assert.Contains(t, SafetyOf(&overlapped).Observed(), "nothing oversold")
	overlapped.Error = "the store failed its audit"
	assert.NotContains(t, SafetyOf(&overlapped).Observed(), "nothing oversold")
}
