package result

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func calmTrial() Trial {
	return Trial{
		Params:  Params{Lock: "lua", Topology: "single", Fsync: "off", Clients: 10, Keys: "1000"},
		Verdict: Held, Expected: Held, Seconds: 2, Grants: 60, GrantsPerSecond: 30,
		Exposure: Exposure{Grants: 60, Challenges: 4}, Deployment: Deployment{Masters: 1},
	}
}

func TestTheHeadlineLeadsWithWhatWentWrong(t *testing.T) {
	for want, change := range map[string]func(*Trial){
		"The lock was unavailable for 3 s.":    func(t *Trial) { t.UnavailableMS = 3000 },
		"40 requests (40%) gave up.":           func(t *Trial) { t.Attempts.GaveUp = 40 },
		"20 requests (25%) never started.":     func(t *Trial) { t.Attempts.NeverStarted = 20 },
		"60 releases failed or got no answer.": func(t *Trial) { t.Attempts.ReleaseFailed = 60 },
		"2 attempts ended in an error.":        func(t *Trial) { t.Attempts.ServerError = 2 },
	} {
		trial := calmTrial()
		change(&trial)
		s := summaryOf(t, []Trial{trial})
		assert.Equal(t, want+" No verdict or threshold went against expectation.", s.Headline)
		assert.True(t, s.Troubled)
		assert.Equal(t, AsExpected, s.Outcome)
		assert.Equal(t, TopicTrouble, s.Findings[0].Topic)
	}
	busy := calmTrial()
	busy.Attempts.Busy = 1000
	s := summaryOf(t, []Trial{busy})
	assert.Equal(t, "The trial did as expected.", s.Headline)
	assert.False(t, s.Troubled)
}

func TestCaveatsNameTheRealLimit(t *testing.T) {
	const raiseClients, generator = "raise clients", "the generator, not Redis, was the limit"
	for want, change := range map[string]func(*Trial){
		"the busiest was wanted 1,000 times":    func(t *Trial) { t.Params.Keys, t.Hold.Mean = "1", 20 },
		"the busiest was wanted 608 times":      func(t *Trial) { t.Params.Skew, t.Hold.Mean = 2, 20 },
		"waiting for keys":                      func(t *Trial) { t.Attempts.Busy = 5000 },
		"keep 20 clients busy; " + raiseClients: func(t *Trial) { t.Hold.Mean = 20 },
		"an outage was the limit":               func(t *Trial) { t.UnavailableMS = 1500 },
		"failures were the limit":               func(t *Trial) { t.Attempts.ReleaseFailed = 60 },
		generator:                               func(*Trial) {},
		"to spare, so the clients may have been the limit; " + raiseClients: func(t *Trial) { t.Cost.ClientCPU = 0.1 },
	} {
		trial := calmTrial()
		trial.Params.Rate, trial.Acquire.Count, trial.Lag.Count, trial.Cost.ClientCPU = 1000, 2000, 100, 1.9
		change(&trial)
		caveats := trial.Caveats(2)
		require.Len(t, caveats, 1, want)
		assert.Contains(t, caveats[0], want)
		for _, advice := range []string{raiseClients, generator} {
			assert.Equal(t, strings.Contains(want, advice), strings.Contains(caveats[0], advice), caveats[0])
		}
	}
}

func TestChallengesAndNoticedFaultsNeedNoCaveat(t *testing.T) {
	trial := calmTrial()
	trial.Faults = []Fault{{Kind: "failover", Noticed: true}}
	trial.Judge()
	assert.Empty(t, trial.Caveats(2))
	assert.Equal(t, "held", SafetyOf(&trial).Word())

	trial.Exposure.Challenges, trial.Faults[0].Noticed = 0, false
	assert.Len(t, trial.Caveats(2), 2)
	assert.Equal(t, "held, uncontended", SafetyOf(&trial).Word())
}

func TestEverySettingThatAProbeTakesHasItsOwnRowAndSpeed(t *testing.T) {
	for i, field := range reflect.VisibleFields(reflect.TypeFor[Params]()) {
		name := strings.ReplaceAll(strings.Split(field.Tag.Get("json"), ",")[0], "_", "-")
		if slices.Contains(loadSettings, name) {
			continue
		}
		var trials []Trial
		for choice := range 2 {
			load := calmTrial()
			setField(reflect.ValueOf(&load.Params).Elem().Field(i), choice)
			load.Params.Waiting = when(load.Params.Waiting != "", "queue")
			load.GrantsPerSecond = float64(100 + choice)
			probe := load
			probe.Params.Scenario, probe.Params.Variant = ProbeScenario, "kill"
			trials = append(trials, load, probe)
		}
		rows := summaryOf(t, trials).TradeOff.Rows
		require.Len(t, rows, 2, name)
		assert.NotEqual(t, rows[0].Label, rows[1].Label, name)
		assert.Equal(t, []float64{100, 101}, each(rows, func(r TradeOffRow) float64 { return r.Speed.Rate.Median }), name)
	}
}

