package advise_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/advise/advisetest"
	"github.com/lockbench/lockbench/internal/plan"
)

var demands = advisetest.Demands

func chosen(advice *advise.Advice) string {
	if advice.Choice == nil {
		return advice.Headline + " " + strings.Join(advice.Next, " ")
	}
	return advice.Choice.Design.String()
}

func option(t *testing.T, advice *advise.Advice, design string) advise.Option {
	t.Helper()
	i := slices.IndexFunc(advice.Options, func(o advise.Option) bool { return o.Design.String() == design })
	require.GreaterOrEqual(t, i, 0, design)
	return advice.Options[i]
}

// Every fault trial passes on these servers, so a design that passed by luck
// would be chosen here if luck were enough.
func TestTheCheapestDesignWithAMeansToSurviveIsChosen(t *testing.T) {
	const slowDisk = "disk-latency: 100ms"
	for _, c := range []struct {
		want string
		d    advise.Demands
	}{
		{"lua/single fsync=off", demands(t, "")},
		{"lua/single fsync=no", demands(t, "kill")},
		{"lua/single fsync=always", demands(t, "power-loss")},
		{"lua/single fsync=off with a restart delay", demands(t, "power-loss", slowDisk)},
		{"lua/single fsync=no fence=on", demands(t, "clock-jump")},
		{"lua/single fsync=no fence=on", demands(t, "stall")},
		{"lua/single fsync=always fence=on", demands(t, "stall power-loss")},
		{"redlock/independent fsync=always", demands(t, "failover")},
		{"redlock/independent fsync=off with a restart delay", demands(t, "failover", slowDisk)},
		{"redlock/independent:5 fsync=always", demands(t, "failover", "topology: independent:2,independent:5")},
		{"lua/sentinel fsync=always ack=wait replicas=2 fence=on with a restart delay", demands(t, "failover stall")},
		{"lua/sentinel fsync=no ack=wait replicas=2 fence=on with a restart delay", demands(t, "stall", "topology: sentinel")},
		{"lua/sentinel fsync=off ack=wait replicas=2 with a restart delay", demands(t, "power-loss", "topology: cluster,sentinel")},
		{"lua/sentinel fsync=off", demands(t, "", "topology: cluster,sentinel")},
		{"lua/cluster fsync=no ack=wait replicas=2", demands(t, "kill", "topology: cluster")},
		{"lua/cluster fsync=always ack=wait replicas=2", demands(t, "failover", "topology: cluster")},
		{"lua/cluster fsync=off ack=wait replicas=2 with a restart delay", demands(t, "failover", "topology: cluster", slowDisk)},

		{"lua/single fsync=off with a restart delay", demands(t, "power-loss", "fsync: off")},
		{"lua/single fsync=everysec with a restart delay", demands(t, "kill", "fsync: everysec")},
		{"lua/single fsync=always", demands(t, "kill", "fsync: always,everysec")},
		{"lua/sentinel fsync=off replicas=3", demands(t, "", "topology: sentinel", "replicas: 3")},
		{"lua/sentinel fsync=off ack=wait replicas=3 with a restart delay", demands(t, "failover", "topology: sentinel", "replicas: 1,3")},
		{"lua/sentinel fsync=always ack=wait replicas=1", demands(t, "power-loss", "topology: sentinel", "replicas: 1")},
		{"lua/sentinel fsync=off ack=wait replicas=1 with a restart delay", demands(t, "power-loss", "topology: sentinel", "replicas: 1", "fsync: off")},
		{"redlock/cluster fsync=always ack=wait replicas=1", demands(t, "failover", "topology: cluster", "replicas: 1")},
		{"redsync/single fsync=always", demands(t, "power-loss", "lock: redsync")},
		{`"redsync tries=8"/independent fsync=off with a restart delay`, demands(t, "failover", "lock: redsync tries=8", "fsync: off")},
	} {
		want, d := c.want, c.d
		advice := new(advisetest.Servers).Advise(t, d)
		require.Equal(t, want, chosen(advice))
		require.Equal(t, result.AsExpected, advice.Outcome)

		p, err := plan.Parse("plan.yaml", []byte(advice.Choice.Plan))
		require.NoError(t, err)
		cases, err := p.Expand(advisetest.Locks)
		require.NoError(t, err)
		cases, skipped, err := cases.Complete()
		require.NoError(t, err)
		require.Empty(t, skipped)
		require.Len(t, cases, len(advice.Choice.Proofs))
		for i, c := range cases {
			require.Equal(t, advice.Choice.Proofs[i].Trial.Params, c.Trial(1).Describe(), "the plan repeats what was measured")
		}

		survives, uncovered := names(advice.Choice.Survives), names(advice.Choice.Uncovered)
		for _, fault := range advise.Faults {
			require.NotEqual(t, slices.Contains(survives, string(fault)), slices.Contains(uncovered, string(fault)), "%s: %s is on one side", want, fault)
		}
		for _, fact := range advice.Choice.Facts {
			require.NotEmpty(t, fact.Why, "%s: %s", want, fact.Name)
		}
		for _, fault := range d.Survive {
			require.Contains(t, survives, string(fault))
		}
	}
}

