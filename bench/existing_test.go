package bench_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const applicationKeys = 20_000

var fenced = lockimpl.Config{Algorithm: lockimpl.Lua, Fence: true}

// application is a user's server with keys of its own.
type application struct {
	*redistest.Server
	t *testing.T
}

func startApplication(t *testing.T, policy string, spare int, rules string) application {
	a := application{redistest.Start(t, "enable-debug-command yes", "maxmemory-policy "+policy, redistest.User(rules)), t}
	require.NoError(t, a.Admin.Do(t.Context(), "DEBUG", "POPULATE", applicationKeys, "app", 100).Err())
	a.leave(spare)
	return a
}

func (a application) leave(spare int) {
	used, err := strconv.Atoi(a.Admin.InfoMap(a.t.Context(), "memory").Item("Memory", "used_memory"))
	require.NoError(a.t, err)
	pipe := a.Admin.Pipeline()
	limit := pipe.ConfigSet(a.t.Context(), "maxmemory", strconv.Itoa(used+spare))
	if spare < 0 { // The application meets the limit before lockbench can see it coming.
		pipe.Set(a.t.Context(), "one-more", "", 0)
	}
	_, _ = pipe.Exec(a.t.Context()) // the write may be refused
	require.NoError(a.t, limit.Err())
}

func (a application) trial(lock lockimpl.Config, load workloads.Load) bench.Trial {
	deployment := existing.Config{URLs: []string{"redis://bench@" + a.Addr}, Password: redistest.Password}
	return bench.Trial{Deploy: deployment.Attach, Open: lock.Open, Params: bench.LockParams(lock), Load: load}
}

func (a application) requireUnharmed() {
	require.EqualValues(a.t, applicationKeys, a.Admin.DBSize(a.t.Context()).Val())
	require.Zero(a.t, redistest.Errors(a.t, "OOM", a.Admin))
	require.NoError(a.t, a.Admin.Set(a.t.Context(), "app:0", "written", 0).Err())
}

func (a application) awaitLoad() {
	redistest.Await(a.t, "locks are taken", func() bool {
		return strings.Contains(a.Admin.Info(a.t.Context(), "commandstats").Val(), "cmdstat_evalsha")
	})
}

// begin runs a trial beside the test. wait returns when it has ended.
func begin(ctx context.Context, trial bench.Trial) (wait func() (result.Trial, error)) {
	var (
		running sync.WaitGroup
		got     result.Trial
		err     error
	)
	running.Go(func() { got, err = bench.Run(ctx, trial) })
	return func() (result.Trial, error) {
		running.Wait()
		return got, err
	}
}

func TestATrialThatMayNotFitAUsersServerWritesNothing(t *testing.T) {
	t.Parallel()
	million := workloads.Load{Keys: workloads.Keys{Count: 1_000_000}}
	for _, test := range []struct {
		policy string
		spare  int
		rules  string
		want   string
	}{
		{"allkeys-lru", 1 << 20, "~* +@all", "would evict the application's keys; raise maxmemory by"},
		{"noeviction", 1 << 20, "~* +@all", "would make the application's writes fail; raise maxmemory by"},
		{"allkeys-lru", 20 << 20, "~* +@all", "fencing counters 244.2 MB"},
		{"allkeys-lru", 1 << 20, "~* +@all -info", "allow +info, or use at most 4096 keys"},
	} {
		app := startApplication(t, test.policy, test.spare, test.rules)
		_, err := bench.Run(t.Context(), app.trial(fenced, million))
		require.ErrorContains(t, err, test.want)
		require.NotRegexp(t, "cmdstat_(set|eval)", app.Admin.Info(t.Context(), "commandstats").Val())
		app.requireUnharmed()
	}
}

func TestATrialThatFitsAUsersServerRuns(t *testing.T) {
	t.Parallel()
	app := startApplication(t, "allkeys-lru", 6<<20, "~* +@all")
	// The rate, not the number of keys, bounds the counters.
	load := workloads.Load{Clients: 4, Keys: workloads.Keys{Count: 1_000_000}, Rate: 200, Duration: brief}
	got, err := bench.Run(t.Context(), app.trial(fenced, load))
	require.NoError(t, err)
	require.Equal(t, result.Held, got.Verdict)
	require.Empty(t, got.Faults)
	app.requireUnharmed()
}

// hoarder is a lock that keeps a key for each grant, which no estimate knows of.
func hoarder(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	client := target.Client()
	return fake(func(ctx context.Context, key string) (lockimpl.Lease, error) {
		err := client.Set(ctx, fmt.Sprint(key, ":", time.Now().UnixNano()), strings.Repeat("x", 500), time.Hour).Err()
		return granted, err
	}), nil
}

func TestATrialStopsBeforeItFillsAUsersServer(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"allkeys-lru", "noeviction"} {
		app := startApplication(t, policy, 5<<20, "~* +@all")
		trial := app.trial(lua, workloads.Load{Clients: 1, Keys: own, Duration: time.Minute})
		trial.Open = hoarder
		_, err := bench.Run(t.Context(), trial)
		require.ErrorIs(t, err, bench.ErrServerFull)
		require.ErrorContains(t, err, "had not yet evicted a key")
		app.requireUnharmed()
	}
}

