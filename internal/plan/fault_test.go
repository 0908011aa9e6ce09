package plan

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

var (
	shortLoad = workloads.Load{Duration: 2 * time.Second, TTL: 300 * time.Millisecond, Instances: 3}
	longLoad  = workloads.Load{Duration: time.Minute, TTL: 10 * time.Second, Instances: 3}
	// anyFaultFits is a deployment that can suffer every kind.
	anyFaultFits = containers.Config{Topology: lockimpl.Cluster}
)

func readFault(t *testing.T, text string, load workloads.Load) bench.Fault {
	t.Helper()
	spec, err := parseFault(text)
	require.NoError(t, err)
	return spec.withDefaults(load)
}

func TestFaultsGetTheirDefaultsAndKeepTheirZeros(t *testing.T) {
	for text, want := range map[string][2]string{
		"kill":           {"kill at=500ms node=1", "kill at=15s node=1"},
		"power-loss":     {"power-loss at=500ms node=1", "power-loss at=15s node=1"},
		"pause":          {"pause at=500ms node=1 for=500ms", "pause at=15s node=1 for=1s"},
		"partition":      {"partition at=500ms node=1 for=500ms", "partition at=15s node=1 for=1s"},
		"evict":          {"evict at=500ms node=1 for=500ms", "evict at=15s node=1 for=1s"},
		"reshard":        {"reshard at=500ms node=1 for=500ms", "reshard at=15s node=1 for=1s"},
		"lost-reply":     {"lost-reply at=500ms node=1 for=100ms", "lost-reply at=15s node=1 for=100ms"},
		"failover":       {"failover at=500ms node=1 lag=100ms", "failover at=15s node=1 lag=100ms"},
		"switchover":     {"switchover at=500ms node=1", "switchover at=15s node=1"},
		"clock-jump":     {"clock-jump at=500ms node=1 by=300ms", "clock-jump at=15s node=1 by=10s"},
		"stall":          {"stall at=500ms for=600ms", "stall at=15s for=20s"},
		"crash":          {"crash at=500ms", "crash at=15s"},
		"kill for=0":     {"kill at=500ms node=1", "kill at=15s node=1"},
		"crash at=0":     {"crash at=0s", "crash at=0s"},
		"failover lag=0": {"failover at=500ms node=1 lag=0s", "failover at=15s node=1 lag=0s"},
		"pause for=0":    {"pause at=500ms node=1 for=0s", "pause at=15s node=1 for=0s"},
	} {
		got := [2]string{readFault(t, text, shortLoad).String(), readFault(t, text, longLoad).String()}
		require.Equal(t, want, got)
	}
}

// requireRoundTrip reads a sound fault back under another load, so that no default
// can stand in for a parameter that was not printed. It reports whether text was one.
func requireRoundTrip(t *testing.T, text string) bool {
	t.Helper()
	spec, err := parseFault(text)
	if err != nil {
		return false
	}
	fault := spec.withDefaults(longLoad)
	if fault.Check(longLoad, anyFaultFits) != nil {
		return false
	}
	require.Equal(t, fault, readFault(t, fault.String(), shortLoad), "%q was printed as %q", text, fault)
	return true
}

func FuzzFaultRoundTrip(f *testing.F) {
	for _, seed := range []string{
		"failover lag=0", "pause for=0", "stall for=0 at=0", "KILL at = 1.5us, node=6 for=1h",
		"partition instances=3,1, cut=replies", "clock-jump by=-2s", "evict policy=allkeys-lru",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { requireRoundTrip(t, text) })
}

func TestEveryKindReadsBackWithAnyParameters(t *testing.T) {
	durations := []string{"0", "1ns", "1500us", "100ms", "500ms", "59s"}
	values := map[string][]string{
		"at": durations, "for": durations, "lag": durations,
		"by": {"1ms", "-1ms", "-10s", "1h"}, "node": {"1", "6"}, "instances": {"1", "3,1"},
		"cut": {"clients", "replies", "replica"}, "policy": {"volatile-ttl", "noeviction"},
	}
	source := rand.New(rand.NewPCG(1, 2))
	for _, kind := range containers.FaultKinds() {
		for range 100 {
			text := string(kind)
			for _, name := range parameterNames(kind) {
				require.Contains(t, values, name)
				if source.IntN(3) > 0 {
					text += fmt.Sprintf(" %s=%s", name, values[name][source.IntN(len(values[name]))])
				}
			}
			require.True(t, requireRoundTrip(t, text), "%q was refused", text)
		}
	}
}

func TestAFaultMustFitItsLoad(t *testing.T) {
	cut := containers.Fault{Kind: containers.Partition, Node: 1, Instances: []int{3}}
	require.NoError(t, bench.Fault{Fault: cut, At: time.Second}.Check(shortLoad, anyFaultFits))
	require.ErrorContains(t, bench.Fault{Fault: cut, At: 2 * time.Second}.Check(shortLoad, anyFaultFits), "raise duration")
	require.ErrorContains(t, bench.Fault{Fault: cut, For: -1}.Check(shortLoad, anyFaultFits), "negative")
	cut.Instances = []int{4}
	require.ErrorIs(t, bench.Fault{Fault: cut}.Check(shortLoad, anyFaultFits), lockimpl.ErrUnsupported)
}
