// Package redsync adapts github.com/go-redsync/redsync, on go-redis. It is
// RedLock on independent nodes, and a lock on one key anywhere else.
package redsync

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

// Options are redsync's and go-redis's. A zero field keeps their default.
type Options struct {
	Tries         int           `option:"tries" help:"attempts in one call (default 32)"`
	RetryDelay    time.Duration `option:"retry-delay" help:"wait between attempts (default random, 50ms to 250ms)"`
	DriftFactor   float64       `option:"drift-factor" help:"share of the TTL set aside for clock drift (default 0.01)"`
	TimeoutFactor float64       `option:"timeout-factor" help:"share of the TTL that one attempt may take (default 0.05)"`
	FailFast      bool          `option:"fail-fast" help:"return at a majority, without waiting for every node"`

	PoolSize       int           `option:"pool-size" help:"connections to each node (default 10 per core, 5 on a cluster)"`
	MaxRetries     int           `option:"max-retries" help:"times that go-redis sends a command again; -1 for none (default 3)"`
	ReadTimeout    time.Duration `option:"read-timeout" help:"how long go-redis waits for a reply (default 5s)"`
	ContextTimeout bool          `option:"context-timeout" help:"let timeout-factor and the request's deadline end a read"`
}

// Check reports an option that is out of range. redsync runs on any topology.
func (o Options) Check(lockimpl.Topology) error {
	if o.Tries < 0 || o.RetryDelay < 0 {
		return errors.New("tries and retry-delay cannot be negative")
	}
	if !isShare(o.DriftFactor) || !isShare(o.TimeoutFactor) {
		return errors.New("drift-factor and timeout-factor are shares of the TTL: give a number from 0 to below 1")
	}
	return o.driver().Check()
}

func isShare(x float64) bool { return x >= 0 && x < 1 }

// Open makes one instance, which connects on first use.
func (o Options) Open(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	if err := o.Check(target.Topology); err != nil {
		return nil, err
	}
	o = o.withDefaults(target.Topology)
	clients := o.driver().Clients(target)
	pools := make([]redis.Pool, len(clients))
	for i, client := range clients {
		pools[i] = goredis.NewPool(client)
	}
	return &locker{Clients: clients, options: o, mutexes: redsync.New(pools...), configure: o.mutexOptions()}, nil
}

func (o Options) driver() library.GoRedis {
	return library.GoRedis{
		PoolSize: o.PoolSize, MaxRetries: o.MaxRetries, ReadTimeout: o.ReadTimeout, ContextTimeout: o.ContextTimeout,
	}
}

func (o Options) withDefaults(topology lockimpl.Topology) Options {
	o.Tries = cmp.Or(o.Tries, 32)
	o.DriftFactor = cmp.Or(o.DriftFactor, 0.01)
	o.TimeoutFactor = cmp.Or(o.TimeoutFactor, 0.05)
	driver := o.driver().WithDefaults(topology)
	o.PoolSize, o.MaxRetries, o.ReadTimeout = driver.PoolSize, driver.MaxRetries, driver.ReadTimeout
	return o
}

// mutexOptions joins all but the expiry into one option.
func (o Options) mutexOptions() redsync.Option {
	options := []redsync.Option{
		redsync.WithTries(o.Tries), redsync.WithFailFast(o.FailFast),
		redsync.WithDriftFactor(o.DriftFactor), redsync.WithTimeoutFactor(o.TimeoutFactor),
	}
	if o.RetryDelay > 0 {
		options = append(options, redsync.WithRetryDelay(o.RetryDelay))
	}
	return redsync.OptionFunc(func(mutex *redsync.Mutex) {
		for _, option := range options {
			option.Apply(mutex)
		}
	})
}
