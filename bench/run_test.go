package bench_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const brief = 400 * time.Millisecond

var (
	none   = lockimpl.Config{Algorithm: lockimpl.None}
	lua    = lockimpl.Config{Algorithm: lockimpl.Lua}
	hotKey = workloads.Keys{Count: 1}
	own    = workloads.Keys{Own: true}
)

func run(t *testing.T, trial bench.Trial) result.Trial {
	t.Helper()
	if trial.On == nil {
		trial.On = containerstest.Start(t, containers.Config{})
	}
	got, err := bench.Run(t.Context(), trial)
	if err != nil {
		t.Fatal(err)
	}
	return got
}

// fake is a lock that a test writes in place, for the keys of the load.
type fake func(ctx context.Context, key string) (lockimpl.Lease, error)

func (f fake) Open(context.Context, lockimpl.Target) (lockimpl.Locker, error) { return f, nil }
func (fake) Close() error                                                     { return nil }
func (f fake) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	if !isLoads(key) {
		return witnessKeys.Acquire(ctx, key, ttl)
	}
	return f(ctx, key)
}

// isLoads tells the load's keys from the witnesses'. It goes by the last part, since
// the run's random prefix can begin with a k too.
func isLoads(key string) bool { return strings.HasPrefix(key[strings.LastIndex(key, ":"):], ":k") }

var witnessKeys = new(inProcess)

var granted = lockimpl.ReleaseFunc(func(context.Context) error { return nil })

func TestNoLockIsAlwaysCaught(t *testing.T) {
	servers := containerstest.Start(t, containers.Config{})
	for name, load := range map[string]workloads.Load{
		"the default load":        {},
		"two clients and no work": {Clients: 2, Keys: hotKey},
		"two clients, many keys":  {Clients: 2},
		"an open loop":            {Keys: hotKey, Rate: 1000, Hold: workloads.FixedHold(5 * time.Millisecond)},
	} {
		load.Duration = brief
		got := run(t, bench.Trial{On: servers, Open: none.Open, Load: load})
		if got.Verdict != result.Violated || got.Oversold == 0 || got.Causes[result.Unexplained] != got.Violations {
			t.Errorf("%s: %s, %d oversold, causes %v", name, got.Verdict, got.Oversold, got.Causes)
		}
	}
}

func TestSoundLocksAreNeverAccused(t *testing.T) {
	single := containerstest.Start(t, containers.Config{})
	cluster := containerstest.Start(t, containers.Config{Topology: lockimpl.Cluster})
	for _, test := range []struct {
		on   *containers.Deployment
		lock lockimpl.Config
	}{
		{single, lua}, {cluster, lua},
		{single, lockimpl.Config{Algorithm: lockimpl.Lua, Transport: lockimpl.Pool, Fence: true}},
		{cluster, lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true, Fence: true, Renew: true}},
		{cluster, lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait}},
		{cluster, lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: 5 * time.Second}},
	} {
		got := run(t, bench.Trial{On: test.on, Open: test.lock.Open, Load: workloads.Load{
			Clients: 32, Instances: 4, Keys: workloads.Keys{Count: 3}, TTL: time.Minute, Duration: brief,
		}})
		if got.Verdict != result.Held || got.Exposure.Contended == 0 || got.LeakedKeys != 0 || got.Hold.Count != got.Exposure.Grants {
			t.Errorf("%+v: %s %v, exposure %+v, %d leaked, %d holds timed", test.lock, got.Verdict, got.Doubts, got.Exposure, got.LeakedKeys, got.Hold.Count)
		}
		if counted := got.Exposure.Tokens > 0; counted != test.lock.Fence {
			t.Errorf("%+v: %d fencing tokens", test.lock, got.Exposure.Tokens)
		}
		if left, err := test.on.Keys(t.Context(), "lb:*"); err != nil || len(slices.Concat(left...)) > 0 {
			t.Errorf("keys were left behind: %v, %v", left, err)
		}
	}
}

func TestOnlyDelTurnsOverrunsIntoForeignReleases(t *testing.T) {
	hold, err := workloads.ParseHold("p50=10ms p75=60ms max=90ms")
	if err != nil {
		t.Fatal(err)
	}
	for algorithm, cascades := range map[lockimpl.Algorithm]bool{lockimpl.Del: true, lockimpl.Lua: false} {
		got := run(t, bench.Trial{Open: lockimpl.Config{Algorithm: algorithm}.Open, Load: workloads.Load{
			Keys: workloads.Keys{Count: 16}, Waiting: workloads.Poll, TTL: 40 * time.Millisecond, Hold: hold, Duration: time.Second,
		}})
		if c := got.Causes; c[result.LeaseOverrun] == 0 || c[result.ForeignRelease] > 0 != cascades || c[result.Unexplained] > 0 || got.Oversold == 0 {
			t.Errorf("%s: causes %v, %d oversold", algorithm, c, got.Oversold)
		}
	}
}

