// Package redisstore keeps the stock on a Redis node of its own. It is no part of
// the lock's deployment, so faults, rtt and disk-latency leave it alone.
package redisstore

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// maxConnections keeps a load of very many clients within the node's maxclients.
const maxConnections = 256

// The node has three hashes, each with a field for an item: its count, the highest
// token seen, and the units sold. An item with no count has all of its stock.
const (
	leftKey  = "left"
	fenceKey = "fence"
	soldKey  = "sold"
)

var keys = []string{leftKey, fenceKey, soldKey}

// Tokens are compared as text of one length, since Lua's numbers lose digits.
var (
	// ARGV is the item and the token of each line.
	fencedRead = redis.NewScript(`
local counts = {}
for i = 1, #ARGV, 2 do
	if (redis.call('hget', KEYS[2], ARGV[i]) or '') < ARGV[i+1] then redis.call('hset', KEYS[2], ARGV[i], ARGV[i+1]) end
	counts[#counts+1] = redis.call('hget', KEYS[1], ARGV[i])
end
return counts`)

	// ARGV is the item, the token and the new count of each line.
	write = redis.NewScript(`
for i = 1, #ARGV, 3 do
	if (redis.call('hget', KEYS[2], ARGV[i]) or '') > ARGV[i+1] then return 0 end
end
for i = 1, #ARGV, 3 do
	redis.call('hset', KEYS[1], ARGV[i], ARGV[i+2])
	redis.call('hincrby', KEYS[3], ARGV[i], 1)
end
return 1`)

	// ARGV is the stock of an item, 0 if it is unlimited, and then each item.
	decrement = redis.NewScript(`
for i = 2, #ARGV do
	redis.call('hsetnx', KEYS[1], ARGV[i], ARGV[1])
	if ARGV[1] ~= '0' and tonumber(redis.call('hget', KEYS[1], ARGV[i])) <= 0 then return 0 end
end
for i = 2, #ARGV do
	redis.call('hincrby', KEYS[1], ARGV[i], -1)
	redis.call('hincrby', KEYS[3], ARGV[i], 1)
end
return 1`)
)

// On returns the opener of a store whose node runs on runtime.
func On(runtime containers.Runtime) workloads.StoreOpener {
	return func(ctx context.Context, inventory workloads.Inventory) (workloads.Store, error) {
		node, err := containers.Config{Runtime: runtime, Topology: lockimpl.Single, Fsync: containers.FsyncOff}.Start(ctx)
		if err != nil {
			return nil, err
		}
		target, err := node.Target(1)
		if err != nil {
			return nil, errors.Join(err, node.Close())
		}
		options := target.Options(target.Addrs[0])
		// A write that was sent again could sell twice.
		options.MaxRetries = -1
		options.ContextTimeoutEnabled, options.ReadTimeout = true, -1
		options.PoolSize = min(max(1, inventory.Clients), maxConnections)
		options.MinIdleConns = options.PoolSize // so that no buyer waits for one to be made
		return &store{inventory: inventory, node: node, client: redis.NewClient(options)}, nil
	}
}

type store struct {
	inventory workloads.Inventory
	node      *containers.Deployment
	client    *redis.Client
}

func token(item workloads.Item) string {
	if item.Fence == 0 {
		return ""
	}
	return fmt.Sprintf("%020d", item.Fence)
}

func (s *store) Begin(ctx context.Context, order *workloads.Order) (workloads.Transaction, error) {
	counts, err := s.read(ctx, order)
	if err != nil {
		return nil, err
	}
	for i, count := range counts {
		item := &order.Items[i]
		item.Left = s.inventory.Units
		if text, written := count.(string); written {
			if item.Left, err = strconv.ParseInt(text, 10, 64); err != nil {
				return nil, err
			}
		}
		if s.inventory.Lacks(item.Left) {
			return nil, workloads.ErrSoldOut
		}
	}
	return sale{s, order}, nil
}

func (s *store) read(ctx context.Context, order *workloads.Order) ([]any, error) {
	items := order.Items
	if !order.Fenced() {
		fields := make([]string, len(items))
		for i, item := range items {
			fields[i] = strconv.Itoa(item.Key)
		}
		return s.client.HMGet(ctx, leftKey, fields...).Result()
	}
	args := make([]any, 0, 2*len(items))
	for _, item := range items {
		args = append(args, item.Key, token(item))
	}
	return fencedRead.Run(ctx, s.client, keys, args...).Slice()
}

type sale struct {
	store *store
	order *workloads.Order
}

func (s sale) Commit(ctx context.Context) error {
	args := make([]any, 0, 3*len(s.order.Items))
	for _, item := range s.order.Items {
		args = append(args, item.Key, token(item), item.Left-1)
	}
	return s.store.sell(ctx, write, args, workloads.ErrStale)
}

func (sale) Rollback(context.Context) error { return nil }

func (s *store) Decrement(ctx context.Context, order *workloads.Order) error {
	args := append(make([]any, 0, 1+len(order.Items)), s.inventory.Units)
	for _, item := range order.Items {
		args = append(args, item.Key)
	}
	return s.sell(ctx, decrement, args, workloads.ErrSoldOut)
}

// sell returns refusal if the script sold nothing.
func (s *store) sell(ctx context.Context, script *redis.Script, args []any, refusal error) error {
	sold, err := script.Run(ctx, s.client, keys, args...).Bool()
	if err == nil && !sold {
		return refusal
	}
	return err
}

func (s *store) Audit(ctx context.Context) (audit workloads.Audit, err error) {
	var counts, sales *redis.MapStringStringCmd
	_, err = s.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		counts, sales = pipe.HGetAll(ctx, leftKey), pipe.HGetAll(ctx, soldKey)
		return nil
	})
	if err != nil {
		return audit, err
	}
	for item, text := range sales.Val() {
		sold, soldErr := strconv.ParseInt(text, 10, 64)
		left, leftErr := strconv.ParseInt(counts.Val()[item], 10, 64)
		if err := errors.Join(soldErr, leftErr); err != nil {
			return audit, err
		}
		audit.Count(s.inventory, sold, left)
	}
	audit.Unsold += s.inventory.Units * int64(s.inventory.Items-len(sales.Val()))
	return audit, nil
}

func (*store) CommitsInstantly() {}

func (s *store) Close() error { return errors.Join(s.client.Close(), s.node.Close()) }
