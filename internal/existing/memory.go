package existing

import (
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

const (
	// memoryReserve is left to the application, beside what is about to be used.
	memoryReserve = 512 << 10
	// maxHeadroom keeps one large step, such as the clients connecting, from being
	// taken for a trend.
	maxHeadroom = 4 << 20
	// fastestFill, in bytes a second, is more than a load of locks can add to a
	// server.
	fastestFill = 100 << 20
	// quickestPoll is the pace for a server that is nearly full.
	quickestPoll = 10 * time.Millisecond
)

// Memory is the room on one master. Sizes are in bytes.
type Memory struct {
	Addr string
	// Share is the master's part of the keyspace, up to 1.
	Share float64
	// Known is false if the server will not tell. The rest is then empty.
	Known bool
	// Limit is maxmemory. If it is 0 there is none, and Free means nothing.
	Limit, Free int64
	// Backlog is how much any writes can still add to the replication backlog.
	Backlog int64
	Policy  string
}

func memoryOf(state admin.Info) Memory {
	m := Memory{Known: state["maxmemory"] != "", Limit: int64(state.Number("maxmemory")), Policy: state["maxmemory_policy"]}
	m.Free = max(0, m.Limit-int64(state.Number("used_memory")-state.Number("mem_not_counted_for_evict")))
	if state["repl_backlog_active"] == "1" {
		m.Backlog = max(0, int64(state.Number("repl_backlog_size")-state.Number("repl_backlog_histlen")))
	}
	return m
}

// Megabytes formats a size in Redis's mb.
func Megabytes(bytes int64) string { return fmt.Sprintf("%.1f MB", float64(bytes)/(1<<20)) }

// shortage says how a master ran out of memory between two readings, or would
// have by the next. It is nil if it did not.
func shortage(before, now admin.Info) error {
	memory := memoryOf(now)
	// It may grow as much again before the next reading, and again before the load stops.
	growth := int64(now.Number("used_memory") - before.Number("used_memory"))
	needed := memoryReserve + min(2*max(0, growth), maxHeadroom)
	evicted := now.Number("evicted_keys") - before.Number("evicted_keys")
	switch {
	case evicted > 0:
		return fmt.Errorf("evicted %.0f keys during the trial, which may have been the application's (maxmemory-policy %s)", evicted, memory.Policy)
	case refusedForMemory(now) > refusedForMemory(before):
		return fmt.Errorf("refused %d writes with OOM during the trial, which may have been the application's", refusedForMemory(now)-refusedForMemory(before))
	case memory.Limit > 0 && memory.Free < needed:
		return fmt.Errorf("had only %s left of its maxmemory of %s; it had not yet evicted a key or refused a write", Megabytes(memory.Free), Megabytes(memory.Limit))
	}
	return nil
}

func refusedForMemory(state admin.Info) (count int64) {
	_, _ = fmt.Sscanf(state["errorstat_OOM"], "count=%d", &count) // There is no line until there is one.
	return count
}

// untilFull is the least time in which a load could use up a server's memory, but
// within the limits of polling.
func untilFull(state admin.Info) time.Duration {
	memory := memoryOf(state)
	if memory.Limit == 0 {
		return pollEvery
	}
	seconds := float64(memory.Free-memoryReserve) / fastestFill
	return max(quickestPoll, time.Duration(min(seconds, pollEvery.Seconds())*float64(time.Second)))
}
