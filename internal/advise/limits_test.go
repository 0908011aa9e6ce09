package advise_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/advise/advisetest"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestWhereNothingFitsTheLimitsEachWayToRelaxThemIsNamed(t *testing.T) {
	managed := demands(t, "power-loss", "fsync: off", "lock: redsync", "topology: sentinel", "replicas: 1")
	managed.NoRestartDelay = true
	for _, c := range []struct {
		demands advise.Demands
		says    []string
	}{
		{demands(t, "failover", "fsync: off", "replicas: 1", "topology: sentinel"), []string{
			ackwait.Limit(1),
			"Allow --replicas 2: that gets lua/sentinel fsync=off ack=wait replicas=2 with a restart delay.",
			"--survive kill,power-loss: that gets lua/sentinel fsync=off ack=wait replicas=1 with a restart delay.",
		}},
		{managed, []string{
			"cannot make redsync send WAIT", "Allow --lock lua and --fsync always:", "Allow --topology single and a restart delay:",
			"--survive none: that gets redsync/sentinel fsync=off.",
		}},
		{demands(t, "stall", "lock: redsync"), []string{"cannot get a fencing token from redsync", "Allow --lock lua: that gets lua/single fsync=no fence=on."}},
		{demands(t, "stall", "fsync: off"), []string{"Allow --fsync no:", "a sequence in the database"}},
		{demands(t, "kill", "lock: redsync", "hold: p50=5ms p99=500ms"), []string{"redsync does not renew", "needs --max-blocked 200s", "Allow --lock lua:"}},
	} {
		advice := new(advisetest.Servers).Advise(t, c.demands)
		require.Equal(t, result.Unexpected, advice.Outcome)
		for _, want := range c.says {
			require.Contains(t, chosen(advice), want)
		}
	}
}

func TestTheMaxBlockedThatIsSuggestedIsEnough(t *testing.T) {
	d := demands(t, "power-loss", "lock: redsync", "fsync: off", "hold: p50=5ms p99=500ms")
	_, rest, _ := strings.Cut(chosen(new(advisetest.Servers).Advise(t, d)), "needs --max-blocked ")
	var err error
	d.MaxBlocked, err = time.ParseDuration(strings.TrimSuffix(strings.Fields(rest)[0], "."))
	require.NoError(t, err)
	require.NotNil(t, new(advisetest.Servers).Advise(t, d).Choice)
}

func TestAnOutsideLockIsAdvisedOnItsOwnTrialsAndGivenNoSettingThatItLacks(t *testing.T) {
	renewsAndFences := func(t *result.Trial) {
		t.Violations, t.Causes, t.Exposure.Tokens, t.Exposure.Renewed = 0, nil, 1, 1
		if t.Params.Name == "frozen holder" {
			t.Violations, t.FencedOff = 1, 1
		}
	}
	choice := (&advisetest.Servers{Change: renewsAndFences}).Advise(t, demands(t, "stall", "lock: redsync", "hold: p50=5ms p99=500ms")).Choice
	require.True(t, choice.Design.Fence)
	require.True(t, choice.Lease.Renew)
	require.Contains(t, choice.Plan, "name: renewal")
	require.NotRegexp(t, `\b(renew|fence|ack|node-timeout):`, choice.Plan)
	for _, proof := range choice.Proofs {
		require.Equal(t, "redsync", proof.Trial.Params.Lock)
	}
}

func TestALongerTTLThanWasGivenIsNotTakenForRenewal(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) { t.Violations, t.Causes, t.Exposure.Renewed, t.RecoveryMS = 0, nil, 1, 8000 }}
	require.Contains(t, chosen(servers.Advise(t, demands(t, "", "lock: redsync", "hold: p50=5ms p99=500ms"))), "rather than renew")
	require.Contains(t, fmt.Sprint(servers.Advise(t, demands(t, "", "lock: redsync")).Choice.Facts), "or takes a longer TTL")
}