func names(facts []advise.Fact) (all []string) {
	for _, f := range facts {
		all = append(all, f.Name)
	}
	return all
}

func TestDrillsRunTheUsersOwnHoldsAndTheRecommendedTimes(t *testing.T) {
	choice := new(advisetest.Servers).Advise(t, demands(t, "failover", "hold: 4s", "rate: 5", "keys: 200", "disk-latency: 100ms")).Choice
	var faults []string
	for _, proof := range choice.Proofs[3:] {
		require.Equal(t, "4s", proof.Trial.Params.Hold)
		require.Equal(t, choice.Lease.TTL.String(), proof.Trial.Params.TTL)
		faults = append(faults, proof.Trial.Params.Fault)
	}
	require.Greater(t, choice.Lease.RestartDelay, choice.Lease.TTL)
	require.Contains(t, faults[0], "node=1 for="+choice.Lease.RestartDelay.String())
	require.Contains(t, faults[0], "instances=1", "a bare majority")
}

func TestALostDiskIsNamedWhereADesignReliesOnItsFile(t *testing.T) {
	uncovered := func(survive string, settings ...string) string {
		return fmt.Sprint(new(advisetest.Servers).Advise(t, demands(t, survive, settings...)).Choice.Uncovered)
	}
	require.Contains(t, uncovered("failover"), "a lost disk")
	require.Contains(t, uncovered("stall"), "its fencing counters must also be set")
	require.NotContains(t, uncovered("failover", "disk-latency: 100ms"), "a lost disk", "a restart delay needs no disk")
}

func TestADesignThatStopsGrantingDoesNotSurvive(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) {
		if t.Params.Name == "a master stays down" && t.Params.Topology == "independent" {
			t.UnavailableMS = 2000
		}
	}}
	advice := servers.Advise(t, demands(t, "failover"))
	require.Equal(t, "lua/sentinel fsync=off ack=wait replicas=2 with a restart delay", chosen(advice))
	require.Contains(t, option(t, advice, "redlock/independent fsync=always").Reason, "unavailable was 2 s")
}

func TestTheRestartDelayOfALoneNodeFitsMaxBlocked(t *testing.T) {
	d := demands(t, "power-loss", "hold: 4s", "rate: 5", "disk-latency: 100ms")
	lease := new(advisetest.Servers).Advise(t, d).Choice.Lease
	require.Greater(t, lease.RestartDelay, lease.TTL)
	require.Less(t, lease.RestartDelay, d.MaxBlocked)
}

func TestFencingIsNeverRecommendedOnACounterThatGoesBack(t *testing.T) {
	advice := new(advisetest.Servers).Advise(t, demands(t, "stall power-loss", "disk-latency: 100ms"))
	require.Nil(t, advice.Choice)
	require.Contains(t, chosen(advice), "a sequence in the database")

	for _, name := range []string{"frozen holder", "clock jump", "kill and restart"} {
		servers := advisetest.Servers{Change: func(t *result.Trial) {
			if t.Params.Name == name && t.Params.Fsync == "no" {
				t.FenceRegressions = 1
			}
		}}
		advice = servers.Advise(t, demands(t, "stall clock-jump"))
		require.Equal(t, "lua/single fsync=always fence=on", chosen(advice))
		require.Equal(t, result.Unexpected, option(t, advice, "lua/single fsync=no fence=on").Trial.Outcome(), "the plan fails too")
	}
}

func TestFencingDoesNotExcuseTheLocksOwnFault(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) {
		if t.Params.Name == "frozen holder" {
			t.Causes = map[result.Cause]int64{result.ForeignRelease: 1}
		}
	}}
	advice := servers.Advise(t, demands(t, "stall", "topology: single"))
	require.Nil(t, advice.Choice)
	require.Equal(t, result.Unexpected, option(t, advice, "lua/single fsync=no fence=on").Trial.Outcome())
}

