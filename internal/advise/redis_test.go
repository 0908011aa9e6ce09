package advise

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redsync"
)

var locks = []plan.Lock{
	{Name: "lua"}, {Name: "redlock"}, {Name: "none"}, {Name: "atomic"},
	{Name: "redsync", Adapter: redsync.Options{}},
	{Name: "renewing", Adapter: plan.Anywhere(lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true}.Open)},
	{Name: "silent", Adapter: plan.Anywhere(openSilent)},
	{Name: "fencing", Adapter: plan.Anywhere(lockimpl.Config{Algorithm: lockimpl.Lua, Fence: true}.Open)},
}

// silentLock renews, and its leases do not say so.
type silentLock struct{ lockimpl.Locker }

func openSilent(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	locker, err := lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true}.Open(ctx, target)
	return silentLock{locker}, err
}

func (s silentLock) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	lease, err := s.Locker.Acquire(ctx, key, ttl)
	if err != nil {
		return nil, err
	}
	return lockimpl.ReleaseFunc(lease.Release), nil
}

// adviserFor has an objective that a busy machine meets.
func adviserFor(t *testing.T, changes settings, survive ...containers.FaultKind) *Adviser {
	values := plan.Values{}
	for name, text := range (settings{"hold": "1ms", "rate": "200", "keys": "100000", "slo": "p50=400ms", "duration": "1s"}).with(changes) {
		require.NoError(t, values.Add(name, text, "--"+name))
	}
	adviser, err := New(Demands{Settings: values, Locks: locks, Survive: survive, MaxBlocked: 20 * time.Second, OverrunRisk: 1e-6, Budget: 5 * time.Minute, Quick: true})
	require.NoError(t, err)
	return adviser
}

// onRedis is such an adviser, and real servers.
func onRedis(t *testing.T, changes settings, survive ...containers.FaultKind) (*Adviser, Measure) {
	runtime := containerstest.Runtime(t)
	return adviserFor(t, changes, survive...), func(ctx context.Context, c *plan.Combination) (result.Trial, error) {
		c.Servers.Runtime = runtime
		trial, _ := bench.Run(ctx, c.Trial(1))
		return trial, nil
	}
}

func TestOnRedisASlowDiskALongerTailAndAnotherFaultEachChangeTheAnswer(t *testing.T) {
	for _, c := range []struct {
		name    string
		changes settings
		more    []containers.FaultKind
		want    string
		renew   bool
	}{
		{"slow disk", settings{"disk-latency": "500ms"}, nil, "lua/single fsync=off with a restart delay", false},
		{"unchanged", nil, nil, "lua/single fsync=always", false},
		{"longer tail", settings{"hold": "p50=1ms p99=200ms"}, nil, "lua/single fsync=always", true},
		{"failover", settings{"rate": "20"}, []containers.FaultKind{containers.Failover}, "redlock/independent fsync=always", false},
		{"frozen holder", nil, []containers.FaultKind{containers.Stall}, "lua/single fsync=always fence=on", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			// RedLock's node timeout is short, and the other cases would starve its nodes.
			if !slices.Contains(c.more, containers.Failover) {
				t.Parallel()
			}
			adviser, measure := onRedis(t, c.changes, append(c.more, containers.PowerLoss)...)
			advice, err := adviser.Run(t.Context(), measure)
			require.NoError(t, err)
			var story []string
			for _, o := range advice.Options {
				story = append(story, o.Design.String()+": "+o.Reason)
				if o.Design.String() == "lua/single fsync=always" && c.changes["disk-latency"] != "" {
					require.Equal(t, Rejected, o.Status)
					require.GreaterOrEqual(t, o.Trial.Acquire.P50, 500.0)
				}
			}
			require.NotNil(t, advice.Choice, story)
			require.Equal(t, c.want, advice.Choice.Design.String(), story)
			require.Equal(t, c.renew, advice.Choice.Lease.Renew)
		})
	}
}

func labOf(t *testing.T, adviser *Adviser, measure Measure) *lab {
	ctx, cancel := context.WithTimeout(t.Context(), adviser.demands.Budget)
	t.Cleanup(cancel)
	return &lab{Adviser: adviser, ctx: ctx, measure: measure}
}

