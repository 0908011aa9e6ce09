package corpus

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// replicated grants a key once a replica has it. It is sound where the primary
// has one replica: with more, a failover could choose another.
type replicated struct {
	*locker
	client redis.UniversalClient
	// enough judges the number of replicas that WAIT returned.
	enough func(replicas int) bool
}

var errUnconfirmed = fmt.Errorf("no replica confirmed the key: %w", lockimpl.ErrNoQuorum)

func newReplicated(target lockimpl.Target) *replicated {
	r := &replicated{client: target.Client(), enough: func(replicas int) bool { return replicas >= 1 }}
	r.locker = newLocker(r.setAndWait, asOwner(r.client, deleteScript), r.client)
	return r
}

// setAndWait uses a pipeline, since WAIT covers only the writes of its own connection.
func (r *replicated) setAndWait(ctx context.Context, c *claim) error {
	pipeline := r.client.Pipeline()
	set := pipeline.SetNX(ctx, c.key, c.token, c.ttl)
	wait := pipeline.Do(ctx, "wait", 1, max(c.ttl.Milliseconds()/2, 1))
	_, _ = pipeline.Exec(ctx) // Each command has its own error.
	if err := orBusy(set.Result()); err != nil {
		return err
	}
	if replicas, err := wait.Int(); err != nil || !r.enough(replicas) {
		return errors.Join(errUnconfirmed, err)
	}
	return nil
}

func replicatedLocks() []Lock {
	return []Lock{{
		Name: "wait", Open: opener(newReplicated),
	}, {
		Name: "wait-ignores-count", Kind: "replicas", Breaks: []string{"overlap"},
		Flaw:   "A WAIT that times out counts as confirmation, so a failover can lose a key that was granted.",
		Source: "https://github.com/redisson/redisson/issues/3994",
		Open:   opener(newReplicated, func(r *replicated) { r.enough = func(int) bool { return true } }),
	}, {
		Name: "wait-leaves-key", Kind: "replicas", Breaks: []string{"orphan"},
		Flaw:   "A key that no replica confirmed is not granted, but stays on the primary.",
		Source: "https://github.com/alisaifee/coredis/pull/86",
		Open:   opener(newReplicated, leaveUnconfirmed),
	}}
}

func leaveUnconfirmed(r *replicated) {
	undo := r.undo
	r.undo = func(ctx context.Context, c *claim, cause error) {
		if !errors.Is(cause, errUnconfirmed) {
			undo(ctx, c, cause)
		}
	}
}