func TestATrialThatFailsRejectsADesignThatShouldHavePassed(t *testing.T) {
	for name, harm := range map[string]func(*result.Trial){
		"load":                   func(t *result.Trial) { t.Violations = 1 },
		"survives power-loss":    func(t *result.Trial) { t.Violations = 1 },
		"power-loss and restart": func(t *result.Trial) { t.UnavailableMS = 5001 },
		"kill and restart":       func(t *result.Trial) { t.Violations = 1 },
		"crashed holder":         func(t *result.Trial) { t.RecoveryMS = 10_001 },
		"contention":             func(t *result.Trial) { t.Violations = 1 },
		"confirmation":           func(t *result.Trial) { t.Acquire.P99 = 51 },
	} {
		servers := advisetest.Servers{Change: func(t *result.Trial) {
			if t.Params.Name == name && t.Params.Fsync == "always" {
				harm(t)
			}
		}}
		advice := servers.Advise(t, demands(t, "power-loss"))
		require.Equal(t, "lua/single fsync=off with a restart delay", chosen(advice), name)
		rejected := option(t, advice, "lua/single fsync=always")
		require.Equal(t, advise.Rejected, rejected.Status)
		require.Equal(t, name, rejected.Trial.Params.Name)
	}
}

func TestOnlyAnOptionThatWasSeenToFailIsCalledRejected(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) {
		if t.Params.Variant == "power-loss" && t.Params.Fsync == "off" {
			t.Violations = 1
		}
	}}
	advice := servers.Advise(t, demands(t, "power-loss"))
	require.Equal(t, advise.Rejected, option(t, advice, "lua/single fsync=off").Status)
	lucky := option(t, advice, "lua/single fsync=everysec")
	require.Equal(t, advise.RuledOut, lucky.Status)
	require.Contains(t, lucky.Reason, "came through one trial")
}

func TestTheConfirmationHasAFreshSeedAndStatesABound(t *testing.T) {
	var servers advisetest.Servers
	advice := servers.Advise(t, demands(t, "kill", "seed: 7"))
	for _, trial := range servers.Results.Trials {
		if trial.Params.Name != "confirmation" && trial.Params.Name != "contention" {
			require.NotEqual(t, advice.Choice.Proofs[0].Trial.Params.Seed, trial.Params.Seed)
		}
	}
	require.Contains(t, advice.Choice.Contention().Seen, "in 3,000 grants that each had a rival, so fewer than 1 in 1,000 would")
}

func TestTheTTLFollowsTheTailAndGivesWayToRenewal(t *testing.T) {
	for hold, want := range map[string]advise.Lease{
		"5ms":                      {TTL: time.Second},
		"p50=5ms p99=50ms":         {TTL: 1200 * time.Millisecond},
		"p50=5ms p99=100ms":        {TTL: 5 * time.Second},
		"p50=5ms p99=170ms":        {TTL: 8 * time.Second},
		"p50=5ms p99=500ms":        {TTL: 3 * time.Second, Renew: true},
		"p50=5ms p99=500ms max=1s": {TTL: 2500 * time.Millisecond},
	} {
		lease := new(advisetest.Servers).Advise(t, demands(t, "", "hold: "+hold)).Choice.Lease
		require.Equal(t, want, advise.Lease{TTL: lease.TTL, Renew: lease.Renew}, hold)
		require.Equal(t, want.Renew, lease.Overrun.Share > 1e-6, hold)
	}
}

func TestMeasuredRoundTripsSetTheNodeTimeoutAndLengthenTheLease(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) { t.Release.Max = 200 }}
	lease := servers.Advise(t, demands(t, "failover power-loss", "hold: 1ms", "disk-latency: 100ms")).Choice.Lease
	require.Equal(t, 400*time.Millisecond, lease.NodeTimeout)
	require.Equal(t, 2500*time.Millisecond, lease.TTL)
	require.Greater(t, lease.RestartDelay, lease.TTL)
}

