package containers

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// scanBatch keeps each SCAN under about a millisecond of the server's time.
	scanBatch = 1000
	// rescanPause gives keys that are moving time to arrive.
	rescanPause = 250 * time.Millisecond
)

// ofOneRun matches a glob that only the keys of one run can match.
var ofOneRun = regexp.MustCompile(`^\*?lb:\w+:`)

// Keys returns the keys that match a glob on the current master of each replica
// set, in the order of the sets.
func (d *Deployment) Keys(ctx context.Context, pattern string) ([][]string, error) {
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return nil, err
	}
	found := make([][]string, len(masters))
	return found, onEach(masters, func(i int, n *node) error {
		if !n.up() {
			return errors.New("a fault has it down")
		}
		err := n.scan(ctx, pattern, func(keys []string) error {
			found[i] = append(found[i], keys...)
			return nil
		})
		slices.Sort(found[i])
		found[i] = slices.Compact(found[i])
		return err
	})
}

// RemoveKeys deletes the keys that match a glob from the current masters, and
// calls each, never concurrently, for every key that it removed. It scans all
// masters at once, again if keys move meanwhile, and as far as it gets before ctx
// ends. On existing servers the glob must start with the prefix of a run,
// "lb:ID:", or with * and that.
func (d *Deployment) RemoveKeys(ctx context.Context, pattern string, each func(key string)) error {
	if d.roster != nil && !ofOneRun.MatchString(pattern) {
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
		err = onEach(masters, func(_ int, n *node) error {
			return n.scan(ctx, pattern, func(keys []string) error { return n.remove(ctx, keys, report) })
		})
		if !keyHasMoved(err) || sleep(ctx, rescanPause) != nil {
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

// scan calls each with one batch after another of the keys that match a glob. A
// key may come more than once.
func (n *node) scan(ctx context.Context, pattern string, each func(keys []string) error) error {
	var cursor uint64
	for scanned := 0; ; scanned += scanBatch {
		keys, next, err := n.admin.Scan(ctx, cursor, pattern, scanBatch).Result()
		if err != nil {
			return fmt.Errorf("the scan stopped after about %d keys: %w", scanned, err)
		}
		if err := each(keys); err != nil || next == 0 {
			return err
		}
		cursor = next
	}
}

// remove deletes keys, and calls each for those that were still there.
func (n *node) remove(ctx context.Context, keys []string, each func(key string)) error {
	// One command a key, since a cluster refuses keys of different slots.
	pipe := n.admin.Pipeline()
	removed := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		removed[i] = pipe.Del(ctx, key)
	}
	_, err := pipe.Exec(ctx)
	for i, key := range keys {
		if removed[i].Val() > 0 {
			each(key)
		}
	}
	if err != nil {
		return fmt.Errorf("delete: %w", err)
	}
	return nil
}
