package library_test

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/internal/subprocess"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
)

const (
	long  = time.Minute // never reached by a passing test
	short = 500 * time.Millisecond
	poll  = 5 * time.Millisecond
)

type adapter struct {
	name string
	open lockimpl.Opener
}

func openRedisPy(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	python, err := redistest.FindPython()
	if err != nil {
		return nil, err
	}
	return subprocess.Command(python+" ../../../examples/redis-py/adapter.py").Open(ctx, target)
}

// The libraries' short timeouts are raised, to suit a loaded machine.
var (
	rueidis  = adapter{"rueidislock", rueidislock.Options{TryNextAfter: long}.Open}
	redisPy  = adapter{"redis-py", openRedisPy}
	adapters = []adapter{
		{"redsync", redsync.Options{RetryDelay: poll, TimeoutFactor: 0.9}.Open},
		{"redislock", redislock.Options{Backoff: poll}.Open},
		rueidis, redisPy,
	}
)

func forEach(t *testing.T, adapters []adapter, test func(*testing.T, adapter)) {
	for _, a := range adapters {
		t.Run(a.name, func(t *testing.T) {
			t.Parallel()
			if a.name == redisPy.name {
				redistest.Python(t)
			}
			test(t, a)
		})
	}
}

func deploy(t *testing.T, config containers.Config) (*containers.Deployment, lockimpl.Target) {
	t.Helper()
	deployment := containerstest.Start(t, config)
	target, err := deployment.Target(1)
	require.NoError(t, err)
	return deployment, target
}

func (a adapter) instance(t *testing.T, target lockimpl.Target) lockimpl.Locker {
	t.Helper()
	locker, err := a.open(t.Context(), target)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, locker.Close()) })
	return locker
}

func (a adapter) key() string { return a.name + ":stock" }

// keys returns the adapter's keys on every master.
func (a adapter) keys(t *testing.T, deployment *containers.Deployment) []string {
	keys, err := deployment.Keys(t.Context(), a.name+":*")
	assert.NoError(t, err)
	return slices.Concat(keys...)
}

// acquire asks as the runner does: again and again until wait has passed. Its
// context has ended by the time it returns.
func acquire(t *testing.T, locker lockimpl.Locker, key string, ttl, wait time.Duration) (lockimpl.Lease, error) {
	ctx, cancel := context.WithTimeout(t.Context(), wait)
	defer cancel()
	for {
		lease, err := locker.Acquire(ctx, key, ttl)
		if !errors.Is(err, lockimpl.ErrBusy) || ctx.Err() != nil {
			return lease, err
		}
	}
}

func hold(t *testing.T, locker lockimpl.Locker, key string, ttl time.Duration) lockimpl.Lease {
	t.Helper()
	lease, err := acquire(t, locker, key, ttl, long)
	require.NoError(t, err)
	return lease
}

func requireTaken(t *testing.T, locker lockimpl.Locker, key string) {
	t.Helper()
	_, err := acquire(t, locker, key, long, 200*time.Millisecond)
	require.True(t, errors.Is(err, lockimpl.ErrBusy) || errors.Is(err, context.DeadlineExceeded), "got %v", err)
}

func until(lease lockimpl.Lease) time.Time { return lease.(lockimpl.Expiring).Until() }

func TestHoldersNeverOverlapOnAnyTopology(t *testing.T) {
	for _, topology := range []lockimpl.Topology{lockimpl.Single, lockimpl.Cluster, lockimpl.Sentinel, lockimpl.Independent} {
		t.Run(string(topology), func(t *testing.T) {
			t.Parallel()
			deployment, target := deploy(t, containers.Config{Topology: topology})
			forEach(t, adapters, func(t *testing.T, a adapter) {
				if topology == lockimpl.Independent && a.name != "redsync" {
					_, err := a.open(t.Context(), target)
					require.ErrorIs(t, err, lockimpl.ErrUnsupported)
					require.ErrorContains(t, err, "independent")
					return
				}
				contend(t, a, target)
				require.Empty(t, a.keys(t, deployment))
			})
		})
	}
}

func contend(t *testing.T, a adapter, target lockimpl.Target) {
	var holders atomic.Int32
	var clients sync.WaitGroup
	instances := []lockimpl.Locker{a.instance(t, target), a.instance(t, target)}
	for client := range 6 {
		clients.Go(func() {
			for range 10 {
				lease, err := acquire(t, instances[client%2], a.key(), long, long)
				if !assert.NoError(t, err) {
					return
				}
				assert.EqualValues(t, 1, holders.Add(1))
				time.Sleep(time.Millisecond)
				holders.Add(-1)
				assert.NoError(t, lease.Release(t.Context()))
			}
		})
	}
	clients.Wait()
}

