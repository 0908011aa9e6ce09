package corpus

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// longTTL outlasts any pause of a busy machine.
const longTTL = time.Minute

func TestLocksWorkWithoutFaults(t *testing.T) {
	targets := map[lockimpl.Topology]lockimpl.Target{}
	for _, lock := range slices.Concat(Practice(), HeldOut()) {
		if _, started := targets[lock.Topology]; !started {
			target, err := containerstest.Start(t, containers.Config{Topology: lock.Topology}).Target(1)
			require.NoError(t, err)
			targets[lock.Topology] = target
		}
		t.Run(lock.Name, func(t *testing.T) {
			target := targets[lock.Topology]
			held := take(t, open(t, lock, target), lock.Name)
			if lock.Flaw != "" {
				require.NoError(t, held.Release(t.Context()))
				return
			}
			rival := open(t, lock, target)
			requireRefused(t, rival, lock.Name)
			require.NoError(t, held.Release(t.Context()))
			take(t, rival, lock.Name) // Close must end this lease's renewer.
		})
	}
}

func TestWholeSecondsLockRefusesOtherTTLs(t *testing.T) {
	locks := HeldOut()
	lock := locks[slices.IndexFunc(locks, func(l Lock) bool { return l.Name == "bare-whole-seconds" })]
	target, err := containerstest.Single(t).Target(1)
	require.NoError(t, err)
	_, err = open(t, lock, target).Acquire(t.Context(), lock.Name, 1500*time.Millisecond)
	require.ErrorIs(t, err, lockimpl.ErrUnsupported)
}

func open(t *testing.T, lock Lock, target lockimpl.Target) lockimpl.Locker {
	t.Helper()
	locker, err := lock.Open(t.Context(), target)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, locker.Close()) })
	return locker
}

// take keeps trying, for less time than a key would need to expire.
func take(t *testing.T, locker lockimpl.Locker, key string) (held lockimpl.Lease) {
	t.Helper()
	require.EventuallyWithT(t, func(attempt *assert.CollectT) {
		var err error
		held, err = locker.Acquire(t.Context(), key, longTTL)
		assert.NoError(attempt, err)
	}, longTTL/2, time.Millisecond)
	return held
}

// requireRefused accepts a lock that waits until its context ends.
func requireRefused(t *testing.T, locker lockimpl.Locker, key string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, err := locker.Acquire(ctx, key, longTTL)
	if !errors.Is(err, context.DeadlineExceeded) {
		require.ErrorIs(t, err, lockimpl.ErrBusy)
	}
}