func TestATrialStopsAtAnEvictionOrAnOOM(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ policy, rules, want string }{
		{"allkeys-lru", "~* +@all", "evicted"},
		{"noeviction", "~* +@all", "OOM"},
		{"noeviction", "~* +@all -info", "refused a lock with OOM"},
	} {
		app := startApplication(t, test.policy, 1<<30, test.rules)
		wait := begin(t.Context(), app.trial(lua, workloads.Load{Clients: 2, Rate: 200, Duration: time.Minute}))
		app.awaitLoad()
		app.leave(-500 << 10)
		got, err := wait()
		require.ErrorIs(t, err, bench.ErrServerFull)
		require.Contains(t, got.Error, test.want)
		require.NotEqual(t, result.Held, got.Verdict)
		require.Empty(t, app.Admin.Keys(t.Context(), "lb:*").Val())
	}
}

func TestAFailoverByTheUserIsInTheResultAndCostsNoCall(t *testing.T) {
	t.Parallel()
	theirs := containerstest.Start(t, containers.Config{Topology: lockimpl.Cluster})
	seed := theirs.Node(1).Options()
	deployment := existing.Config{URLs: []string{"redis://" + seed.Addr}, Password: seed.Password}
	ctx, end := context.WithCancel(t.Context())
	defer end()
	load := workloads.Load{Clients: 8, Rate: 300, Hold: workloads.FixedHold(5 * time.Millisecond), Timeout: time.Minute, Duration: time.Minute}
	wait := begin(ctx, bench.Trial{Deploy: deployment.Attach, Open: lua.Open, Load: load})
	loads := func(node int) func() bool {
		return func() bool { return len(theirs.Node(node).Keys(ctx, "lb:*:k*").Val()) > 0 }
	}
	redistest.Await(t, "the load is on the old master", loads(1))
	redistest.SwitchTo(t, theirs.Node(4))
	redistest.AwaitInStep(t, theirs.Node(1))
	redistest.Await(t, "the load is on the new master", loads(4))
	end()
	got, err := wait()
	require.ErrorIs(t, err, context.Canceled)
	require.Len(t, got.Faults, 1)
	fault := got.Faults[0]
	require.Equal(t, []any{"failover", 1, true, true}, []any{fault.Kind, fault.Node, fault.Noticed, fault.TookEffect})
	require.Zero(t, got.Attempts.ServerError+got.Attempts.Unknown+got.Attempts.ReleaseFailed+got.Attempts.NotHeld)
}

func TestAViolationIsPutDownToTheFailoverThatLostItsKey(t *testing.T) {
	t.Parallel()
	theirs := containerstest.Start(t, containers.Config{Topology: lockimpl.Sentinel, Faults: []containers.FaultKind{containers.Failover}})
	target, err := theirs.Target(1)
	require.NoError(t, err)
	deployment := existing.Config{URLs: []string{"redis://" + target.Addrs[0]}, Password: target.Password}
	script := func(ctx context.Context, stage *bench.Stage) error {
		var holding error
		_, err := theirs.Strike(ctx, containers.Fault{Kind: containers.Failover, Node: 1, Lag: time.Millisecond, Lagging: func() {
			holding = stage.Client(1).Acquire()
		}})
		return errors.Join(err, holding, stage.Client(2).Acquire())
	}
	load := workloads.Load{Clients: 2, Instances: 2, Keys: hotKey, TTL: time.Hour, Timeout: time.Minute}
	got, err := bench.Run(t.Context(), bench.Trial{Deploy: deployment.Attach, Open: lua.Open, Load: load, Script: script})
	require.NoError(t, err)
	require.Equal(t, []int64{1, 1}, []int64{got.Violations, got.Causes[result.Failover]})
}

func TestATrialWaitsOutTheTimeThatAUsersFailoverTakes(t *testing.T) {
	t.Parallel()
	theirs := containerstest.Start(t, containers.Config{Faults: []containers.FaultKind{containers.Kill}})
	node := theirs.Node(1).Options()
	deployment := existing.Config{URLs: []string{"redis://" + node.Addr}, Password: node.Password}
	script := func(ctx context.Context, stage *bench.Stage) error {
		outage, err := theirs.Strike(ctx, containers.Fault{Kind: containers.Kill, Node: 1})
		if err != nil {
			return err
		}
		time.Sleep(9 * time.Second) // longer than servers of lockbench's own may be silent
		return errors.Join(outage.Heal(ctx), stage.Client(1).Acquire())
	}
	load := workloads.Load{Clients: 1, Keys: hotKey}
	got, err := bench.Run(t.Context(), bench.Trial{Deploy: deployment.Attach, Open: lua.Open, Load: load, Script: script})
	require.NoError(t, err)
	require.Len(t, got.Faults, 1)
	require.Equal(t, "restart", got.Faults[0].Kind)
}
