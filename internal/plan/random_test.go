package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers/containerstest"
)

func firstTrial(t *testing.T, plan string) bench.Trial {
	t.Helper()
	combinations, _, err := read(plan)
	require.NoError(t, err)
	return combinations[0].Trial(1)
}

func TestASeedKeepsItsRandomFaults(t *testing.T) {
	const released = "[pause at=1s node=1 for=426ms kill at=2s node=1 for=598ms lost-reply at=3s node=1 for=427ms " +
		"stall at=4s for=260ms partition at=5s node=1 for=249ms crash at=6s]"
	require.Equal(t, released, fmt.Sprint(firstTrial(t, "{fault: random every=1s, duration: 7s}").Faults))
	require.NotEqual(t, released, fmt.Sprint(firstTrial(t, "{fault: random every=1s, duration: 7s, seed: 2}").Faults))
}

func TestRandomFaultsStartWhenTheyAreToldTo(t *testing.T) {
	for text, start := range map[string]time.Duration{
		"random": 2 * time.Second, "random every=5s": 3 * time.Second, "random at=0": 0, "random at=7s": 7 * time.Second,
	} {
		trial := firstTrial(t, "{duration: 12s, fault: "+text+"}")
		require.Equal(t, start, trial.Faults[0].At, text)
		again := firstTrial(t, "{duration: 12s, fault: "+trial.Params.Fault+"}")
		require.Equal(t, trial.Faults, again.Faults, "%q was recorded as %q", text, trial.Params.Fault)
	}
}

func TestRandomFaultsAreThoseThatTheTopologyCanSuffer(t *testing.T) {
	anywhere := []string{"clock-jump", "crash", "evict", "kill", "lost-reply", "partition", "pause", "power-loss", "stall"}
	for settings, want := range map[string]struct {
		masters int
		more    []string
	}{
		"topology: single":                         {1, nil},
		"lock: redlock, topology: 'independent:5'": {5, nil},
		"topology: sentinel":                       {1, []string{"failover", "switchover"}},
		"topology: cluster":                        {3, []string{"failover", "switchover", "reshard"}},
	} {
		trial := firstTrial(t, "{fault: random every=1s, duration: 10m, "+settings+"}")
		kinds, lastNode := map[string]bool{}, 0
		for _, fault := range trial.Faults {
			require.True(t, fault.Sequential)
			kinds[string(fault.Kind)] = true
			lastNode = max(lastNode, fault.Node)
		}
		require.ElementsMatch(t, slices.Concat(anywhere, want.more), slices.Collect(maps.Keys(kinds)), settings)
		require.Equal(t, want.masters, lastNode, settings)
	}
}

func TestRandomFaultsStrikeOneAfterAnother(t *testing.T) {
	// They fall due much faster than they heal.
	combinations, _, err := read("{fault: random at=0 every=10ms, duration: 5s, rate: 100, clients: 4, hold: 5ms, ttl: 300ms}")
	require.NoError(t, err)
	combinations[0].Servers.Runtime = containerstest.Runtime(t)
	trial := combinations[0].Trial(1)
	got, err := bench.Run(t.Context(), trial)
	require.NoError(t, err)

	require.GreaterOrEqual(t, len(got.Faults), 2)
	require.Less(t, len(got.Faults), len(trial.Faults), "those with no time left are left out")
	var previous result.Fault
	for _, fault := range got.Faults {
		require.GreaterOrEqual(t, fault.AtMS, previous.HealedMS, "%s overlapped %s", fault.Spec, previous.Spec)
		previous = fault
	}
	require.Equal(t, trial.Faults[0].String(), got.Faults[0].Spec)
	require.True(t, got.Faults[0].TookEffect, got.Faults[0].Evidence)
}

func TestTwoStreamsOfRandomFaultsTakeTurns(t *testing.T) {
	var times []time.Duration
	for _, fault := range firstTrial(t, "{duration: 6s, fault: [random at=0 every=4s, random at=1s every=4s]}").Faults {
		times = append(times, fault.At)
	}
	require.Equal(t, []time.Duration{0, time.Second, 4 * time.Second, 5 * time.Second}, times)
}

func TestRandomFaultsThatStartTooLateNameADurationThatWorks(t *testing.T) {
	_, _, err := read("{duration: 6s, fault: random at=5s}")
	require.ErrorContains(t, err, "raise duration to 7s or more")
	require.NotEmpty(t, firstTrial(t, "{duration: 7s, fault: random at=5s}").Faults)
}
