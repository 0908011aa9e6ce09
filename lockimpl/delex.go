package lockimpl

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// conditionalDelete names a command that deletes a key only if it has a given value.
type conditionalDelete string

const (
	redisDelete  conditionalDelete = "delex"
	valkeyDelete conditionalDelete = "delifeq"
)

// command replies 1 if it deleted the key, and else 0.
func (d conditionalDelete) command(key *string, token []byte) redis.Cmder {
	if d == redisDelete {
		return redis.NewIntCmd(context.Background(), string(d), key, "ifeq", token)
	}
	return redis.NewIntCmd(context.Background(), string(d), key, token)
}

// findConditionalDelete returns the one that every master has.
func findConditionalDelete(ctx context.Context, router *driver.Router) (common conditionalDelete, err error) {
	for _, replicaSet := range router.ReplicaSets() {
		found, err := conditionalDeleteOf(ctx, router.Master(replicaSet).Client)
		if err != nil {
			return "", err
		}
		if common != "" && found != common {
			return "", fmt.Errorf("%w: delex needs one command on all masters, but some have DELEX and some DELIFEQ; use lua", ErrUnsupported)
		}
		common = found
	}
	return common, nil
}

// conditionalDeleteOf goes by the server's table of commands, since a version
// tells nothing of a fork or of a command that was renamed.
func conditionalDeleteOf(ctx context.Context, master *redis.Client) (conditionalDelete, error) {
	for _, name := range []conditionalDelete{redisDelete, valkeyDelete} {
		entries, err := master.Do(ctx, "command", "info", string(name)).Slice()
		switch {
		case redis.IsPermissionError(err), redis.HasErrorPrefix(err, "unknown command"):
			return "", fmt.Errorf("%w: delex finds its command with COMMAND INFO (allow +command|info); the server said: %w", ErrUnsupported, err)
		case err != nil:
			return "", fmt.Errorf("look for DELEX or DELIFEQ: %w", err)
		case len(entries) == 1 && entries[0] != nil:
			return name, nil
		}
	}
	return "", fmt.Errorf("%w: delex needs DELEX (Redis 8.4 or later) or DELIFEQ (Valkey 9.0 or later), and %s has neither; use lua",
		ErrUnsupported, productOf(ctx, master))
}

// productOf is for a message: "redis 7.0.15". It asks with HELLO, which no ACL forbids.
func productOf(ctx context.Context, server *redis.Client) string {
	hello := redis.NewMapStringInterfaceCmd(ctx, "hello")
	if err := server.Process(ctx, hello); err != nil {
		return "this server"
	}
	return fmt.Sprint(hello.Val()["server"], " ", hello.Val()["version"])
}
