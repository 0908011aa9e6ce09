package containers

import (
	"context"
	"sync"
	"time"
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
	err := onEach(upOnly(d.nodes), func(_ int, n *node) error {
		if _, err := d.sample(ctx, n); err != nil && n.up() {
			return err
		}
		return nil
	})
	d.meter.mu.Lock()
	defer d.meter.mu.Unlock()
	return d.meter.total, err
}

// sample reads a node's INFO and adds what it has spent to the meter.
func (d *Deployment) sample(ctx context.Context, n *node) (info, error) {
	state, err := n.info(ctx)
	if err == nil {
		d.meter.add(state)
	}
	return state, err
}

// meter adds up counters that start again with each life of a server.
type meter struct {
	mu    sync.Mutex
	last  map[string]Usage // by run_id
	total Usage
}

func (m *meter) add(state info) {
	seconds := state.number("used_cpu_sys") + state.number("used_cpu_user") +
		state.number("used_cpu_sys_children") + state.number("used_cpu_user_children")
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.last == nil {
		m.last = map[string]Usage{}
	}
	// Concurrent readings may arrive out of order.
	last := m.last[state["run_id"]]
	now := Usage{
		CPU:      max(last.CPU, time.Duration(seconds*float64(time.Second))),
		Commands: max(last.Commands, int64(state.number("total_commands_processed"))),
	}
	m.last[state["run_id"]] = now
	m.total.CPU += now.CPU - last.CPU
	if state.master() {
		m.total.Commands += now.Commands - last.Commands
	}
}
