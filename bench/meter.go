package bench

import (
	"context"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// reading is the counters of this process and of the servers at one moment.
type reading struct {
	at                       time.Time
	clientCPU                time.Duration
	commands, writes, allocs int64
	servers                  containers.Usage
	serversRead              bool
}

// meter measures what the grants cost. Counts are taken over the whole run,
// from and to a moment with nothing in flight, so that they divide exactly; CPU
// is taken over the window.
type meter struct {
	run                    *run
	first                  reading
	windowStart, windowEnd reading
}

func (r *run) startMeter() *meter {
	m := &meter{run: r}
	m.first = m.read()
	return m
}

func (m *meter) read() reading {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	allocs := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}, {Name: "/gc/heap/tiny/allocs:objects"}}
	metrics.Read(allocs)
	now := reading{
		at: time.Now(), clientCPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano()),
		commands: m.run.traffic.Commands.Load(), writes: m.run.traffic.Writes.Load(),
		allocs: int64(allocs[0].Value.Uint64() + allocs[1].Value.Uint64()),
	}
	ctx, cancel := context.WithTimeout(m.run.ctx, grace)
	defer cancel()
	var err error
	now.servers, err = m.run.servers.Usage(ctx)
	now.serversRead = err == nil
	return now
}

func (m *meter) measureWindow(window context.Context) {
	select {
	case <-time.After(time.Until(m.run.epoch)):
	case <-window.Done():
	}
	m.windowStart = m.read()
	<-window.Done()
	m.windowEnd = m.read()
}

// cost leaves at 0 what the servers would not tell.
func (m *meter) cost(grants int64) result.Cost {
	first, last, start, end := m.first, m.read(), m.windowStart, m.windowEnd
	perGrant := func(n int64) float64 { return result.Ratio(float64(n), float64(grants)) }
	cores := func(cpu time.Duration) float64 { return result.Ratio(cpu.Seconds(), end.at.Sub(start.at).Seconds()) }
	cost := result.Cost{
		CommandsPerGrant: perGrant(last.commands - first.commands), RoundTripsPerGrant: perGrant(last.writes - first.writes),
		AllocsPerGrant: perGrant(last.allocs - first.allocs), ClientCPU: cores(end.clientCPU - start.clientCPU),
	}
	if first.serversRead && last.serversRead {
		cost.ServerCommandsPerGrant = perGrant(last.servers.Commands - first.servers.Commands)
	}
	if start.serversRead && end.serversRead {
		cost.ServerCPU = cores(end.servers.CPU - start.servers.CPU)
	}
	return cost
}
