package redsync_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redsync"
)

func TestTheMajorityDecidesTheOutcome(t *testing.T) {
	ctx := t.Context()
	deployment := containerstest.Start(t, containers.Config{Topology: lockimpl.Independent})
	target, err := deployment.Target(1)
	require.NoError(t, err)
	locker, err := redsync.Options{Tries: 1}.Open(ctx, target)
	require.NoError(t, err)
	t.Cleanup(func() { _ = locker.Close() })
	acquire := func(key string) error {
		_, err := locker.Acquire(ctx, key, time.Hour)
		return err
	}
	refuseWrites := func(node int) { require.NoError(t, deployment.Node(node).ConfigSet(ctx, "maxmemory", "1").Err()) }

	require.NoError(t, acquire("a"))
	require.ErrorIs(t, acquire("a"), lockimpl.ErrBusy)
	refuseWrites(1)
	require.NoError(t, acquire("b"))
	refuseWrites(2)
	require.ErrorIs(t, acquire("c"), lockimpl.ErrNoQuorum)

	require.Subset(t, locker.(lockimpl.Describer).Describe(), map[string]string{
		"tries": "1", "retry-delay": "50ms to 250ms", "drift-factor": "0.01", "read-timeout": "5s",
	})
}
