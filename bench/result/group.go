package result

import (
	"cmp"
	"fmt"
	"slices"
)

// Group is the repetitions of one combination of settings.
type Group struct {
	Params Params
	Label  Label  // sets it apart within its section, scenario or search
	Title  string // sets it apart within the run
	Trials []*Trial

	Safety
	Attempts Attempts
	// UnavailableMS and RecoveryMS are the worst of any repetition.
	UnavailableMS, RecoveryMS float64

	// The speed figures cover the Rate.N repetitions that ran to their end.
	// Latencies are those of all their samples together.
	Rate                                 Spread
	Acquire, Hold, Release, Service, Lag Latency
	Fairness                             float64 // the median
	Cost                                 Cost    // the medians
}

// Timed reports whether the trial's speed means anything: it was under load,
// and ran to its end.
func (t *Trial) Timed() bool { return !t.Params.Scripted() && t.Error == "" && t.Seconds > 0 }

func newGroup(trials []*Trial) (*Group, error) {
	g := &Group{Params: trials[0].Params, Trials: trials, Safety: SafetyOf(trials...)}
	for _, t := range trials {
		g.Attempts.Add(t.Attempts)
		g.UnavailableMS = max(g.UnavailableMS, t.UnavailableMS)
		g.RecoveryMS = max(g.RecoveryMS, t.RecoveryMS)
	}
	g.Rate = g.spread(func(t *Trial) float64 { return t.GrantsPerSecond })
	g.Fairness = g.spread(func(t *Trial) float64 { return t.Fairness }).Median
	g.Cost = Cost{
		CommandsPerGrant:       g.spread(func(t *Trial) float64 { return t.Cost.CommandsPerGrant }).Median,
		RoundTripsPerGrant:     g.spread(func(t *Trial) float64 { return t.Cost.RoundTripsPerGrant }).Median,
		ServerCommandsPerGrant: g.spread(func(t *Trial) float64 { return t.Cost.ServerCommandsPerGrant }).Median,
		AllocsPerGrant:         g.spread(func(t *Trial) float64 { return t.Cost.AllocsPerGrant }).Median,
		ClientCPU:              g.spread(func(t *Trial) float64 { return t.Cost.ClientCPU }).Median,
		ServerCPU:              g.spread(func(t *Trial) float64 { return t.Cost.ServerCPU }).Median,
	}
	for pooled, of := range map[*Latency]func(*Trial) Latency{
		&g.Acquire: func(t *Trial) Latency { return t.Acquire },
		&g.Hold:    func(t *Trial) Latency { return t.Hold },
		&g.Release: func(t *Trial) Latency { return t.Release },
		&g.Service: func(t *Trial) Latency { return t.Service },
		&g.Lag:     func(t *Trial) Latency { return t.Lag },
	} {
		var err error
		if *pooled, err = pool(each(filter(trials, (*Trial).Timed), of)); err != nil {
			return nil, fmt.Errorf("%s: %w", g.Params.Brief(), err)
		}
	}
	return g, nil
}

func (g *Group) spread(figure func(*Trial) float64) Spread {
	return spread(each(filter(g.Trials, (*Trial).Timed), figure))
}

// Faulted reports whether any fault was asked for, struck or noticed.
func (g *Group) Faulted() bool {
	return g.Params.Fault != "" || slices.ContainsFunc(g.Trials, func(t *Trial) bool { return len(t.Faults) > 0 })
}

// Disturbed reports whether the group had a fault or an outage.
func (g *Group) Disturbed() bool { return g.Faulted() || g.UnavailableMS > 0 }

// Shown is the one repetition to draw over time: one that failed, or else the
// one with the most violations, or else the longest outages, or else one with a
// noticed fault, or else the median rate (the slower of two). It is nil if none has intervals.
func (g *Group) Shown() *Trial {
	trials := filter(g.Trials, func(t *Trial) bool { return len(t.Intervals) > 0 })
	if len(trials) == 0 {
		return nil
	}
	if i := slices.IndexFunc(trials, func(t *Trial) bool { return t.Error != "" }); i >= 0 {
		return trials[i]
	}
	if g.Violations > 0 {
		return slices.MaxFunc(trials, func(a, b *Trial) int { return cmp.Compare(a.Violations, b.Violations) })
	}
	if g.UnavailableMS > 0 {
		return slices.MaxFunc(trials, func(a, b *Trial) int { return cmp.Compare(a.UnavailableMS, b.UnavailableMS) })
	}
	if i := slices.IndexFunc(trials, func(t *Trial) bool { return len(t.Faults) > len(t.struck()) }); i >= 0 {
		return trials[i]
	}
	slices.SortStableFunc(trials, func(a, b *Trial) int { return cmp.Compare(a.GrantsPerSecond, b.GrantsPerSecond) })
	return trials[(len(trials)-1)/2]
}

// Moment is a trial's speed in one stretch of time. P99MS is 0 if no request
// ended in it.
type Moment struct{ StartMS, EndMS, GrantsPerSecond, P99MS float64 }

// Course is the trial over time, in at most limit moments. Where intervals
// must share a moment it takes their worst figures, so no stall is smoothed away.
func (t *Trial) Course(limit int) []Moment {
	var course []Moment
	for run := range slices.Chunk(t.Intervals, max(1, (len(t.Intervals)+limit-1)/limit)) {
		m := Moment{StartMS: run[0].StartMS, EndMS: run[len(run)-1].EndMS, GrantsPerSecond: run[0].GrantsPerSecond}
		for _, interval := range run {
			m.GrantsPerSecond = min(m.GrantsPerSecond, interval.GrantsPerSecond)
			m.P99MS = max(m.P99MS, interval.Acquire.P99)
		}
		course = append(course, m)
	}
	return course
}
