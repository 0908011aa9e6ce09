// Package advisetest stands in for Redis, for tests of the adviser's decisions
// and of its reports.
package advisetest

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl/redsync"
)

// Locks are the built-in locks, and a library.
var Locks = []plan.Lock{{Name: "lua"}, {Name: "redlock"}, {Name: "del"}, {Name: "none"}, {Name: "atomic"}, {Name: "redsync", Adapter: redsync.Options{}}}

// Demands are the command's defaults, with faults to survive and with settings
// written as "name: value".
func Demands(t testing.TB, survive string, settings ...string) advise.Demands {
	t.Helper()
	d := advise.Demands{Settings: plan.Values{}, Locks: Locks, MaxBlocked: 10 * time.Second, OverrunRisk: 1e-6, Budget: time.Hour}
	for fault := range strings.FieldsSeq(survive) {
		d.Survive = append(d.Survive, containers.FaultKind(fault))
	}
	for _, setting := range settings {
		name, text, _ := strings.Cut(setting, ": ")
		require.NoError(t, d.Settings.Add(name, text, "--"+name))
	}
	return d
}

// Servers answer each trial at once. Every fault trial passes on them, no lock
// renews or fences by itself, and every wait is 1 ms plus the latency that was added,
// unless Change says otherwise.
type Servers struct {
	// Change, if set, alters a trial before it is judged.
	Change func(*result.Trial)

	mu      sync.Mutex
	Results result.Results
}

// Advise runs the adviser on the servers.
func (s *Servers) Advise(t testing.TB, d advise.Demands) *advise.Advice {
	t.Helper()
	adviser, err := advise.New(d)
	require.NoError(t, err)
	advice, err := adviser.Run(t.Context(), s.Measure)
	require.NoError(t, err)
	return advice
}

// Measure is an advise.Measure.
func (s *Servers) Measure(_ context.Context, c *plan.Combination) (result.Trial, error) {
	trial := c.Trial(1)
	wait := 1 + result.MS(c.Servers.RTT)
	if c.Servers.Fsync == containers.FsyncAlways {
		wait += result.MS(c.Servers.DiskLatency)
	}
	latency := result.Latency{Count: 3000, P50: wait, P90: wait, P99: wait, Max: wait}
	t := result.Trial{
		Params: trial.Describe(), Repetition: 1, Expected: cmp.Or(trial.Expect, result.Held), Command: "lockbench run " + c.Flags(1),
		Grants: 3000, GrantsPerSecond: 1000 / wait, Exposure: result.Exposure{Grants: 3000, Contended: 10, Struck: 1},
		Acquire: latency, Service: latency, Release: latency, RecoveryMS: result.MS(c.Load.TTL), AvailabilityMeasured: true,
	}
	if !c.Load.Open() {
		t.Exposure.Contended = t.Exposure.Grants
	}
	if c.Load.Hold.Quantile(0.01) > c.Load.TTL && !t.Params.Renew && t.Params.Keys == "1" {
		t.Violations, t.Causes = 1, map[result.Cause]int64{result.LeaseOverrun: 1}
	}
	for _, fault := range trial.Faults {
		t.Faults = append(t.Faults, result.Fault{Kind: string(fault.Kind), TookEffect: true})
		if t.Params.Fence && (fault.Kind == containers.Stall || fault.Kind == containers.ClockJump) {
			t.Violations, t.FencedOff = 1, 1
		}
	}
	if s.Change != nil {
		s.Change(&t)
	}
	if trial.Assess != nil {
		t.Checks = trial.Assess(&t)
	}
	t.Judge()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Results.Trials = append(s.Results.Trials, t)
	return t, nil
}
