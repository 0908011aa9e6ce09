// Package admin is how lockbench itself talks to a server, whoever started it:
// the client, the replies to INFO and CLUSTER SLOTS, and what servers have spent.
package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/lockbench/lockbench/lockimpl"
)

const (
	// ReplyTimeout bounds one question to a server that should be up.
	ReplyTimeout = 3 * time.Second
	// Slots is the number of hash slots in a Redis Cluster.
	Slots = 16384
)

// NewClient returns a client of the server at addr that never sends a command
// twice and keeps to deadlines.
func NewClient(target lockimpl.Target, addr string) *redis.Client {
	options := target.Options(addr)
	options.MaxRetries, options.DialerRetries = -1, 1
	options.DialTimeout, options.ReadTimeout = ReplyTimeout, ReplyTimeout
	options.ContextTimeoutEnabled = true
	options.PoolSize = 64
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(options)
}

// SlotTable returns the slot ranges as one node of a cluster knows them, lowest first.
func SlotTable(ctx context.Context, node *redis.Client) ([]redis.ClusterSlot, error) {
	ranges, err := node.ClusterSlots(ctx).Result() //nolint:staticcheck // Many clients still route by it.
	slices.SortFunc(ranges, func(a, b redis.ClusterSlot) int { return cmp.Compare(a.Start, b.Start) })
	return ranges, err
}
