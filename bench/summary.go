package bench

import (
	"cmp"
	"fmt"
	"runtime"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

func describeServers(out *result.Trial, facts containers.Facts) {
	out.Deployment = result.Deployment{
		Runtime: facts.Runtime, Image: facts.Image, Server: facts.Server, Network: facts.Network, Storage: facts.Storage,
		FsyncMS: result.MS(facts.FsyncTime), ReadyMS: result.MS(facts.Ready),
		Masters: facts.Masters, Replicas: facts.Replicas, Settings: facts.Settings,
	}
	fsync := cmp.Or(facts.Settings["appendfsync"], "unknown")
	if facts.Settings["appendonly"] == "no" {
		fsync = string(containers.FsyncOff)
	}
	out.Params.Fsync = cmp.Or(out.Params.Fsync, fsync)
	out.Warnings = append(out.Warnings, facts.Warnings...)
}

func (r *run) summarise(out *result.Trial, meter *meter, outages []span) error {
	out.Exposure.Grants, _ = r.holdCounts()
	out.Cost = meter.cost(out.Exposure.Grants)
	elapsed := min(max(0, r.now()), r.recorder.window)
	if r.ctx.Err() != nil && r.Script == nil {
		elapsed = min(max(0, meter.windowEnd.at.Sub(r.epoch)), elapsed)
	}
	lastError, err := r.recorder.report(out, elapsed)

	report := r.checker.Report()
	out.Violations, out.Causes, out.Evidence = report.Violations, report.Causes, report.Evidence
	out.FenceRegressions, out.Oversold = report.FenceRegressions, r.stock.Oversold()
	r.faults.report(out, outages, r.now())
	if r.Script == nil {
		out.Warnings = append(out.Warnings, out.Caveats(runtime.GOMAXPROCS(0))...)
		if lastError != "" {
			out.Warnings = append(out.Warnings, fmt.Sprintf("some calls failed, one of them with: %s", lastError))
		}
	}
	return err
}

// holdCounts is how many holds have been opened and closed so far.
func (r *run) holdCounts() (opened, closed int64) {
	for _, c := range r.clients {
		closed += c.closed.Load()
		opened += c.opened.Load()
	}
	return opened, closed
}
