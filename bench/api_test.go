package bench_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

func TestRunRefusesWhatTheCommandRefusesBeforeAnyLoad(t *testing.T) {
	t.Parallel()
	servers := containerstest.Start(t, containers.Config{Faults: []containers.FaultKind{containers.Kill, containers.Partition}})
	for said, trial := range map[string]bench.Trial{
		`not "Poisson"`:       {Load: workloads.Load{Rate: 10, Arrivals: "Poisson"}},
		`not "spin"`:          {Load: workloads.Load{Waiting: "spin"}},
		"a lock that has one": {Load: workloads.Load{Waiting: workloads.Queue}},
		"cannot be negative":  {Load: workloads.Load{Hold: workloads.FixedHold(-1)}},
		`not "WAIT"`:          {Open: lockimpl.Config{Algorithm: lockimpl.Lua, Ack: "WAIT"}.Open},
		`not "pooled"`:        {Open: lockimpl.Config{Algorithm: lockimpl.Lua, Transport: "pooled"}.Open},
		"unknown fault":       {Faults: []bench.Fault{on(1, "explode", time.Second, 0)}},
		"count from 1":        {Faults: []bench.Fault{on(0, containers.Kill, time.Second, 0)}},
		"last node is 1":      {Faults: []bench.Fault{on(2, containers.Kill, time.Second, 0)}},
		"Config.Faults":       {Faults: []bench.Fault{on(1, containers.Pause, time.Second, 0)}},
		"would strike after":  {Faults: []bench.Fault{on(1, containers.Kill, time.Hour, 0)}},
		`not "Held"`:          {Expect: "Held"},
	} {
		trial.On = servers
		if trial.Open == nil {
			trial.Open = lua.Open
		}
		got, err := bench.Run(t.Context(), trial)
		assert.ErrorContains(t, err, said)
		assert.Equal(t, result.Inconclusive, got.Verdict, said)
		assert.Zero(t, got.Exposure.Grants, said)
	}
}

func TestAQueueIsLabelledAsOne(t *testing.T) {
	t.Parallel()
	got := run(t, bench.Trial{Open: lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true}.Open, Load: light})
	assert.EqualValues(t, workloads.Queue, got.Params.Waiting)
}

func TestACancelledRunHealsTheCallersServers(t *testing.T) {
	t.Parallel()
	for name, cancelUnder := range map[string]func(*bench.Trial, context.CancelFunc){
		"a load": func(trial *bench.Trial, cancel context.CancelFunc) {
			trial.Faults = []bench.Fault{on(1, containers.Kill, 0, time.Hour)}
			go func() {
				for t.Context().Err() == nil && trial.On.Node(1).Ping(t.Context()).Err() == nil {
					time.Sleep(time.Millisecond)
				}
				cancel()
			}()
		},
		"a script": func(trial *bench.Trial, cancel context.CancelFunc) {
			trial.Script = func(_ context.Context, stage *bench.Stage) error {
				_, err := stage.Strike(containers.Fault{Kind: containers.Kill, Node: 1})
				cancel()
				return err
			}
		},
	} {
		servers := containerstest.Start(t, containers.Config{Faults: []containers.FaultKind{containers.Kill}})
		ctx, cancel := context.WithCancel(t.Context())
		trial := bench.Trial{On: servers, Open: lua.Open, Load: workloads.Load{Rate: 50, Duration: time.Hour}}
		cancelUnder(&trial, cancel)
		_, err := bench.Run(ctx, trial)
		require.ErrorIs(t, err, context.Canceled, name)
		assert.Equal(t, result.Held, run(t, bench.Trial{On: servers, Open: lua.Open, Load: light}).Verdict, name)
	}
}

// panicky is a lease, and a lock that grants everything, of which one method panics
// once the load has had some grants.
type panicky struct {
	in     string
	grants *atomic.Int64
}

func (p panicky) enter(method string) {
	if method == p.in && p.grants.Load() > 100 {
		panic("a bug in " + method)
	}
}

func (p panicky) Open(context.Context, lockimpl.Target) (lockimpl.Locker, error) { return p, nil }

func (p panicky) Acquire(_ context.Context, key string, _ time.Duration) (lockimpl.Lease, error) {
	p.enter("Acquire")
	if isLoads(key) {
		p.grants.Add(1)
	}
	return p, nil
}

