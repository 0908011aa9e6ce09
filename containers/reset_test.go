package containers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestResetLeavesNoKeyNorEarlierWriteInAnyMode(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	d, err := containers.Config{Runtime: containerstest.Runtime(t), Topology: lockimpl.Sentinel, Fsync: containers.FsyncOff}.Start(ctx)
	require.NoError(t, err)
	defer func() { assert.NoError(t, d.Close()) }()
	const written = 1 << 20
	for _, mode := range []containers.Fsync{containers.FsyncNo, containers.FsyncAlways, containers.FsyncOff, containers.FsyncEverySec} {
		require.NoError(t, d.Node(1).Set(ctx, "left", make([]byte, written), 0).Err())
		require.NoError(t, d.Reset(ctx, mode))
		assert.True(t, d.Facts().Reused)
		assert.Equal(t, mode != containers.FsyncOff, d.Facts().FsyncTime > 0, mode)
		for node := 1; node <= 2; node++ {
			state, err := admin.ReadInfo(ctx, d.Node(node))
			require.NoError(t, err)
			assert.Zero(t, d.Node(node).DBSize(ctx).Val())
			assert.Equal(t, mode != containers.FsyncOff, state["aof_enabled"] == "1", mode)
			assert.Less(t, state.Number("aof_current_size"), float64(written), mode)
			if mode != containers.FsyncOff {
				assert.Equal(t, string(mode), d.Node(node).ConfigGet(ctx, "appendfsync").Val()["appendfsync"])
			}
		}
	}
}
