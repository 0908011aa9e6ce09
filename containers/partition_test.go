package containers_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

func (r rig) setInBackground(client *redis.Client, key string) <-chan error {
	return background(func() error { return client.Set(r.Context(), key, 1, 0).Err() })
}

func (r rig) untilTook(active *containers.ActiveFault) {
	r.Helper()
	r.until("the fault takes", func() bool { return active.Effect().Took })
}

func TestPartitionHoldsOnlyItsInstancesUntilHealed(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Faults: faults(containers.Partition, containers.Kill)})
		warm, other := r.plain(r.Target(1)), r.plain(r.Target(2))
		require.NoError(e, warm.Ping(e.Context()).Err())
		active := r.strike(containers.Fault{Kind: containers.Partition, Node: 1, Instances: []int{1}})

		require.NoError(e, <-r.setInBackground(other, "other"))
		require.False(e, active.Effect().Took, "nothing has been held")
		held := []<-chan error{r.setInBackground(warm, "warm"), r.setInBackground(r.plain(r.Target(1)), "new")}
		r.untilTook(active)
		require.False(e, r.has(1, "warm") || r.has(1, "new"))

		require.Empty(e, r.heal(active).Loss)
		for _, done := range held {
			require.NoError(e, <-done)
		}

		r.strike(killNode1)
		require.Error(e, <-r.setInBackground(warm, "warm"))
		require.Error(e, <-r.setInBackground(r.plain(r.Target(3)), "new"), "a dead node turns clients away")
	})
}

func TestPartitionOfRepliesLetsCommandsRun(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Faults: faults(containers.Partition)})
		client := r.plain(r.Target(1))
		require.NoError(e, client.Ping(e.Context()).Err())
		active := r.strike(containers.Fault{Kind: containers.Partition, Node: 1, Cut: containers.CutReplies})
		done := r.setInBackground(client, "lock")
		r.untilTook(active)
		require.True(e, r.has(1, "lock"))
		require.Empty(e, done)
		r.heal(active)
		require.NoError(e, <-done)
	})
}

func TestLostReplyRunsTheCommandAndNeverAnswers(t *testing.T) {
	inRuntimes(t, func(e env) {
		r := e.start(containers.Config{Faults: faults(containers.LostReply)})
		active := r.strike(containers.Fault{Kind: containers.LostReply, Node: 1})
		client := r.plain(r.Target(1))
		require.NoError(e, client.Ping(e.Context()).Err(), "a handshake passes")
		require.False(e, active.Effect().Took)
		script := redis.NewScript("return redis.call('SET', KEYS[1], 1)")
		done := background(func() error { return script.Run(e.Context(), client, []string{"lock"}).Err() })
		r.untilTook(active)
		require.True(e, r.has(1, "lock"), "NOSCRIPT passes, so the lost reply is that of a command that ran")
		require.Empty(e, done)
		r.heal(active)
		require.Error(e, <-done)
		require.NoError(e, <-r.setInBackground(client, "lock"))
	})
}

func TestRTTDelaysEveryRouteAndLeavesAdminClientsAlone(t *testing.T) {
	t.Parallel()
	const rtt = 20 * time.Millisecond
	each(env{t, "process", runtimeNamed(t, "process")}, replicated, func(e env, topology lockimpl.Topology) {
		r := e.start(containers.Config{Topology: topology, RTT: rtt})
		client := r.client(1)
		for _, key := range []string{"{a}", "{b}", "{c}", "{a}", "{b}", "{c}"} {
			sent := time.Now()
			require.NoError(e, client.Set(e.Context(), key, 1, 0).Err())
			require.GreaterOrEqual(e, time.Since(sent), rtt)
		}
		target, err := r.Target(1)
		require.NoError(e, err)
		for _, addr := range target.Routes {
			require.NotEqual(e, r.Node(1).Options().Addr, addr)
		}
	})
}

func TestDeploymentWithoutNetworkFaultsHasNoProxyAndRefusesThem(t *testing.T) {
	t.Parallel()
	r := env{t, "process", runtimeNamed(t, "process")}.start(containers.Config{Faults: faults(containers.Kill, containers.Stall)})
	target, err := r.Target(1)
	require.NoError(t, err)
	require.Equal(t, []string{r.Node(1).Options().Addr}, target.Addrs)
	_, err = r.Strike(t.Context(), containers.Fault{Kind: containers.Partition, Node: 1})
	require.ErrorContains(t, err, "Config.Faults")
	_, err = r.Strike(t.Context(), containers.Fault{Kind: containers.Stall})
	require.ErrorContains(t, err, "holder")
}