func TestALeaseOutlivesTheContextOfItsRequest(t *testing.T) {
	t.Parallel()
	deployment, target := deploy(t, containers.Config{})
	forEach(t, adapters, func(t *testing.T, a adapter) {
		lease := hold(t, a.instance(t, target), a.key(), time.Hour)
		requireTaken(t, a.instance(t, target), a.key())
		keys := a.keys(t, deployment)
		require.NotEmpty(t, keys)
		require.InDelta(t, time.Hour, deployment.Node(1).PTTL(t.Context(), keys[0]).Val(), float64(long))
		require.NoError(t, lease.Release(t.Context()))
	})
}

func TestALeaseEndsNoLaterThanItsKeyAndNotEarlyByTheWait(t *testing.T) {
	t.Parallel()
	deployment, target := deploy(t, containers.Config{})
	forEach(t, adapters, func(t *testing.T, a adapter) {
		const ttl = 10 * time.Second
		blocker := hold(t, a.instance(t, target), a.key(), long)
		waiter := a.instance(t, target)
		released := make(chan time.Time, 1)
		time.AfterFunc(short, func() {
			released <- time.Now()
			assert.NoError(t, blocker.Release(t.Context()))
		})
		asked := time.Now()
		lease := hold(t, waiter, a.key(), ttl)

		waited := (<-released).Sub(asked)
		require.Greater(t, until(lease).Sub(asked), ttl*99/100+waited/4)
		expiry := deployment.Node(1).PExpireTime(t.Context(), a.keys(t, deployment)[0]).Val()
		require.LessOrEqual(t, until(lease).UnixMilli(), expiry.Milliseconds()+1)
	})
}

func TestReleasingAnExpiredLeaseIsNotHeldAndSparesTheNextHolder(t *testing.T) {
	t.Parallel()
	_, target := deploy(t, containers.Config{})
	forEach(t, adapters, func(t *testing.T, a adapter) {
		first := hold(t, a.instance(t, target), a.key(), 2*short)
		resume := func() {}
		if faultable, ok := first.(lockimpl.Faultable); ok {
			resume = faultable.Stall()
		}
		second := hold(t, a.instance(t, target), a.key(), long)
		require.True(t, time.Now().After(until(first)), "granted within the first lease")
		resume()
		require.ErrorIs(t, first.Release(t.Context()), lockimpl.ErrNotHeld)
		require.NoError(t, second.Release(t.Context()))
	})
}

func TestACrashedHolderLeavesItsKeyAndTheInstanceGoesOn(t *testing.T) {
	t.Parallel()
	_, target := deploy(t, containers.Config{})
	forEach(t, []adapter{rueidis, redisPy}, func(t *testing.T, a adapter) {
		locker := a.instance(t, target)
		lease := hold(t, locker, a.key(), 2*short)
		end := until(lease)
		lease.(lockimpl.Faultable).Crash()
		next := hold(t, locker, a.key(), 2*short)
		require.True(t, time.Now().After(end), "the crash released the key")
		require.True(t, until(next).After(end))
	})
}

func TestAnnouncedAddressesAreRouted(t *testing.T) {
	t.Parallel()
	_, target := deploy(t, containers.Config{})
	// Nothing listens at the announced address.
	target.Addrs, target.Routes = []string{"127.0.0.1:1"}, map[string]string{"127.0.0.1:1": target.Addrs[0]}
	forEach(t, adapters, func(t *testing.T, a adapter) {
		target := target
		target.Traffic = new(lockimpl.Traffic)
		require.NoError(t, hold(t, a.instance(t, target), a.key(), long).Release(t.Context()))
		if a.name != redisPy.name {
			require.GreaterOrEqual(t, target.Traffic.Commands.Load(), int64(2))
		}
	})
}

func TestAWrongPasswordIsAServerErrorThatHidesIt(t *testing.T) {
	t.Parallel()
	_, target := deploy(t, containers.Config{})
	target.Password = "not-the-password"
	forEach(t, adapters, func(t *testing.T, a adapter) {
		_, err := acquire(t, a.instance(t, target), a.key(), long, long)
		require.ErrorContains(t, err, "password")
		require.NotContains(t, err.Error(), target.Password)
	})
}

func TestDescribeNamesTheLibraryAndItsVersion(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "run", "./testdata/describe").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Regexp(t, `^(github.com/\S+( v\d+\.\d+\.\d+\S*){2}\n){3}$`, string(out))

	_, target := deploy(t, containers.Config{})
	forEach(t, []adapter{redisPy}, func(t *testing.T, a adapter) {
		facts := a.instance(t, target).(lockimpl.Describer).Describe()
		require.Regexp(t, `^redis-py \d+\.\d+`, facts["library"]+" "+facts["version"])
	})
}