func TestCountsAgreeWithTheServerAndEachOther(t *testing.T) {
	got := run(t, bench.Trial{Open: lua.Open, Load: workloads.Load{Clients: 16, Keys: own, Duration: time.Second}})
	var grants, samples int64
	for _, interval := range got.Intervals {
		grants, samples = grants+interval.Grants, samples+interval.Acquire.Count
	}
	if len(got.Intervals) != 10 || grants != got.Grants || samples != got.Acquire.Count || samples != got.Exposure.Grants {
		t.Errorf("%d intervals have %d grants and %d samples; the trial has %d and %d", len(got.Intervals), grants, samples, got.Grants, got.Acquire.Count)
	}
	// SET and EVALSHA; the server also counts the script's GET and DEL.
	extra := 100 / float64(got.Exposure.Grants) // connecting, and loading the script
	if c := got.Cost; c.CommandsPerGrant < 2 || c.CommandsPerGrant > 2+extra || math.Abs(c.ServerCommandsPerGrant-4) > extra ||
		c.RoundTripsPerGrant > 1.5 || c.ClientCPU == 0 || c.ServerCPU == 0 {
		t.Errorf("cost = %+v", c)
	}
}

func TestTheHarnessAllocatesNothingForACycle(t *testing.T) {
	got := run(t, bench.Trial{Open: none.Open, Load: workloads.Load{Duration: time.Second}})
	if total := got.Cost.AllocsPerGrant * float64(got.Exposure.Grants); total > 5000+0.01*float64(got.Exposure.Grants) {
		t.Errorf("%.0f allocations for %d grants", total, got.Exposure.Grants)
	}
}

func TestOpenLoopLatencyIncludesTheQueue(t *testing.T) {
	// One client, which the first request keeps for half of the run.
	var first atomic.Bool
	lock := fake(func(context.Context, string) (lockimpl.Lease, error) {
		if !first.Swap(true) {
			time.Sleep(500 * time.Millisecond)
		}
		return granted, nil
	})
	got := run(t, bench.Trial{Open: lock.Open, Load: workloads.Load{Clients: 1, Keys: own, Rate: 1000, Duration: time.Second}})
	if a := got.Acquire; a.Count != 1000 || a.P99 < 485 || a.P90 < 395 || got.Service.P90 > a.P90/2 {
		t.Errorf("%d samples, p90 %v, p99 %v; service p90 %v", a.Count, a.P90, a.P99, got.Service.P90)
	}
}

func TestRequestsThatAreNeverServedAreCountedWithTheirWait(t *testing.T) {
	busy := fake(func(context.Context, string) (lockimpl.Lease, error) { return nil, lockimpl.ErrBusy })
	got := run(t, bench.Trial{Open: busy.Open, Load: workloads.Load{Clients: 1, Rate: 100_000, Timeout: 50 * time.Millisecond, Duration: brief}})
	a := got.Attempts
	if got.Verdict != result.Inconclusive || a.GaveUp == 0 || a.NeverStarted == 0 || a.GaveUp+a.NeverStarted != 40_000 ||
		got.Acquire.Count != 40_000 || got.Acquire.P50 < 50 {
		t.Errorf("%s, attempts %+v, %d samples with a median of %v", got.Verdict, a, got.Acquire.Count, got.Acquire.P50)
	}
}

func TestFailuresAreCountedByOutcome(t *testing.T) {
	failures := []error{lockimpl.ErrBusy, context.DeadlineExceeded, lockimpl.ErrNoQuorum, lockimpl.ErrUnknown, errors.New("OOM")}
	lock := fake(func(context.Context, string) (lockimpl.Lease, error) {
		if len(failures) == 0 {
			return granted, nil
		}
		err := failures[0]
		failures = failures[1:]
		return nil, err
	})
	got := run(t, bench.Trial{Open: lock.Open, Load: workloads.Load{Clients: 1, Duration: brief}})
	if want := (result.Attempts{Busy: 1, Timeout: 1, NoQuorum: 1, Unknown: 1, ServerError: 1}); got.Attempts != want {
		t.Errorf("attempts = %+v", got.Attempts)
	}
}

func TestABrokenRunEndsAndIsNeverHeld(t *testing.T) {
	stuck := make(chan struct{})
	t.Cleanup(func() { close(stuck) })
	for want, breakIt := range map[string]func(*containers.Deployment, context.CancelFunc) error{
		"node 1": func(servers *containers.Deployment, _ context.CancelFunc) error {
			_ = servers.Node(1).ShutdownNoSave(context.Background()) // no reply comes
			return lockimpl.ErrBusy
		},
		"broken": func(*containers.Deployment, context.CancelFunc) error { return lockimpl.ErrBroken },
		"canceled": func(_ *containers.Deployment, cancel context.CancelFunc) error {
			cancel()
			<-stuck
			return lockimpl.ErrBusy
		},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			servers := containerstest.Start(t, containers.Config{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var calls atomic.Int64
			lock := fake(func(context.Context, string) (lockimpl.Lease, error) {
				if calls.Add(1) == 1000 {
					return nil, breakIt(servers, cancel)
				}
				return granted, nil
			})
			got, err := bench.Run(ctx, bench.Trial{On: servers, Open: lock.Open, Load: workloads.Load{Clients: 1, Keys: own, Duration: time.Hour}})
			if err == nil || !strings.Contains(got.Error, want) || got.Verdict != result.Inconclusive || got.Grants == 0 {
				t.Errorf("%s after %d grants: %q", got.Verdict, got.Grants, got.Error)
			}
		})
	}
}

func TestAnOverrunThatTheTrialCutShortIsNeverHeld(t *testing.T) {
	got := run(t, bench.Trial{Open: lua.Open, Load: workloads.Load{
		Clients: 2, Keys: hotKey, TTL: time.Minute, Hold: workloads.FixedHold(time.Hour), Timeout: brief, Duration: brief,
	}})
	if got.Verdict != result.Inconclusive || got.OverrunsCut != 1 {
		t.Errorf("%s, with %d overruns cut short", got.Verdict, got.OverrunsCut)
	}
}