func TestALockThatRenewsInSilenceIsNotReliedOnToRenew(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) { t.Violations, t.Causes = 0, nil }}
	advice := servers.Advise(t, demands(t, "kill", "lock: redsync", "hold: p50=5ms p99=500ms"))
	require.Equal(t, result.Unexpected, advice.Outcome)
	require.Contains(t, chosen(advice), "does not renew, or does not report it")
}

func TestAnOverrunIsExcusedUnlessAnOutsideLockHadToRenew(t *testing.T) {
	for hold, want := range map[string]advise.Status{"5ms": advise.Recommended, "p50=5ms p99=500ms": advise.Rejected} {
		var once sync.Once
		servers := advisetest.Servers{Change: func(t *result.Trial) {
			t.Violations, t.Causes, t.Exposure.Renewed = 0, nil, 1
			if t.Params.Name == "kill and restart" {
				once.Do(func() { t.Violations, t.Causes = 1, map[result.Cause]int64{result.LeaseOverrun: 1} })
			}
		}}
		advice := servers.Advise(t, demands(t, "kill", "lock: redsync", "hold: "+hold))
		require.Equal(t, want, option(t, advice, "redsync/single fsync=no").Status, hold)
	}
}

func TestAnOutsideLockIsNotFencedOnAMajority(t *testing.T) {
	servers := advisetest.Servers{Change: func(t *result.Trial) {
		t.Exposure.Tokens = 1
		if t.Params.Name == "frozen holder" {
			t.Violations, t.FencedOff = 1, 1
		}
	}}
	advice := servers.Advise(t, demands(t, "stall", "lock: redsync", "topology: independent"))
	require.Equal(t, result.Unexpected, advice.Outcome)
	require.Contains(t, chosen(advice), "Allow --topology single: that gets redsync/single fsync=no fence=on")
}

func TestSentinelWithNoRestartDelayWaitsForOneReplica(t *testing.T) {
	d := demands(t, "power-loss", "topology: sentinel")
	d.NoRestartDelay = true
	advice := new(advisetest.Servers).Advise(t, d)
	require.Equal(t, "lua/sentinel fsync=always ack=wait replicas=1", chosen(advice))
	require.Contains(t, fmt.Sprint(advice.Choice.Facts), "a second would need a restart delay")

	d = demands(t, "power-loss", "topology: sentinel", "replicas: 2")
	d.NoRestartDelay = true
	require.Nil(t, new(advisetest.Servers).Advise(t, d).Choice)
}

func TestARestartDelayHasItsTrueReasonAndItsCondition(t *testing.T) {
	advice := new(advisetest.Servers).Advise(t, demands(t, "power-loss", "topology: sentinel", "replicas: 1", "fsync: off"))
	require.Contains(t, fmt.Sprint(advice.Choice.Facts), "only if your down-after-milliseconds is at most 5 s")
	require.Contains(t, fmt.Sprint(advice.Risks), "5 s plus your down-after-milliseconds")

	facts := fmt.Sprint(new(advisetest.Servers).Advise(t, demands(t, "power-loss", "topology: sentinel", "fsync: always")).Choice.Facts)
	require.Contains(t, facts, ackwait.ElectionGap)
	require.NotRegexp(t, "forg[eo]t|--max-blocked", facts)
}

func TestAnOutsideLockThatLetsTwoInIsNotTriedUntilItIsLucky(t *testing.T) {
	for _, name := range []string{"load", "crashed holder", "renewal", "contention", "confirmation"} {
		servers := advisetest.Servers{Change: func(t *result.Trial) {
			t.Violations, t.Causes, t.Exposure.Renewed = 0, nil, 1
			if t.Params.Name == name && t.Params.Fsync == "no" {
				t.Violations = 1
			}
		}}
		require.Contains(t, chosen(servers.Advise(t, demands(t, "kill", "lock: redsync", "hold: p50=5ms p99=500ms"))), "Mend the lock", name)
	}
}

