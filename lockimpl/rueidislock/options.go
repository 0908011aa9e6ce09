// Package rueidislock adapts github.com/redis/rueidis/rueidislock, which renews
// its leases and wakes its waiters through client-side caching.
//
// The library stores the lock PREFIX:NAME under the keys PREFIX:0:PREFIX:NAME,
// PREFIX:1:PREFIX:NAME and so on, where NAME follows the last colon. So they
// start with the caller's prefix and contain the caller's whole key.
package rueidislock

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

const (
	module = "github.com/redis/rueidis"
	// maxKeyMajority keeps a slip of the finger from starting millions of
	// goroutines for each lock.
	maxKeyMajority = 64
)

// Options are rueidislock's and rueidis's. A zero field keeps their default.
// There is no pool to size: the library uses one connection to each node.
type Options struct {
	KeyMajority    int           `option:"key-majority" help:"keys needed of the 2n-1 that make a lock; 1 is fastest (default 2)"`
	ExtendInterval time.Duration `option:"extend-interval" help:"time between renewals (default half the TTL)"`
	TryNextAfter   time.Duration `option:"try-next-after" help:"timeout for each key (default 20ms)"`
	NoLoopTracking bool          `option:"no-loop-tracking" help:"skip notices of the client's own writes; needs Redis 7.0.5"`

	DisableCache  bool          `option:"disable-cache" help:"poll every try-next-after, without client-side caching"`
	DisableRetry  bool          `option:"disable-retry" help:"never send a command again after a network error"`
	MaxFlushDelay time.Duration `option:"max-flush-delay" help:"pause after each write, to batch more commands (default none)"`
}

// Check reports an option that is out of range, and refuses independent nodes
// with lockimpl.ErrUnsupported.
func (o Options) Check(topology lockimpl.Topology) error {
	if o.KeyMajority < 0 || o.KeyMajority > maxKeyMajority {
		return errors.New("key-majority must be from 1 to 64")
	}
	if o.ExtendInterval < 0 || o.TryNextAfter < 0 || o.MaxFlushDelay < 0 {
		return errors.New("extend-interval, try-next-after and max-flush-delay cannot be negative")
	}
	return library.OneKeyspace("rueidislock", topology)
}

// Open makes one instance, which connects on first use.
func (o Options) Open(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	if err := o.Check(target.Topology); err != nil {
		return nil, err
	}
	o.KeyMajority = cmp.Or(o.KeyMajority, 2)
	o.TryNextAfter = cmp.Or(o.TryNextAfter, 20*time.Millisecond)
	return &locker{options: o, target: target, sessions: map[scope]*session{}, closed: make(chan struct{})}, nil
}

func (o Options) lockerOption(target lockimpl.Target, scope scope) rueidislock.LockerOption {
	client := rueidis.ClientOption{
		InitAddress: target.Addrs, Username: target.Username, Password: target.Password, SelectDB: target.DB,
		ForceSingleClient: target.Topology == lockimpl.Single,
		DisableCache:      o.DisableCache, DisableRetry: o.DisableRetry, MaxFlushDelay: o.MaxFlushDelay,
		DialCtxFn: func(ctx context.Context, addr string, _ *net.Dialer, _ *tls.Config) (net.Conn, error) {
			// rueidis applies its timeout only in its own dialer.
			ctx, cancel := context.WithTimeout(ctx, rueidis.DefaultDialTimeout)
			defer cancel()
			return target.Dial(ctx, "tcp", addr)
		},
	}
	if target.TLS != nil {
		client.TLSConfig = target.TLS.Config // By this rueidis picks the nodes' TLS ports.
	}
	if target.Topology == lockimpl.Sentinel {
		sentinels := target.ForSentinels()
		client.Sentinel = rueidis.SentinelOption{
			MasterSet: target.Primary, Username: sentinels.Username, Password: sentinels.Password,
		}
	}
	return rueidislock.LockerOption{
		ClientOption: client, KeyPrefix: scope.prefix, KeyValidity: scope.ttl,
		KeyMajority:    int32(o.KeyMajority), //nolint:gosec // Check bounds it.
		ExtendInterval: o.ExtendInterval, TryNextAfter: o.TryNextAfter, NoLoopTracking: o.NoLoopTracking,
	}
}
