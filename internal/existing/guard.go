package existing

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// harmless are the commands that the deployment's own clients may send to an
// existing server. Only DEL writes. KEYS is missing since it blocks the server.
var harmless = []string{
	"hello", "auth", "select", "ping", "info", "time", "dbsize", "scan", "exists", "get", "pttl", "del",
	"config get", "command info", "cluster slots", "cluster keyslot",
	"sentinel masters", "sentinel replicas", "sentinel get-master-addr-by-name",
}

// guard refuses all other commands, since a script that was written for servers
// of its own may flush or reconfigure through Deployment.Node.
type guard struct{}

func (guard) DialHook(next redis.DialHook) redis.DialHook { return next }

func (guard) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if err := permit(cmd); err != nil {
			return err
		}
		return next(ctx, cmd)
	}
}

func (guard) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		for _, cmd := range cmds {
			if err := permit(cmd); err != nil {
				return err
			}
		}
		return next(ctx, cmds)
	}
}

func permit(cmd redis.Cmder) error {
	name, args := cmd.Name(), cmd.Args()
	if slices.Contains(harmless, name) || len(args) > 1 && slices.Contains(harmless, strings.ToLower(fmt.Sprint(name, " ", args[1]))) {
		return nil
	}
	return fmt.Errorf("%s is %w on a server that lockbench did not start", strings.ToUpper(name), lockimpl.ErrUnsupported)
}
