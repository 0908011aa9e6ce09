package advise

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// lossTimes fall at different points of everysec's second.
var lossTimes = []time.Duration{2300 * time.Millisecond, 4630 * time.Millisecond, 6960 * time.Millisecond}

// modes measures the loss window of each fsync mode that the user can choose among,
// side by side, and then its speeds.
func (l *lab) modes(advice *Advice) []Mode {
	lease, err := l.lease(simplest, l.addedCosts(simplest))
	fsyncs := l.limits.fsyncs
	if err != nil || len(fsyncs) == 1 {
		return nil
	}
	var faults []string
	for _, at := range lossTimes {
		faults = append(faults, fmt.Sprintf("%s at=%v", containers.PowerLoss, at))
	}
	ownKeys := func(d Design, name string, window time.Duration, more settings) experiment {
		s := l.common(d, Lease{TTL: 10 * time.Second}).with(settings{"keys": "own", "duration": window.String()})
		return measureOnly(experiment{settings: s.with(more), lasts: leastWarmup + window}, name)
	}
	var losses []experiment
	for _, fsync := range fsyncs {
		d := simplest
		d.Fsync = fsync
		losses = append(losses, ownKeys(d, "loss window", slices.Max(lossTimes)+time.Second,
			settings{"rate": "200", "timeout": "1s", "fault": strings.Join(faults, "; ")}))
	}
	var modes []Mode
	for i, f := range l.runSideBySide(losses) {
		if advice.usable("fsync "+string(fsyncs[i]), f) {
			modes = append(modes, lossesOf(fsyncs[i], f.trial))
		}
	}
	// The modes that sync go first, since their cost matters most if the budget ends.
	for i := range slices.Backward(modes) {
		mode, d := &modes[i], simplest
		d.Fsync = mode.Fsync
		if f := l.run(ownKeys(d, "peak", 2*time.Second, nil)); advice.usable("the throughput of fsync "+string(d.Fsync), f) {
			mode.Peak = f.trial
		}
		if f := l.run(measureOnly(l.screening(d, lease), "load by fsync")); advice.usable("the p99 of fsync "+string(d.Fsync), f) {
			mode.Load = f.trial
		}
	}
	return modes
}

// lossesOf reads what the power losses of a trial took.
func lossesOf(fsync containers.Fsync, t *result.Trial) Mode {
	mode := Mode{Fsync: fsync, Strikes: len(t.Faults)}
	upSince := -result.MS(leastWarmup)
	for _, fault := range t.Faults {
		// Under always, what is cut from the file had not been acknowledged.
		if fault.Lost != "" {
			window := fault.LossWindowMS
			if fsync == containers.FsyncOff {
				window = fault.AtMS - upSince
			}
			mode.Losses++
			mode.LossWindow = max(mode.LossWindow, fromMS(window))
		}
		upSince = fault.HealedMS
	}
	return mode
}
