package containers

import (
	"context"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

// Usage is what the servers have spent so far. Only differences between two
// readings mean anything.
type Usage struct {
	// CPU is the user and system time of all data nodes.
	CPU time.Duration
	// Commands is the masters' own count, which includes those inside scripts.
	Commands int64
}

// Usage never decreases, even over restarts and failovers. A node that a fault
// has down counts as it was last seen.
func (d *Deployment) Usage(ctx context.Context) (Usage, error) {
	if d.roster != nil {
		return d.roster.Usage(ctx)
	}
	err := onEach(upOnly(d.nodes), func(_ int, n *node) error {
		if _, err := d.sample(ctx, n); err != nil && n.up() {
			return err
		}
		return nil
	})
	cpu, commands := d.meter.Total()
	return Usage{CPU: cpu, Commands: commands}, err
}

// sample reads a node's INFO and adds what it has spent to the meter.
func (d *Deployment) sample(ctx context.Context, n *node) (admin.Info, error) {
	state, err := n.info(ctx)
	if err == nil {
		d.meter.Add(state)
	}
	return state, err
}