func TestOnRedisPredictedOverrunsMatchMeasuredOnesAtThreeTTLs(t *testing.T) {
	// Long work, so that a busy machine's delays are small beside it.
	adviser, measure := onRedis(t, settings{"hold": "p50=400ms p99=2s max=3s"})
	overruns := labOf(t, adviser, measure).overruns(&Advice{})
	require.Len(t, overruns, 3)
	for i, share := range []float64{0.5, 0.1, 0.01} {
		o := overruns[i]
		t.Logf("ttl %v: predicted %s to %s, measured %+v", o.TTL, Percent(o.Low), Percent(o.High), o.Measured)
		require.True(t, o.Agrees())
		require.InEpsilon(t, share, o.Low, 0.02)
		require.Positive(t, o.Measured.Count)
		if i > 0 {
			require.Less(t, o.Measured.Count, overruns[i-1].Measured.Count)
		}
	}
}

func TestOnRedisTheDrillsCatchADesignWithoutItsCure(t *testing.T) {
	adviser, measure := onRedis(t, settings{"hold": "4s", "rate": "5", "keys": "20", "skew": "0.1"})
	adviser.load.Warmup = leastWarmup
	l, lease := labOf(t, adviser, measure), Lease{TTL: 8 * time.Second}
	quick := adviserFor(t, nil)
	redlock := Design{Lock: lockimpl.RedLock, Topology: lockimpl.Independent, Nodes: 3, Fsync: containers.FsyncOff}
	sentinel := Design{Lock: lockimpl.Lua, Topology: lockimpl.Sentinel, Fsync: containers.FsyncOff, Wait: true}
	fenced := simplest
	fenced.Fence = true

	oneReplica := quick.lostMaster(sentinel, lease, drillStart, replicaLag)
	oneReplica.settings["replicas"] = "1"
	unconfirmed := quick.lostMaster(sentinel, lease, drillStart, replicaLag)
	unconfirmed.settings["ack"] = ""
	// Every lease has ended when this node is back, so only the counter can fail.
	reset := quick.restart(fenced, Lease{TTL: time.Second, RestartDelay: 1200 * time.Millisecond}, death(containers.Kill, fenced, drillStart, 1200*time.Millisecond))
	// A plan that lets holders overlap must still fail on a token that goes back.
	resetWithOverlapsAllowed := allowOverlaps(reset)

	cases := []struct {
		want  string
		drill experiment
	}{
		{"unavailable was", oneReplica},
		{"failover", unconfirmed},
		{"lost-write", quick.restart(sentinel, lease, death(containers.Kill, sentinel, drillStart, 0))},
		{"lost-write", adviser.restart(redlock, Lease{TTL: lease.TTL, NodeTimeout: 200 * time.Millisecond}, death(containers.Kill, redlock, drillStart, 3*time.Second))},
		{"lost-write", quick.restart(simplest, lease, death(containers.Kill, simplest, drillStart, 2*time.Second))},
		{"out of order", reset},
		{"out of order", resetWithOverlapsAllowed},
		{"oversold", quick.stall(simplest, Lease{TTL: time.Second, Renew: true}, drillStart)},
	}
	var drills []experiment
	for _, c := range cases {
		drills = append(drills, c.drill)
	}
	for i, f := range l.runSideBySide(drills) {
		assert.Equal(t, failed, f.outcome, "%v: %s", drills[i].settings, f.text)
		assert.Contains(t, f.text, cases[i].want)
		assert.Equal(t, result.Unexpected, f.trial.Outcome(), "the plan fails too: %s", f.text)
	}
}

func TestOnRedisATrialShowsWhetherAnOutsideLockRenewsOrFences(t *testing.T) {
	for name, want := range map[string][2]bool{"redsync": {false, false}, "renewing": {true, false}, "silent": {false, false}, "fencing": {false, true}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			adviser, measure := onRedis(t, settings{"lock": name, "topology": "single"})
			l := labOf(t, adviser, measure)
			require.Empty(t, l.meetOutsideLocks())
			d := l.limits.placements[0]
			require.Equal(t, want, [2]bool{d.canRenew(), d.canFence()})
		})
	}
}

func TestOnRedisContentionPassesALockAndCatchesTheLackOfOne(t *testing.T) {
	adviser, measure := onRedis(t, nil)
	l := labOf(t, adviser, measure)
	for lock, want := range map[lockimpl.Algorithm]outcome{lockimpl.Lua: passed, lockimpl.None: failed} {
		d := simplest
		d.Lock = lock
		f := l.run(l.contention(d, Lease{TTL: 10 * time.Second}))
		require.Equal(t, want, f.outcome, f.text)
	}
}
