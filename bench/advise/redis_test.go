package advise

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/plan"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
)

// onRedis is an adviser whose objective a busy machine meets, and real servers.
func onRedis(t *testing.T, changes settings, survive ...containers.FaultKind) (*Adviser, Measure) {
	values := plan.Values{}
	for name, text := range (settings{"hold": "1ms", "rate": "200", "keys": "100000", "slo": "p50=400ms", "duration": "1s"}).with(changes) {
		require.NoError(t, values.Add(name, text, "--"+name))
	}
	adviser, err := New(Demands{Settings: values, Survive: survive, MaxBlocked: 20 * time.Second, OverrunRisk: 1e-6, Budget: 5 * time.Minute, Quick: true})
	require.NoError(t, err)
	runtime := containerstest.Runtime(t)
	return adviser, func(ctx context.Context, c *plan.Case) (result.Trial, error) {
		c.Servers.Runtime = runtime
		trial, _ := bench.Run(ctx, c.Trial(1))
		return trial, nil
	}
}

func TestOnRedisASlowDiskALongerTailAndAnotherFaultEachChangeTheAnswer(t *testing.T) {
	t.Parallel()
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
		{"failover", nil, []containers.FaultKind{containers.Failover}, "redlock/independent fsync=always", false},
		{"frozen holder", nil, []containers.FaultKind{containers.Stall}, "lua/single fsync=always fence=on", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
	adviser, measure := onRedis(t, nil)
	l := labOf(t, adviser, measure)
	delayed := plainest
	delayed.Delay = true
	for _, f := range l.together([]experiment{
		l.against(containers.PowerLoss, delayed, Lease{TTL: 4 * time.Second, RestartDelay: time.Millisecond}),
		l.against(containers.Stall, plainest, Lease{TTL: time.Second, Renew: true}),
	}) {
		require.Equal(t, failed, f.outcome, f.text)
	}
}
