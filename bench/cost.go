package bench

import (
	"context"
	"runtime"
	"runtime/metrics"
	"syscall"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/stats"
)

// counters are what locking costs.
type counters struct {
	// commands and writes are those of the load's instances, on the wire.
	commands, writes       int64
	allocs, serverCommands int64
}

func (c counters) apply(op func(own, other int64) int64, other counters) counters {
	return counters{
		op(c.commands, other.commands), op(c.writes, other.writes),
		op(c.allocs, other.allocs), op(c.serverCommands, other.serverCommands),
	}
}

func (c counters) minus(other counters) counters {
	return c.apply(func(own, other int64) int64 { return max(0, own-other) }, other)
}

func (c counters) times(n int64) counters {
	return c.apply(func(own, _ int64) int64 { return own * n }, counters{})
}

// each is the whole number that each of n cycles cost.
func (c counters) each(n int64) counters {
	return c.apply(func(own, _ int64) int64 { return max(0, own) / n }, counters{})
}

// reading is the counters of this process and of the servers at one moment.
type reading struct {
	counters
	at                   time.Time
	clientCPU, serverCPU time.Duration
	serversRead          bool
}

func (r *run) readCounters() reading {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for a bad argument
	allocs := []metrics.Sample{{Name: "/gc/heap/allocs:objects"}, {Name: "/gc/heap/tiny/allocs:objects"}}
	metrics.Read(allocs)
	now := reading{at: time.Now(), clientCPU: time.Duration(usage.Utime.Nano() + usage.Stime.Nano())}
	now.commands, now.writes = r.traffic.Commands.Load(), r.traffic.Writes.Load()
	now.allocs = int64(allocs[0].Value.Uint64() + allocs[1].Value.Uint64())
	ctx, cancel := context.WithTimeout(r.ctx, grace)
	defer cancel()
	servers, err := r.servers.Usage(ctx)
	now.serverCommands, now.serverCPU, now.serversRead = servers.Commands, servers.CPU, err == nil
	return now
}

// countAllocations is exact, where runtime/metrics lags by hundreds. It stops the
// world, so it is not for use during a load.
func countAllocations(work func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int64(after.Mallocs - before.Mallocs)
}

// meter measures what the grants cost. Counts are taken over the whole run,
// from and to a moment with nothing in flight, so that they divide exactly; CPU
// is taken over the window.
type meter struct {
	run                    *run
	first                  reading
	windowStart, windowEnd reading
}

func (r *run) startMeter() *meter { return &meter{run: r, first: r.readCounters()} }

func (m *meter) measureWindow(window context.Context) {
	select {
	case <-time.After(time.Until(m.run.epoch)):
	case <-window.Done():
	}
	m.windowStart = m.run.readCounters()
	<-window.Done()
	m.windowEnd = m.run.readCounters()
}

// cost takes off what was spent to measure availability, and leaves at 0 what
// cannot be known.
func (m *meter) cost() result.Cost {
	r, last, start, end := m.run, m.run.readCounters(), m.windowStart, m.windowEnd
	a := &r.availability
	spent := last.minus(m.first.counters)
	spent = spent.minus(r.profile.cost.times(a.cycles.Load()))
	spent = spent.minus(a.suspicion.checkCost.times(a.suspicion.checks.Load()))
	grants, _ := r.holdCounts()
	perGrant := func(n int64) float64 { return stats.Ratio(float64(n), float64(grants)) }
	cores := func(cpu time.Duration) float64 { return stats.Ratio(cpu.Seconds(), end.at.Sub(start.at).Seconds()) }
	cost := result.Cost{
		CommandsPerGrant: perGrant(spent.commands), RoundTripsPerGrant: perGrant(spent.writes),
		AllocsPerGrant: perGrant(spent.allocs), ClientCPU: cores(end.clientCPU - start.clientCPU),
	}
	// What the servers ran for the witnesses of a fault cannot be told apart.
	fewWitnessCalls := r.witnesses.calls.Load() <= grants/100
	if m.first.serversRead && last.serversRead && fewWitnessCalls {
		cost.ServerCommandsPerGrant = perGrant(spent.serverCommands)
	}
	if start.serversRead && end.serversRead {
		cost.ServerCPU = cores(end.serverCPU - start.serverCPU)
	}
	return cost
}