func TestATopologyThatALockRefusedIsNotSuggested(t *testing.T) {
	adviser, err := advise.New(demands(t, "kill", "lock: redsync", "topology: single,sentinel", "fsync: everysec"))
	require.NoError(t, err)
	var servers advisetest.Servers
	advice, err := adviser.Run(t.Context(), func(ctx context.Context, c *plan.Combination) (result.Trial, error) {
		if c.Servers.Topology == lockimpl.Single {
			return result.Trial{}, fmt.Errorf("%w: several nodes only", lockimpl.ErrUnsupported)
		}
		return servers.Measure(ctx, c)
	})
	require.NoError(t, err)
	require.Contains(t, chosen(advice), "Allow --topology independent")
	require.NotContains(t, chosen(advice), "redsync/single")
}

func TestATopologyThatALockRefusesIsRuledOut(t *testing.T) {
	adviser, err := advise.New(demands(t, "failover", "lock: redsync"))
	require.NoError(t, err)
	var servers advisetest.Servers
	advice, err := adviser.Run(t.Context(), func(ctx context.Context, c *plan.Combination) (result.Trial, error) {
		if c.Servers.Topology == lockimpl.Independent {
			return result.Trial{}, fmt.Errorf("%w: one node only", lockimpl.ErrUnsupported)
		}
		return servers.Measure(ctx, c)
	})
	require.NoError(t, err)
	require.Equal(t, result.Unexpected, advice.Outcome)
	require.Contains(t, option(t, advice, "redsync/independent fsync=off with a restart delay").Reason, "one node only")
	require.Contains(t, chosen(advice), "Allow --lock redlock:")
}

func TestThePlanHidesThePasswordOfALock(t *testing.T) {
	advice := new(advisetest.Servers).Advise(t, demands(t, "kill", "lock: exec:sh adapter --password hunter2secret"))
	require.Contains(t, advice.Choice.Plan, "--lock LOCK")
	require.NotContains(t, fmt.Sprint(advice.Headline, advice.Asked, advice.Choice.Facts, advice.Choice.Plan, advice.Choice.Config), "hunter2")
}

func TestAPasswordThatIsAlsoASettingLeavesThePlanWhole(t *testing.T) {
	t.Setenv("LOCKBENCH_PASSWORD", "sentinel")
	require.Contains(t, new(advisetest.Servers).Advise(t, demands(t, "kill", "topology: sentinel")).Choice.Plan, "topology: sentinel")
}

func TestAKeyIsNotBlamedWhereTheHotDesignsWouldNotSurviveAnyway(t *testing.T) {
	advice := new(advisetest.Servers).Advise(t, demands(t, "stall", "lock: redsync", "keys: 10", "disk-latency: 20ms"))
	require.Contains(t, option(t, advice, "redsync/single fsync=always").Reason, "one key serves at most")
	require.Nil(t, advice.WayOut)
	require.Contains(t, chosen(advice), "cannot get a fencing token from redsync")
	require.NotContains(t, chosen(advice), "relax --rate")
}

func TestOnlyAHotKeyGetsTheAtomicLockAndOnlyIfItKeptUpIsItPraised(t *testing.T) {
	hot := demands(t, "kill", "keys: 1", "hold: 10ms")
	advice := new(advisetest.Servers).Advise(t, hot)
	require.True(t, advice.WayOut.Works)
	params := advice.WayOut.Trial.Params
	require.Equal(t, []any{"atomic", "redis", int64(1200)}, []any{params.Lock, params.Store, params.Stock})

	for _, harm := range []func(*result.Trial){
		func(t *result.Trial) { t.Oversold = 1 }, func(t *result.Trial) { t.Acquire.P99 = 51 }, func(t *result.Trial) { t.Error = "no store" },
	} {
		advice = (&advisetest.Servers{Change: harm}).Advise(t, hot)
		require.False(t, advice.WayOut.Works)
		require.Equal(t, "Nothing meets these demands.", advice.Headline)
	}

	queued := advisetest.Servers{Change: func(t *result.Trial) { t.Acquire.P99 = 51 }}
	require.NotNil(t, queued.Advise(t, demands(t, "kill", "keys: 6", "hold: 10ms")).WayOut)
	require.Nil(t, queued.Advise(t, demands(t, "kill")).WayOut)
}
