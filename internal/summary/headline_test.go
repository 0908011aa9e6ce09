package summary

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/resulttest"
	"github.com/lockbench/lockbench/internal/wording"
)

func TestTheHeadlineLeadsWithWhatWentWrong(t *testing.T) {
	for want, change := range map[string]func(*result.Trial){
		"The lock was unavailable for 3 s.":    func(t *result.Trial) { t.UnavailableMS = 3000 },
		"40 requests (40%) gave up.":           func(t *result.Trial) { t.Attempts.GaveUp = 40 },
		"20 requests (25%) never started.":     func(t *result.Trial) { t.Attempts.NeverStarted = 20 },
		"60 releases failed or got no answer.": func(t *result.Trial) { t.Attempts.ReleaseFailed = 60 },
		"2 attempts ended in an error.":        func(t *result.Trial) { t.Attempts.ServerError = 2 },
		"3 attempts reached no quorum.":        func(t *result.Trial) { t.Attempts.NoQuorum = 3 },
		"4 attempts timed out.":                func(t *result.Trial) { t.Attempts.Timeout = 4 },
	} {
		trial := resulttest.CalmTrial()
		change(&trial)
		s := summaryOf(t, []result.Trial{trial})
		assert.Equal(t, want+" No verdict or threshold went against expectation.", s.Headline)
		assert.True(t, s.Troubled)
		assert.Equal(t, result.AsExpected, s.Outcome)
		assert.Equal(t, TopicTrouble, s.Findings[0].Topic)
	}
	busy := resulttest.CalmTrial()
	busy.Attempts.Busy = 1000
	s := summaryOf(t, []result.Trial{busy})
	assert.Equal(t, "The trial did as expected.", s.Headline)
	assert.False(t, s.Troubled)
}

func TestEverySettingThatAProbeTakesHasItsOwnRowAndSpeed(t *testing.T) {
	for i, field := range reflect.VisibleFields(reflect.TypeFor[result.Params]()) {
		name := strings.ReplaceAll(strings.Split(field.Tag.Get("json"), ",")[0], "_", "-")
		if slices.Contains(loadSettings, name) {
			continue
		}
		var trials []result.Trial
		for choice := range 2 {
			load := resulttest.CalmTrial()
			resulttest.SetField(reflect.ValueOf(&load.Params).Elem().Field(i), choice)
			load.Params.Waiting = wording.When(load.Params.Waiting != "", "queue")
			load.GrantsPerSecond = float64(100 + choice)
			probe := load
			probe.Params.Scenario, probe.Params.Variant = result.ProbeScenario, "kill"
			trials = append(trials, load, probe)
		}
		rows := summaryOf(t, trials).TradeOff.Rows
		require.Len(t, rows, 2, name)
		assert.NotEqual(t, rows[0].Label, rows[1].Label, name)
		assert.Equal(t, []float64{100, 101}, lists.Map(rows, func(r TradeOffRow) float64 { return r.Speed.Rate.Median }), name)
	}
}

func TestWitnessesAndTheLocksOwnFaultsAreToldInWords(t *testing.T) {
	trial := resulttest.CalmTrial()
	c := Example{Trial: &trial, Violation: result.Violation{
		Key: "spare1", AtMS: 500, Cause: result.NotTold,
		Earlier: result.Hold{Client: 1, Witness: true, GrantedMS: 100, LeaseEndMS: 400},
		Later:   result.Hold{Client: 1, AskedMS: 499, GrantedMS: 500, LeaseEndMS: 900},
	}}
	assert.Equal(t, "Client 1 was granted key spare1 while witness 1 still held it. "+
		"The lease that the lock was to renew had ended 100 ms earlier, and the lock had not told witness 1.", c.Sentence())
	assert.Equal(t, []string{"witness 1", "client 1", "node 1"}, lists.Map(c.Timeline().Lanes, func(l Lane) string { return l.Name }))

	c.Cause, c.Earlier.LeaseEndMS = result.ExpiredGrant, 90
	assert.Contains(t, c.Sentence(), "Witness 1 was given a lease that had ended 10 ms earlier")
	c.Earlier.LeaseEndMS, c.Later.LeaseEndMS = 600, 480
	for _, c.Cause = range []result.Cause{result.ExpiredGrant, result.LeaseOverrun} {
		assert.Contains(t, c.Sentence(), "A grant arrived 20 ms after its own lease had ended")
	}
}

func TestASearchNeedsAStepWithEnoughRequests(t *testing.T) {
	step := func(rate float64, check result.Check) result.Trial {
		trial := resulttest.CalmTrial()
		trial.Params.SLO, trial.Params.Rate, trial.Checks = "p99<=5ms", rate, []result.Check{check}
		return trial
	}
	tooFew := result.Check{Unjudged: true, Observed: "p99 takes 100 requests"}
	s := summaryOf(t, []result.Trial{step(10, tooFew), step(500, result.Check{})})
	assert.Equal(t, result.Undecided, s.Outcome)
	assert.Contains(t, s.Searches[0].Sentence(), "At 10 arrivals a second, p99 takes 100 requests.")

	s = summaryOf(t, []result.Trial{step(10, tooFew), step(100, result.Check{Met: true}), step(500, result.Check{})})
	assert.Equal(t, result.AsExpected, s.Outcome)
	assert.True(t, strings.HasSuffix(s.Searches[0].Sentence(), "at 100 arrivals a second, and missed it at 500."))
}
