// Package redislock adapts github.com/bsm/redislock, on go-redis.
package redislock

import (
	"context"
	"errors"
	"time"

	"github.com/bsm/redislock"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

// Options are redislock's and go-redis's. A zero field keeps their default.
// redislock's default is to try once.
type Options struct {
	Backoff    time.Duration `option:"backoff" help:"wait between attempts, or the least wait with max-backoff (default: one attempt)"`
	MaxBackoff time.Duration `option:"max-backoff" help:"double the wait, from 4ms up to this"`
	RetryLimit int           `option:"retry-limit" help:"most attempts after the first in one call (default: until the deadline)"`

	PoolSize       int           `option:"pool-size" help:"connections to each node (default 10 per core, 5 on a cluster)"`
	MaxRetries     int           `option:"max-retries" help:"times that go-redis sends a command again; -1 for none (default 3)"`
	ReadTimeout    time.Duration `option:"read-timeout" help:"how long go-redis waits for a reply (default 5s)"`
	ContextTimeout bool          `option:"context-timeout" help:"let the request's deadline end a read"`
}

// Check reports an option that is out of range, and refuses independent nodes
// with lockimpl.ErrUnsupported.
func (o Options) Check(topology lockimpl.Topology) error {
	switch {
	case o.Backoff < 0 || o.MaxBackoff < 0 || o.RetryLimit < 0:
		return errors.New("backoff, max-backoff and retry-limit cannot be negative")
	case o.MaxBackoff > 0 && o.MaxBackoff < o.Backoff:
		return errors.New("max-backoff must be at least backoff")
	case o.RetryLimit > 0 && !o.retries():
		return errors.New("retry-limit needs backoff or max-backoff")
	}
	if err := o.driver().Check(); err != nil {
		return err
	}
	return library.OneKeyspace("redislock", topology)
}

// Open makes one instance, which connects on first use.
func (o Options) Open(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	if err := o.Check(target.Topology); err != nil {
		return nil, err
	}
	driver := o.driver().WithDefaults(target.Topology)
	o.PoolSize, o.MaxRetries, o.ReadTimeout = driver.PoolSize, driver.MaxRetries, driver.ReadTimeout
	clients := driver.Clients(target)
	return &locker{Clients: clients, options: o, locks: redislock.New(clients[0])}, nil
}

func (o Options) driver() library.GoRedis {
	return library.GoRedis{
		PoolSize: o.PoolSize, MaxRetries: o.MaxRetries, ReadTimeout: o.ReadTimeout, ContextTimeout: o.ContextTimeout,
	}
}

func (o Options) retries() bool { return o.Backoff > 0 || o.MaxBackoff > 0 }

// strategy is made anew for each call, because strategies count attempts.
func (o Options) strategy() redislock.RetryStrategy {
	strategy := redislock.LinearBackoff(o.Backoff)
	if o.MaxBackoff > 0 {
		strategy = redislock.ExponentialBackoff(o.Backoff, o.MaxBackoff)
	}
	if o.RetryLimit > 0 {
		strategy = redislock.LimitRetry(strategy, o.RetryLimit)
	}
	return strategy
}