func (p panicky) Release(context.Context) error { p.enter("Release"); return nil }
func (p panicky) Close() error                  { p.enter("Close"); return nil }
func (p panicky) Fence() uint64                 { p.enter("Fence"); return 0 }

func (p panicky) Until() time.Time {
	p.enter("Until")
	return time.Now().Add(time.Minute)
}

func TestAPanicInALockEndsTheTrialAndKeepsItsEvidence(t *testing.T) {
	t.Parallel()
	servers := containerstest.Single(t)
	for _, method := range []string{"Acquire", "Release", "Fence", "Until", "Close"} {
		load := workloads.Load{Clients: 8, Keys: hotKey, Hold: workloads.FixedHold(time.Millisecond), Duration: time.Hour}
		if method == "Close" {
			load.Duration = time.Second
		}
		got, err := bench.Run(t.Context(), bench.Trial{On: servers, Open: panicky{method, new(atomic.Int64)}.Open, Load: load})
		assert.ErrorIs(t, err, lockimpl.ErrBroken, method)
		assert.Contains(t, got.Error, "a bug in "+method)
		assert.Contains(t, got.Error, "api_test.go", "the stack")
		assert.Equal(t, result.Violated, got.Verdict, method)
		assert.NotEmpty(t, got.Evidence, method)
	}
	_, err := bench.Run(t.Context(), bench.Trial{On: servers, Open: func(context.Context, lockimpl.Target) (lockimpl.Locker, error) {
		panic("a bug in the opener")
	}})
	assert.ErrorContains(t, err, "a bug in the opener")
}

func TestSeekCapacityNeedsAnObjective(t *testing.T) {
	t.Parallel()
	_, err := bench.SeekCapacity(t.Context(), bench.Trial{On: containerstest.Single(t), Open: lua.Open}, nil)
	assert.ErrorContains(t, err, "set Assess")
}

func TestSeekCapacityFindsTheLimitOfARealLock(t *testing.T) {
	t.Parallel()
	// One key that is held for 10 ms cannot serve more than 100 requests a second.
	load := workloads.Load{Keys: hotKey, Hold: workloads.FixedHold(10 * time.Millisecond), Timeout: 300 * time.Millisecond, Duration: brief}
	deployments := 0
	trial := bench.Trial{Open: lua.Open, Load: load, Deploy: func(ctx context.Context) (*containers.Deployment, error) {
		deployments++
		return containers.Config{Runtime: containerstest.Runtime(t), Topology: lockimpl.Single, Fsync: containers.FsyncOff}.Start(ctx)
	}}
	trial.Assess = func(*result.Trial) []result.Check { return []result.Check{{Claim: "anything", Met: true}} }
	var steps []result.Trial
	last, err := bench.SeekCapacity(t.Context(), trial, func(step result.Trial) error {
		steps = append(steps, step)
		return nil
	})
	require.NoError(t, err)
	best := 0.0
	for _, step := range append(steps, last) {
		if step.Checks[0].Met {
			best = max(best, step.Params.Rate)
		}
	}
	assert.Equal(t, 1, deployments, "the steps share their servers")
	assert.Contains(t, steps[0].Checks[0].Observed, "fell behind")
	assert.Positive(t, best)
	assert.Less(t, best, 115.0)
}

func TestAScriptsFaultIsRecordedWithTheTimeThatItLasted(t *testing.T) {
	t.Parallel()
	const lasting = 50 * time.Millisecond
	servers := containerstest.Start(t, containers.Config{Faults: []containers.FaultKind{containers.Pause}})
	got := run(t, bench.Trial{On: servers, Open: lua.Open, Script: func(_ context.Context, stage *bench.Stage) error {
		holder := stage.Client(1)
		if err := holder.Acquire(); err != nil {
			return err
		}
		holder.Stall()
		strike, err := stage.Strike(containers.Fault{Kind: containers.Pause, Node: 1})
		if err != nil {
			return err
		}
		time.Sleep(lasting)
		return strike.Heal()
	}})
	require.Len(t, got.Faults, 2)
	for _, fault := range got.Faults {
		_, text, _ := strings.Cut(fault.Spec, " for=")
		lasted, err := time.ParseDuration(text)
		require.NoError(t, err, fault.Spec)
		assert.GreaterOrEqual(t, lasted, lasting, fault.Spec)
		assert.LessOrEqual(t, result.MS(lasted), fault.HealedMS-fault.AtMS+1, fault.Spec)
	}
}
