package containers

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// RemoveKeys deletes the keys that match a glob from the current masters, and
// calls each for every key that it removed.
func (d *Deployment) RemoveKeys(ctx context.Context, pattern string, each func(key string)) error {
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return err
	}
	for _, n := range masters {
		for cursor, more := uint64(0), true; more; more = cursor != 0 {
			var keys []string
			if keys, cursor, err = n.admin.Scan(ctx, cursor, pattern, 1000).Result(); err != nil {
				return fmt.Errorf("scan %s: %w", n.name, err)
			}
			// One command a key, since a cluster refuses keys of different slots.
			pipe := n.admin.Pipeline()
			removed := make([]*redis.IntCmd, len(keys))
			for i, key := range keys {
				removed[i] = pipe.Del(ctx, key)
			}
			if _, err := pipe.Exec(ctx); err != nil {
				return fmt.Errorf("delete on %s: %w", n.name, err)
			}
			for i, key := range keys {
				if removed[i].Val() > 0 {
					each(key)
				}
			}
		}
	}
	return nil
}
