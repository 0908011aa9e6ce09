package doctor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/lockbench/lockbench/internal/existing"
)

const askProvider = "Allow +info and +config|get, or look up %s at your provider."

// eviction prefers INFO, which managed services allow where they forbid CONFIG.
func eviction(ctx context.Context, server *existing.Server) Finding {
	limit, policy := server.Info["maxmemory"], server.Info["maxmemory_policy"]
	if limit == "" || policy == "" {
		settings := server.Settings(ctx, "maxmemory", "maxmemory-policy")
		limit, policy = cmp.Or(limit, settings["maxmemory"]), cmp.Or(policy, settings["maxmemory-policy"])
	}
	const fix = "Set maxmemory-policy noeviction, or give locks a server of their own."
	switch {
	case policy == "noeviction":
		return Finding{Status: OK, Observed: "maxmemory-policy is noeviction."}
	case policy == "" || limit == "":
		return Finding{Status: Unknown, Observed: "The eviction settings cannot be read.", Fix: fmt.Sprintf(askProvider, "maxmemory-policy")}
	case limit == "0":
		return Finding{Status: Note, Fix: fix, Observed: fmt.Sprintf("maxmemory-policy is %s, which will evict locks if maxmemory is ever set.", policy)}
	}
	return Finding{Status: Danger, Fix: fix, Observed: fmt.Sprintf("maxmemory-policy is %s: at maxmemory (%s bytes) held locks are evicted.", policy, limit)}
}

func persistence(ctx context.Context, server *existing.Server) Finding {
	settings := server.Settings(ctx, "appendonly", "appendfsync", "no-appendfsync-on-rewrite")
	aof := cmp.Or(settings["appendonly"], map[string]string{"0": "no", "1": "yes"}[server.Info["aof_enabled"]])
	fsync, skips := settings["appendfsync"], settings["no-appendfsync-on-rewrite"]
	danger := func(seen, set string) Finding {
		return Finding{Status: Danger, Observed: seen, Fix: "Set " + set + ", or keep a crashed server down for longer than the longest TTL."}
	}
	switch {
	case aof == "no":
		return danger("There is no AOF: a restart forgets held locks.", "appendonly yes and appendfsync always")
	case aof == "":
		return Finding{Status: Unknown, Observed: "The AOF settings cannot be read.", Fix: fmt.Sprintf(askProvider, "appendonly and appendfsync")}
	case fsync != "" && fsync != "always":
		return danger("appendfsync is "+fsync+": a power loss forgets the newest locks.", "appendfsync always")
	case skips == "yes":
		return danger("no-appendfsync-on-rewrite is yes: a power loss during a rewrite or a snapshot forgets the newest locks.", "no-appendfsync-on-rewrite no")
	case fsync == "" || skips == "":
		return Finding{Status: Unknown, Observed: "There is an AOF, but when it is synced cannot be read.", Fix: "Allow +config|get, or look up appendfsync at your provider."}
	}
	return Finding{Status: OK, Observed: "appendfsync is always, during rewrites too."}
}

func waitAOF(ctx context.Context, server *existing.Server) Finding {
	reply, err := server.Client.Do(ctx, "COMMAND", "INFO", "WAITAOF").Slice()
	switch {
	case err != nil:
		return Finding{Status: Unknown, Observed: "The list of commands cannot be read.", Fix: "Allow +command|info."}
	case len(reply) == 0 || reply[0] == nil:
		return Finding{Status: Note, Observed: "Not supported, so ack waitaof cannot run here."}
	}
	return Finding{Status: OK, Observed: "Supported. Some servers answer it before they have synced, so probe yours before you rely on ack waitaof."}
}