func TestImpossibleDemandsNameTheOneToRelax(t *testing.T) {
	impatient := demands(t, "kill")
	impatient.MaxBlocked = 100 * time.Millisecond
	for want, c := range map[string]struct {
		demands advise.Demands
		trials  int
	}{
		"at most 100 requests a second, and the busiest gets 500":                  {demands(t, "kill", "keys: 1", "hold: 10ms"), 1},
		"spread it over 10 keys":                                                   {demands(t, "kill", "keys: 1", "hold: 10ms"), 1},
		"keys that are wanted more evenly":                                         {demands(t, "kill", "skew: 2", "hold: 10ms"), 1},
		"needs --max-blocked 150ms":                                                {impatient, 0},
		"Allow --topology independent: that gets redlock/independent fsync=always": {demands(t, "failover", "topology: single"), 0},
		"Allow --topology single: that gets lua/single fsync=no fence=on":          {demands(t, "stall", "topology: independent"), 0},
		// One for each lock on each topology: the rest do all that those do.
		"Relax --slo": {demands(t, "", "rtt: 60ms"), 5},
	} {
		var servers advisetest.Servers
		c.demands.Quick = true
		advice := servers.Advise(t, c.demands)
		require.Equal(t, result.Unexpected, advice.Outcome, want)
		require.Contains(t, chosen(advice), want)
		require.Len(t, servers.Results.Trials, c.trials, want)
	}
}

func TestWhatCannotBeJudgedIsNeverARecommendationNorARefusal(t *testing.T) {
	for want, change := range map[string]func(*result.Trial){
		"no space left": func(t *result.Trial) { t.Error = "no space left" },
		"itself 90 ms":  func(t *result.Trial) { t.Acquire.P99, t.Lag.P99 = 100, 90 },
		"it takes 300":  func(t *result.Trial) { t.Exposure.Contended = 4 },
		"did not take effect": func(t *result.Trial) {
			t.Faults = []result.Fault{{Kind: "kill", TookEffect: t.Params.Name == "crashed holder"}}
		},
	} {
		advice := (&advisetest.Servers{Change: change}).Advise(t, demands(t, "kill", "topology: sentinel"))
		require.Equal(t, result.Undecided, advice.Outcome)
		require.Contains(t, chosen(advice), want)
	}
}

func TestAQueueThatGrowsFailsEvenALooseObjective(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) {
		for i := range 30 {
			t.Intervals = append(t.Intervals, result.Interval{Acquire: result.Latency{Count: 50, P50: float64(20 * i)}})
		}
	}}
	advice := servers.Advise(t, demands(t, "", "slo: p99=20s"))
	require.Contains(t, chosen(advice), "it fell behind")
	require.Equal(t, "40s", servers.Results.Trials[0].Params.Timeout, "a request that gives up must miss the objective")
}

func TestALowRateIsScaledWithItsKeysAndSaysSo(t *testing.T) {
	advice := new(advisetest.Servers).Advise(t, demands(t, "", "rate: 5", "keys: 2"))
	params := advice.Choice.Proofs[0].Trial.Params
	require.Equal(t, []any{200.0, "80"}, []any{params.Rate, params.Keys})
	require.Contains(t, advice.Notes[0], "40 times your rate")
}

func TestTheBudgetIsKeptAndWhatItLeftOutIsNamed(t *testing.T) {
	for budget, want := range map[time.Duration]result.Outcome{
		2 * time.Second: result.Undecided, 20 * time.Second: result.Undecided, 48 * time.Second: result.AsExpected,
	} {
		synctest.Test(t, func(t *testing.T) {
			d := demands(t, "power-loss")
			d.Budget = budget
			adviser, err := advise.New(d)
			require.NoError(t, err)
			var servers advisetest.Servers
			advice, err := adviser.Run(t.Context(), func(ctx context.Context, c *plan.Combination) (result.Trial, error) {
				select {
				case <-time.After(8 * time.Second):
				case <-ctx.Done():
				}
				return servers.Measure(ctx, c)
			})
			require.NoError(t, err)
			require.Less(t, advice.Took, budget)
			require.Equal(t, want, advice.Outcome)
			require.Contains(t, strings.Join(append(advice.Next, advice.Notes...), " "), "raise --budget")
		})
	}
}

func TestAMeasurerThatCannotGoOnEndsTheAdvice(t *testing.T) {
	adviser, err := advise.New(demands(t, "kill"))
	require.NoError(t, err)
	full := errors.New("the disk is full")
	_, err = adviser.Run(t.Context(), func(context.Context, *plan.Combination) (result.Trial, error) { return result.Trial{}, full })
	require.ErrorIs(t, err, full)
}

func TestAPercentileWithTooFewRequestsIsNeverConfirmed(t *testing.T) {
	advice := new(advisetest.Servers).Advise(t, advisetest.Demands(t, "power-loss", "slo: p99.99=50ms"))
	require.Nil(t, advice.Choice)
}
