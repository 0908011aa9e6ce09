package containers

import (
	"context"
	"fmt"
	"regexp"
	"sync"

	"github.com/redis/go-redis/v9"
)

// scanBatch keeps each SCAN under about a millisecond of the server's time.
const scanBatch = 1000

// ofOneRun matches a glob that only the keys of one run can match.
var ofOneRun = regexp.MustCompile(`^\*?lb:\w+:`)

// RemoveKeys deletes the keys that match a glob from the current masters, and
// calls each, never concurrently, for every key that it removed. It scans all
// masters at once, again if keys move meanwhile, and as far as it gets before ctx
// ends. On existing servers the glob must start with the prefix of a run,
// "lb:ID:", or with * and that.
func (d *Deployment) RemoveKeys(ctx context.Context, pattern string, each func(key string)) error {
	if d.facts.Runtime == existingRuntime && !ofOneRun.MatchString(pattern) {
		return fmt.Errorf("%q could match keys that are not lockbench's: start it with lb:ID: on an existing deployment", pattern)
	}
	var reporting sync.Mutex
	report := func(key string) {
		reporting.Lock()
		defer reporting.Unlock()
		each(key)
	}
	for {
		masters, err := d.topology.masters(ctx)
		if err != nil {
			return err
		}
		err = onEach(masters, func(_ int, n *node) error { return n.removeKeys(ctx, pattern, report) })
		if !keyHasMoved(err) || sleep(ctx, pollEvery) != nil {
			return err
		}
	}
}

// keyHasMoved reports whether a failover or a resharding got in the way.
func keyHasMoved(err error) bool {
	if err == nil {
		return false
	}
	_, moved := redis.IsMovedError(err)
	_, moving := redis.IsAskError(err)
	return moved || moving || redis.IsReadOnlyError(err)
}

func (n *node) removeKeys(ctx context.Context, pattern string, each func(key string)) error {
	for cursor, scanned := uint64(0), 0; ; scanned += scanBatch {
		keys, next, err := n.admin.Scan(ctx, cursor, pattern, scanBatch).Result()
		if err != nil {
			return fmt.Errorf("the scan stopped after about %d keys: %w", scanned, err)
		}
		// One command a key, since a cluster refuses keys of different slots.
		pipe := n.admin.Pipeline()
		removed := make([]*redis.IntCmd, len(keys))
		for i, key := range keys {
			removed[i] = pipe.Del(ctx, key)
		}
		_, err = pipe.Exec(ctx)
		for i, key := range keys {
			if removed[i].Val() > 0 {
				each(key)
			}
		}
		if err != nil {
			return fmt.Errorf("delete: %w", err)
		}
		if cursor = next; cursor == 0 {
			return nil
		}
	}
}
