package corpus

import (
	"context"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// ifOwner makes a script that runs body if the key has the token, and else returns 0.
func ifOwner(body string) *redis.Script {
	return redis.NewScript(`if redis.call('get', KEYS[1]) ~= ARGV[1] then return 0 end ` + body)
}

var deleteScript = ifOwner(`return redis.call('del', KEYS[1])`)

// setIfFree is the step SET NX PX.
func setIfFree(client redis.Cmdable) step {
	return func(ctx context.Context, c *claim) error {
		return orBusy(client.SetNX(ctx, c.key, c.token, c.ttl).Result())
	}
}

// asOwner is the step that runs a script on the key, with the token and the TTL
// in milliseconds. A result of 0 is ErrNotHeld.
func asOwner(client redis.Scripter, script *redis.Script) step {
	return func(ctx context.Context, c *claim) error {
		return orNotHeld(script.Run(ctx, client, []string{c.key}, c.token, c.ttl.Milliseconds()).Bool())
	}
}

func orBusy(done bool, err error) error {
	if err == nil && !done {
		return lockimpl.ErrBusy
	}
	return err
}

func orNotHeld(done bool, err error) error {
	if err == nil && !done {
		return lockimpl.ErrNotHeld
	}
	return err
}
