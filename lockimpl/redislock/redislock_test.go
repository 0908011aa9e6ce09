package redislock_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
)

func TestEachCallMakesItsOwnNumberOfAttempts(t *testing.T) {
	target, err := containerstest.Start(t, containers.Config{}).Target(1)
	require.NoError(t, err)
	target.Traffic = new(lockimpl.Traffic)
	for key, test := range map[string]struct {
		options  redislock.Options
		attempts int64
	}{
		"default":     {redislock.Options{}, 1},
		"linear":      {redislock.Options{Backoff: time.Millisecond, RetryLimit: 4}, 5},
		"exponential": {redislock.Options{MaxBackoff: 8 * time.Millisecond, RetryLimit: 2}, 3},
	} {
		locker, err := test.options.Open(t.Context(), target)
		require.NoError(t, err)
		_, err = locker.Acquire(t.Context(), key, time.Hour)
		require.NoError(t, err)
		for range 2 {
			target.Traffic.Commands.Store(0)
			_, err = locker.Acquire(t.Context(), key, time.Hour)
			require.ErrorIs(t, err, lockimpl.ErrBusy)
			require.Equal(t, test.attempts, target.Traffic.Commands.Load(), key)
		}
		require.NoError(t, locker.Close())
	}
}