func TestWitnessesAndTheLocksOwnFaultsAreToldInWords(t *testing.T) {
	trial := calmTrial()
	c := Case{Trial: &trial, Violation: Violation{
		Key: "spare1", AtMS: 500, Cause: NotTold,
		Earlier: Hold{Client: 1, Witness: true, GrantedMS: 100, LeaseEndMS: 400},
		Later:   Hold{Client: 1, AskedMS: 499, GrantedMS: 500, LeaseEndMS: 900},
	}}
	assert.Equal(t, "Client 1 was granted key spare1 while witness 1 still held it. "+
		"The lease that the lock was to renew had ended 100 ms earlier, and the lock had not told witness 1.", c.Sentence())
	assert.Equal(t, []string{"witness 1", "client 1", "node 1"}, each(c.Timeline().Lanes, func(l Lane) string { return l.Name }))

	c.Cause, c.Earlier.LeaseEndMS = ExpiredGrant, 90
	assert.Contains(t, c.Sentence(), "Witness 1 was given a lease that had ended 10 ms earlier")
	c.Earlier.LeaseEndMS, c.Later.LeaseEndMS = 600, 480
	for _, c.Cause = range []Cause{ExpiredGrant, LeaseOverrun} {
		assert.Contains(t, c.Sentence(), "A grant arrived 20 ms after its own lease had ended")
	}
}

func TestMergeCarriesOutagesChallengesAndWhatWasNoticed(t *testing.T) {
	parts := threeShards()
	for i, outage := range []Outage{{100, 300}, {200, 400}, {1000, 1100}} {
		shard := &parts[i].Trials[0]
		shard.AvailabilityMeasured, shard.Outages, shard.UnavailableMS = true, []Outage{outage}, outage.ToMS-outage.FromMS
		shard.Exposure.Challenges, shard.Untested = 2, []string{"it bypassed rtt"}
		shard.Faults = []Fault{{Kind: "failover", Node: 1, AtMS: float64(100 + i), Noticed: true}}
		shard.Evidence = []Violation{{Fault: 1}}
	}
	parts[0].Trials[1].AvailabilityMeasured = true
	whole, err := Merge(parts, enoughGrants)
	require.NoError(t, err)
	got := whole.Trials[0]
	assert.True(t, got.AvailabilityMeasured)
	assert.False(t, whole.Trials[1].AvailabilityMeasured, "two shards did not measure it")
	assert.Equal(t, []Outage{{100, 400}, {1000, 1100}}, got.Outages)
	assert.Equal(t, []float64{400, 300}, []float64{got.UnavailableMS, got.RecoveryMS})
	assert.EqualValues(t, 6, got.Exposure.Challenges)
	assert.Equal(t, []string{"it bypassed rtt"}, got.Doubts)
	assert.Len(t, got.Faults, 1)
	assert.Equal(t, 1, got.Evidence[2].Fault)
}

func TestASearchNeedsAStepWithEnoughRequests(t *testing.T) {
	step := func(rate float64, check Check) Trial {
		trial := calmTrial()
		trial.Params.SLO, trial.Params.Rate, trial.Checks = "p99<=5ms", rate, []Check{check}
		return trial
	}
	tooFew := Check{Unjudged: true, Observed: "p99 takes 100 requests"}
	s := summaryOf(t, []Trial{step(10, tooFew), step(500, Check{})})
	assert.Equal(t, Undecided, s.Outcome)
	assert.Contains(t, s.Searches[0].Sentence(), "At 10 arrivals a second, p99 takes 100 requests.")

	s = summaryOf(t, []Trial{step(10, tooFew), step(100, Check{Met: true}), step(500, Check{})})
	assert.Equal(t, AsExpected, s.Outcome)
	assert.True(t, strings.HasSuffix(s.Searches[0].Sentence(), "at 100 arrivals a second, and missed it at 500."))
}

func TestAPasswordThatAnEarlierReleaseStoredIsHidden(t *testing.T) {
	r, err := Decode([]byte(`{"format":1,"command":"lockbench run --lock 'exec:a --password hunter2'","trials":[
		{"verdict":"held","params":{"lock":"exec:a --password hunter2"},"error":"bad hunter2"}]}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"lockbench run --lock 'exec:a --password ***'", "exec:a --password ***", "bad ***"},
		[]string{r.Command, r.Trials[0].Params.Lock, r.Trials[0].Error})
}
