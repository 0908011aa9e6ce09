package advise

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// simplest is the design on which the effects of TTL and fsync are measured.
var simplest = Design{Lock: lockimpl.Lua, Topology: lockimpl.Single, Fsync: containers.FsyncOff}

// gatherEvidence runs the trials that explain the answer but cannot change it.
func (l *lab) gatherEvidence(advice *Advice) {
	if l.demands.Quick {
		advice.Notes = append(advice.Notes, "Not measured, because of --quick: the designs that are ruled out, overruns, and the fsync modes.")
		return
	}
	// Showing every gap in a trial can take the whole budget. So only the designs
	// nearest in cost to the answer go first, and the rest get the time that is left.
	shown := slices.DeleteFunc(indexes(advice.Options), func(i int) bool { return advice.Options[i].gap.shownBy == "" })
	slices.Reverse(shown)
	nearest := min(len(shown), 2*suite.LightLoadsAtOnce)
	l.showGaps(advice.Options, shown[:nearest])
	advice.Overruns = l.overruns(advice)
	if advice.Choice != nil {
		advice.Blocked = l.blocked(advice)
	}
	advice.Modes = l.modes(advice)
	l.showGaps(advice.Options, shown[nearest:])
	unmeasured := slices.DeleteFunc(shown, func(i int) bool { return advice.Options[i].Trial != nil })
	if n := len(unmeasured); n > 0 {
		advice.Notes = append(advice.Notes, fmt.Sprintf("Not measured within the budget: %s, ruled out by design alone.", wording.Count(n, "option")))
	}
}

func indexes[T any](items []T) (all []int) {
	for i := range items {
		all = append(all, i)
	}
	return all
}

// showGaps runs, for options that the rules have ruled out, the trial that should
// show the harm.
func (l *lab) showGaps(options []Option, which []int) {
	var experiments []experiment
	for _, i := range which {
		o := options[i]
		lease, _ := l.lease(o.Design, l.addedCosts(o.Design)) // ruleOut has seen it succeed
		e := l.drills(o.gap.shownBy, o.Design, lease)[0]
		e.settings = e.settings.with(settings{"name": "open to " + string(o.gap.shownBy), "expect": string(result.Any), "require": ""})
		experiments = append(experiments, e)
	}
	for n, f := range l.runSideBySide(experiments) {
		o := &options[which[n]]
		o.Trial = f.trial
		switch {
		case f.outcome == failed:
			o.Status, o.Reason = Rejected, f.text+". Why: "+o.gap.why
		case f.outcome == passed:
			o.Reason += ". It came through one trial, which does not close that gap"
		case f.trial != nil:
			o.Reason += ". Its trial showed nothing: " + f.text
		}
	}
}

// measureOnly makes an experiment pass whenever it ran to its end.
func measureOnly(e experiment, name string) experiment {
	e.settings = e.settings.with(settings{"name": name, "expect": string(result.Any), "require": ""})
	e.judge = func(t *result.Trial) finding {
		if len(t.Doubts) > 0 {
			return inconclusive(t)
		}
		return finding{outcome: passed}
	}
	return e
}

// usable reports whether a measurement was made, and adds a note if not.
func (advice *Advice) usable(what string, f finding) bool {
	if f.outcome != passed {
		advice.Notes = append(advice.Notes, fmt.Sprintf("Not measured: %s (%s).", what, f.text))
	}
	return f.outcome == passed
}

// checkedTTLs are those that a half, a tenth and a hundredth of the work outlast.
// Where those coincide, each is twice the one before.
func (w work) checkedTTLs() (ttls []time.Duration) {
	var before time.Duration
	for _, q := range []float64{0.5, 0.9, 0.99} {
		ttl := max(time.Millisecond, w.hold.Quantile(q).Round(time.Millisecond))
		if ttl <= before {
			ttl = 2 * before
		}
		ttls = append(ttls, ttl)
		before = ttl
	}
	return ttls
}

// overruns counts, by Redis's own expiry, how often the work outlasts short TTLs.
func (l *lab) overruns(advice *Advice) (overruns []Overrun) {
	const rate, window = 500, 3 * time.Second
	ttls := l.work.checkedTTLs()
	var experiments []experiment
	for _, ttl := range ttls {
		// Work is cut short at the timeout, so that is well past the TTL. Each
		// request has a client and a key to itself, so none waits for another.
		timeout := ttl + 2*time.Second
		experiments = append(experiments, measureOnly(experiment{
			settings: l.common(simplest, Lease{TTL: ttl}).with(settings{
				"hold": l.work.setting(), "keys": "own", "rate": strconv.Itoa(rate), "clients": strconv.Itoa(rate * int(window/time.Second)),
				"warmup": "0s", "duration": window.String(), "timeout": timeout.String(),
			}),
			ownWork: true, lasts: window + min(timeout, l.work.Quantile(0.999)),
		}, "overruns"))
	}
	for i, f := range l.runSideBySide(experiments) {
		if !advice.usable("overruns at a TTL of "+span(ttls[i]), f) {
			continue
		}
		t := f.trial
		o := Overrun{TTL: ttls[i], Measured: Share{t.Attempts.NotHeld, t.Release.Count}}
		// Round trips and late timers use up some of the lease, and Redis expires a
		// key up to a millisecond late.
		o.Low, o.High = l.work.trialShareOver(o.TTL+time.Millisecond), l.work.trialShareOver(o.TTL-fromMS(t.Service.P99+t.Release.P99+t.Lag.P99))
		overruns = append(overruns, o)
	}
	return overruns
}

// blocked crashes a holder at TTLs below the chosen one, which is already known.
func (l *lab) blocked(advice *Advice) (blocked []Blocked) {
	chosen := advice.Choice.Lease.TTL
	var ttls []time.Duration
	var experiments []experiment
	for _, part := range []time.Duration{30, 10, 3} {
		if ttl := roundDown(chosen / part); ttl >= leastTTL {
			ttls = append(ttls, ttl)
			experiments = append(experiments, measureOnly(l.crash(simplest, Lease{TTL: ttl}), "blocked"))
		}
	}
	for i, f := range l.runSideBySide(experiments) {
		if advice.usable("the time blocked at a TTL of "+span(ttls[i]), f) {
			blocked = append(blocked, Blocked{ttls[i], fromMS(f.trial.RecoveryMS)})
		}
	}
	return append(blocked, Blocked{chosen, fromMS(advice.Choice.crashedHolder().Trial.RecoveryMS)})
}

// curve spans the TTLs from the shortest that was checked to past the limit on
// blocking.
func (a *Adviser) curve() (points []CurvePoint) {
	const steps = 120
	from := float64(min(a.work.checkedTTLs()[0], a.demands.MaxBlocked)) / 2
	to := 2 * float64(max(a.work.checkedTTLs()[2], a.demands.MaxBlocked))
	for i := range steps + 1 {
		ttl := time.Duration(from * math.Pow(to/from, float64(i)/steps))
		points = append(points, CurvePoint{ttl, a.work.shareOver(ttl)})
	}
	return points
}
