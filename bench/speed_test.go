package bench_test

import (
	"testing"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// BenchmarkRun is for profiling the harness. Each iteration is a whole trial, so
// give it -benchtime 1x. "make speed" has the comparisons.
func BenchmarkRun(b *testing.B) {
	for _, test := range []struct {
		name     string
		lock     lockimpl.Config
		topology lockimpl.Topology
		load     workloads.Load
	}{
		{"none-1000-keys", none, lockimpl.Single, workloads.Load{}},
		{"none-1-key", none, lockimpl.Single, workloads.Load{Keys: hotKey}},
		{"lua-1-client", lua, lockimpl.Single, workloads.Load{Keys: own, Clients: 1}},
		{"lua-64-clients", lua, lockimpl.Single, workloads.Load{Keys: own}},
		{"lua-512-clients", lua, lockimpl.Single, workloads.Load{Keys: own, Clients: 512}},
		{"redlock-64-clients", lockimpl.Config{Algorithm: lockimpl.RedLock}, lockimpl.Independent, workloads.Load{Keys: own}},
	} {
		b.Run(test.name, func(b *testing.B) {
			test.load.Warmup, test.load.Duration = 100*time.Millisecond, time.Second
			trial := bench.Trial{On: containerstest.Start(b, containers.Config{Topology: test.topology}), Open: test.lock.Open, Load: test.load}
			for b.Loop() {
				got, err := bench.Run(b.Context(), trial)
				if err != nil {
					b.Fatal(err)
				}
				b.ReportMetric(got.GrantsPerSecond, "grants/s")
				b.ReportMetric(got.Cost.AllocsPerGrant, "allocs/grant")
				b.ReportMetric(got.Cost.CommandsPerGrant/max(got.Cost.RoundTripsPerGrant, 1e-9), "commands/batch")
				b.ReportMetric(got.Cost.ClientCPU, "client-cores")
				b.ReportMetric(got.Cost.ServerCPU, "server-cores")
			}
		})
	}
}
