package containers

import (
	"context"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
)

// ScriptFlush empties a node's cache of Lua scripts, as a restart or a failover
// does, so that EVALSHA fails with NOSCRIPT.
const ScriptFlush FaultKind = "script-flush"

// flushScripts has nothing to undo: it is for the lock to load its scripts again.
func (a *ActiveFault) flushScripts(ctx context.Context, n *node, _ Fault) error {
	n = a.d.masterOf(ctx, n)
	if !n.up() {
		a.missed("%s was already down", n.name)
		return nil
	}
	// One transaction, so that the count is of exactly the scripts that are flushed.
	pipe := n.admin.TxPipeline()
	memory := pipe.Info(ctx, "memory")
	ofOtherFaults := pipe.ScriptExists(ctx, redis.NewScript(jumpScript).Hash(), redis.NewScript(fillScript).Hash())
	pipe.ScriptFlush(ctx)
	sent := time.Now()
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	scripts := int64(admin.ParseInfo(memory.Val()).Number("number_of_cached_scripts"))
	for _, cached := range ofOtherFaults.Val() {
		if cached {
			scripts--
		}
	}
	if scripts == 0 {
		a.missed("%s had no script of the lock in its cache", n.name)
		return nil
	}
	a.update(func(e *Effect) {
		e.Struck, e.Took = sent, true
		e.Evidence = fmt.Sprintf("%s forgot %s", n.name, counted(scripts, "cached script"))
	})
	return nil
}
