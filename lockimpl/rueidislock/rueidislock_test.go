package rueidislock_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
)

const patience = time.Minute

type fullLease interface {
	lockimpl.Lease
	lockimpl.Expiring
	lockimpl.Renewing
	lockimpl.Faultable
}

// start returns an instance whose lock "p:k" is the one key "p:0:p:k".
func start(t *testing.T) (lockimpl.Locker, *redis.Client) {
	t.Parallel()
	deployment := containerstest.Start(t, containers.Config{})
	target, err := deployment.Target(1)
	require.NoError(t, err)
	options := rueidislock.Options{KeyMajority: 1, TryNextAfter: patience, ExtendInterval: 20 * time.Millisecond}
	locker, err := options.Open(t.Context(), target)
	require.NoError(t, err)
	t.Cleanup(func() { _ = locker.Close() })
	return locker, deployment.Node(1)
}

func hold(t *testing.T, locker lockimpl.Locker, key string, ttl time.Duration) fullLease {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	lease, err := locker.Acquire(ctx, key, ttl)
	require.NoError(t, err)
	return lease.(fullLease)
}

func requireLost(t *testing.T, lease fullLease) {
	t.Helper()
	select {
	case <-lease.Lost():
	case <-time.After(patience):
		t.Fatal("the lease was not reported lost")
	}
	require.ErrorIs(t, lease.Release(t.Context()), lockimpl.ErrNotHeld)
}

func TestUntilFollowsTheRenewals(t *testing.T) {
	locker, node := start(t)
	lease := hold(t, locker, "p:k", time.Hour)
	first := lease.Until()
	require.Eventually(t, func() bool { return lease.Until().Sub(first) > 50*time.Millisecond }, patience, time.Millisecond)
	require.LessOrEqual(t, lease.Until().UnixMilli(), node.PExpireTime(t.Context(), "p:0:p:k").Val().Milliseconds())
	require.NoError(t, lease.Release(t.Context()))
}

func TestADeletedKeyIsReportedLost(t *testing.T) {
	locker, node := start(t)
	lease := hold(t, locker, "p:k", time.Hour)
	require.EqualValues(t, 1, node.Del(t.Context(), "p:0:p:k").Val())
	requireLost(t, lease)
}

func TestAStallLetsAnotherClientOfTheInstanceTakeOver(t *testing.T) {
	locker, _ := start(t)
	stalled := hold(t, locker, "p:k", time.Second)
	resume := stalled.Stall()
	hold(t, locker, "p:k", time.Second)
	require.True(t, time.Now().After(stalled.Until()))
	resume()
	requireLost(t, stalled)
}

func TestAReleaseThatRedisRefusesIsAnError(t *testing.T) {
	locker, node := start(t)
	lease := hold(t, locker, "p:k", time.Hour)
	require.NoError(t, node.ACLSetUser(t.Context(), "default", "-del").Err())
	err := lease.Release(t.Context())
	require.Error(t, err)
	require.NotErrorIs(t, err, lockimpl.ErrNotHeld)
}

func TestAClosedInstanceIsBroken(t *testing.T) {
	locker, _ := start(t)
	hold(t, locker, "p:k", time.Hour).Stall()
	require.NoError(t, locker.Close())
	_, err := locker.Acquire(t.Context(), "p:k", time.Hour)
	require.ErrorIs(t, err, lockimpl.ErrBroken)
}
