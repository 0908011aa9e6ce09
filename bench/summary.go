package bench

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/caveat"
)

func (r *run) summarise(out *result.Trial, meter *meter, outages []outage) error {
	out.Exposure.Grants, _ = r.holdCounts()
	elapsed := min(max(0, r.now()), r.recorder.window)
	if r.ctx.Err() != nil && r.Script == nil {
		elapsed = min(max(0, meter.windowEnd.at.Sub(r.epoch)), elapsed)
	}
	lastError, err := r.recorder.report(out, elapsed)

	report := r.checker.Report()
	out.Violations, out.Causes, out.Evidence = report.Violations, report.Causes, report.Evidence
	out.FenceRegressions = report.FenceRegressions
	r.witnesses.report(out)
	err = errors.Join(err, r.audit(out))
	r.faults.report(out, outages, r.now())
	r.reportOutages(out, outages)
	r.reportRemarks(out)
	if r.Script == nil {
		out.Warnings = append(out.Warnings, caveat.Of(out, runtime.GOMAXPROCS(0))...)
		if lastError != "" {
			out.Warnings = append(out.Warnings, fmt.Sprintf("some calls failed, one of them with: %s", lastError))
		}
	}
	return err
}

// maxOutages bounds those that a result lists.
const maxOutages = 1000

func (r *run) reportOutages(out *result.Trial, outages []outage) {
	out.AvailabilityMeasured = len(r.availability.monitors) > 0
	for _, o := range outages {
		out.Outages = append(out.Outages, result.Outage{FromMS: result.MS(o.from), ToMS: result.MS(o.to)})
		out.UnavailableMS += result.MS(o.to - o.from)
		out.RecoveryMS = max(out.RecoveryMS, result.MS(o.to-o.from))
		out.Unrecovered = out.Unrecovered || o.open
	}
	slices.SortFunc(out.Outages, func(a, b result.Outage) int { return cmp.Compare(b.ToMS-b.FromMS, a.ToMS-a.FromMS) })
	out.Outages = out.Outages[:min(len(out.Outages), maxOutages)]
	slices.SortFunc(out.Outages, func(a, b result.Outage) int { return cmp.Compare(a.FromMS, b.FromMS) })
}

// granted reports whether any of the load's clients has had the lock.
func (r *run) granted() bool {
	opened, _ := r.holdCounts()
	return opened > 0
}

// holdCounts is how many holds have been opened and closed so far.
func (r *run) holdCounts() (opened, closed int64) {
	for _, c := range r.clients {
		closed += c.closed.Load()
		opened += c.opened.Load()
	}
	return opened, closed
}
