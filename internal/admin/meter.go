package admin

import (
	"sync"
	"time"
)

// Meter adds up the CPU time of servers and the commands of masters, from
// counters that start again with each life of a server. The zero value is ready,
// and it is safe for concurrent use.
type Meter struct {
	mu    sync.Mutex
	last  map[string]counters // by run_id
	total counters
}

type counters struct {
	cpu      time.Duration
	commands int64
}

// Add counts what a server has spent since its last reading.
func (m *Meter) Add(state Info) {
	m.mu.Lock()
	defer m.mu.Unlock()
	spent := m.advance(state)
	m.total.cpu += spent.cpu
	if state.IsMaster() {
		m.total.commands += spent.commands
	}
}

// Skip leaves out what a server has spent since its last reading.
func (m *Meter) Skip(state Info) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.advance(state)
}

// advance stores a reading, and returns how far it is ahead of the last.
func (m *Meter) advance(state Info) counters {
	seconds := state.Number("used_cpu_sys") + state.Number("used_cpu_user") +
		state.Number("used_cpu_sys_children") + state.Number("used_cpu_user_children")
	if m.last == nil {
		m.last = map[string]counters{}
	}
	// Concurrent readings may arrive out of order.
	last := m.last[state["run_id"]]
	now := counters{
		cpu:      max(last.cpu, time.Duration(seconds*float64(time.Second))),
		commands: max(last.commands, int64(state.Number("total_commands_processed"))),
	}
	m.last[state["run_id"]] = now
	return counters{now.cpu - last.cpu, now.commands - last.commands}
}

// Discount takes one of lockbench's own commands out of the masters' count.
func (m *Meter) Discount() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total.commands--
}

// Total is what has been counted so far.
func (m *Meter) Total() (cpu time.Duration, commands int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.total.cpu, m.total.commands
}
