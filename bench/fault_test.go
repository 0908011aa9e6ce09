package bench_test

import (
	"testing"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

func TestFaultsUnderLoad(t *testing.T) {
	const outage = 600 * time.Millisecond
	for name, test := range map[string]struct {
		fault containers.Fault
		fsync containers.Fsync
		ttl   time.Duration
		cause result.Cause // "" if the lock must hold
		down  bool
	}{
		"kill keeps the page cache":  {fault: containers.Fault{Kind: containers.Kill}, fsync: containers.FsyncNo, down: true},
		"kill with no AOF":           {fault: containers.Fault{Kind: containers.Kill}, cause: result.LostWrite, down: true},
		"power loss with no sync":    {fault: containers.Fault{Kind: containers.PowerLoss}, fsync: containers.FsyncNo, cause: result.LostWrite, down: true},
		"power loss with every sync": {fault: containers.Fault{Kind: containers.PowerLoss}, fsync: containers.FsyncAlways, down: true},
		"pause":                      {fault: containers.Fault{Kind: containers.Pause}, down: true},
		"partition":                  {fault: containers.Fault{Kind: containers.Partition}, down: true},
		"lost reply":                 {fault: containers.Fault{Kind: containers.LostReply}, down: true},
		"clock jump":                 {fault: containers.Fault{Kind: containers.ClockJump, By: time.Hour}, cause: result.ClockJump},
		"evict":                      {fault: containers.Fault{Kind: containers.Evict}, cause: result.Eviction},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.fault.Node = 1
			// The first holders keep their keys to the end, and the others keep asking.
			got := run(t, bench.Trial{
				On:   containerstest.Start(t, containers.Config{Fsync: test.fsync, Faults: []containers.FaultKind{test.fault.Kind}}),
				Open: lua.Open, Faults: []bench.Fault{{Fault: test.fault, At: 500 * time.Millisecond, For: outage}},
				Load: workloads.Load{
					Clients: 8, Keys: workloads.Keys{Count: 2}, Hold: workloads.FixedHold(time.Minute), TTL: 10 * time.Minute,
					Waiting: workloads.Poll, RetryDelay: 5 * time.Millisecond, Timeout: 500 * time.Millisecond, Duration: 2500 * time.Millisecond,
				},
			})
			fault := got.Faults[0]
			if !fault.TookEffect || fault.AtMS < 500 || fault.HoldsHit == 0 || fault.Lost != test.cause && test.cause != "" {
				t.Errorf("fault = %+v", fault)
			}
			if (got.Verdict == result.Held) != (test.cause == "") || got.Causes[test.cause] != got.Violations {
				t.Errorf("%s, causes %v", got.Verdict, got.Causes)
			}
			if least := result.MS(outage) * 2 / 3; test.down && (got.UnavailableMS < least || got.RecoveryMS < least) {
				t.Errorf("unavailable for %v ms, recovered after %v ms", got.UnavailableMS, got.RecoveryMS)
			}
		})
	}
}

func TestAStalledHolderOverrunsDespiteRenewal(t *testing.T) {
	t.Parallel()
	got := run(t, bench.Trial{
		Open:   lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true, Fence: true}.Open,
		Faults: []bench.Fault{{Fault: containers.Fault{Kind: containers.Stall}, For: time.Second}},
		Load:   workloads.Load{Clients: 4, Keys: hotKey, TTL: 200 * time.Millisecond, Duration: 1500 * time.Millisecond},
	})
	if got.Violations == 0 || got.Causes[result.LeaseOverrun] != got.Violations || got.Oversold != 0 || got.FencedOff == 0 {
		t.Errorf("causes %v, %d oversold, %d fenced off", got.Causes, got.Oversold, got.FencedOff)
	}
}

func TestACrashedHolderBlocksItsKeyForTheTTL(t *testing.T) {
	t.Parallel()
	for ttl, leaked := range map[time.Duration]int64{time.Second: 0, time.Hour: 1} {
		got := run(t, bench.Trial{
			Open: lua.Open, Faults: []bench.Fault{{Fault: containers.Fault{Kind: containers.Crash}}},
			Load: workloads.Load{Clients: 4, Keys: hotKey, TTL: ttl, Timeout: 500 * time.Millisecond, Duration: 1500 * time.Millisecond},
		})
		if got.Verdict != result.Held || got.RecoveryMS < 500 || got.LeakedKeys != leaked || got.Unrecovered != (leaked > 0) {
			t.Errorf("TTL %v: %s, blocked for %v ms, %d keys leaked", ttl, got.Verdict, got.RecoveryMS, got.LeakedKeys)
		}
	}
}

func TestAFaultThatDidNothingIsNeverHeld(t *testing.T) {
	t.Parallel()
	got := run(t, bench.Trial{
		On:   containerstest.Start(t, containers.Config{Faults: []containers.FaultKind{containers.Partition}}),
		Open: new(inProcess).Open, Load: workloads.Load{Clients: 1, Keys: own, Hold: workloads.FixedHold(time.Millisecond), Duration: brief},
		Faults: []bench.Fault{{Fault: containers.Fault{Kind: containers.Partition, Node: 1}, For: brief / 2}},
	})
	if got.Verdict != result.Inconclusive || got.Grants == 0 || got.Faults[0].TookEffect {
		t.Errorf("%s after %d grants, with %+v", got.Verdict, got.Grants, got.Faults)
	}
}
