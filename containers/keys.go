package containers

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Keys calls each for the keys that match a glob, once for every master that has them.
func (d *Deployment) Keys(ctx context.Context, pattern string, each func(key string)) error {
	found, err := d.KeysByShard(ctx, pattern)
	for _, key := range slices.Concat(found...) {
		each(key)
	}
	return err
}

// KeysByShard returns the keys that match a glob on the current master of each shard, in
// the order of the shards.
func (d *Deployment) KeysByShard(ctx context.Context, pattern string) ([][]string, error) {
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]string, len(masters))
	return found, onEach(masters, func(i int, n *node) error {
		if !n.up() {
			return fmt.Errorf("scan %s: a fault has it down", n.name)
		}
		seen := map[string]bool{} // SCAN may repeat a key.
		for cursor := uint64(0); ; {
			keys, next, err := n.admin.Scan(ctx, cursor, pattern, scanBatch).Result()
			for _, key := range keys {
				if !seen[key] {
					seen[key] = true
					found[i] = append(found[i], key)
				}
			}
			if err != nil || next == 0 {
				return err
			}
			cursor = next
		}
	})
}

// RTT is what the proxy adds to each round trip of a client.
func (d *Deployment) RTT() time.Duration { return d.config.RTT }

// Trace tells whether clients go through the proxy, which rtt and the network
// faults need. Until stop is called it looks for text in their commands. bypassed
// reports whether the proxy has carried none with it to a shard, counted from 1.
// It is always false in a deployment without a proxy.
func (d *Deployment) Trace(text string) (bypassed func(shard int) bool, stop func()) {
	if d.network == nil {
		return func(int) bool { return false }, func() {}
	}
	sent, stop := d.network.Trace(text)
	return func(shard int) bool {
		for _, n := range d.shards[shard-1].nodes {
			if sent(n.number) {
				return false
			}
		}
		return true
	}, stop
}
