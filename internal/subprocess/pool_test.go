package subprocess

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/lockimpl"
)

func TestAPoolLendsOnlyAnIdleAndHealthyAdapter(t *testing.T) {
	var pool Pool
	defer pool.Close()
	limits := defaultLimits
	limits.exit = 500 * time.Millisecond
	open := pool.Keeping(func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		return fakeCommand().open(ctx, target, limits)
	})
	borrow := func(target lockimpl.Target) (m *member, pid string) {
		opened, err := open(t.Context(), target)
		require.NoError(t, err)
		return opened.(*member), opened.(lockimpl.Describer).Describe()["pid"]
	}
	first, firstPID := borrow(target)
	second, secondPID := borrow(target)
	require.NotEqual(t, firstPID, secondPID, "the first is in use")
	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
	_, pid := borrow(lockimpl.Target{Topology: lockimpl.Single, DB: 1})
	require.NotContains(t, []string{firstPID, secondPID}, pid, "they have other servers")

	again, pid := borrow(target)
	require.Equal(t, firstPID, pid)
	hold(t, again.locker, "never released")
	require.NoError(t, again.Close())
	awaitState(t, firstPID, "Z")

	again, pid = borrow(target)
	require.Equal(t, secondPID, pid)
	require.ErrorIs(t, refusal(t, again.locker, "die"), lockimpl.ErrBroken)
	require.ErrorIs(t, again.Close(), lockimpl.ErrBroken)

	last, pid := borrow(target)
	require.NoError(t, last.Close())
	pool.Close()
	awaitState(t, pid, "Z")
}
