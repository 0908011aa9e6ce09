package library_test

import (
	"errors"
	"io"
	"math"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
)

func TestSpeltOutDefaultsAreThoseOfGoRedis(t *testing.T) {
	node := redis.NewClient(&redis.Options{Addr: "127.0.0.1:1"})
	t.Cleanup(func() { _ = node.Close() })
	got := node.Options()
	require.Equal(t, library.GoRedis{PoolSize: got.PoolSize, MaxRetries: got.MaxRetries, ReadTimeout: got.ReadTimeout},
		library.GoRedis{}.WithDefaults(lockimpl.Single))

	cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{"127.0.0.1:1"}})
	t.Cleanup(func() { _ = cluster.Close() })
	all := cluster.Options()
	require.Equal(t, library.GoRedis{PoolSize: all.PoolSize, MaxRetries: all.MaxRedirects, ReadTimeout: all.ReadTimeout},
		library.GoRedis{}.WithDefaults(lockimpl.Cluster))
}

func TestOnlyAConnectionThatBrokeIsAnUnknownOutcome(t *testing.T) {
	require.ErrorIs(t, library.Outcome(io.EOF), lockimpl.ErrUnknown)
	require.ErrorIs(t, library.Outcome(&net.OpError{Op: "read", Err: syscall.ECONNRESET}), lockimpl.ErrUnknown)
	for _, err := range []error{nil, errors.New("OOM"), &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}} {
		require.Equal(t, err, library.Outcome(err))
	}
}

func TestOptionsOutOfRangeAreRefusedByName(t *testing.T) {
	for name, options := range map[string]interface{ Check(lockimpl.Topology) error }{
		"tries":          redsync.Options{Tries: -1},
		"drift-factor":   redsync.Options{DriftFactor: 1},
		"timeout-factor": redsync.Options{TimeoutFactor: math.NaN()},
		"pool-size":      redsync.Options{PoolSize: -1},
		"max-retries":    redislock.Options{MaxRetries: -2},
		"max-backoff":    redislock.Options{Backoff: time.Second, MaxBackoff: time.Millisecond},
		"retry-limit":    redislock.Options{RetryLimit: 3},
		"key-majority":   rueidislock.Options{KeyMajority: 1000},
		"try-next-after": rueidislock.Options{TryNextAfter: -1},
	} {
		require.ErrorContains(t, options.Check(lockimpl.Single), name)
	}
}
