package advise

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// The words that say how a reason is known.
const (
	byArithmetic = "by arithmetic: "
	byDesign     = "by design, "
)

// search goes through the designs from the cheapest up, until one is chosen.
func (l *lab) search(advice *Advice) {
	advice.Options = l.meetOutsideLocks()
	for _, d := range l.limits.designs(l.demands.Survive) {
		if advice.Choice != nil {
			advice.Dearer++
			continue
		}
		option, out := l.ruleOut(d, advice.Options)
		if !out {
			option, advice.Choice = l.try(d)
		}
		advice.Options = append(advice.Options, option)
	}
}

// timePerGrant is the least time for which each grant keeps its key, on average.
func (a *Adviser) timePerGrant(d Design) time.Duration {
	turn := a.work.mean + a.given.Servers.RTT
	if d.Fsync == containers.FsyncAlways {
		turn += a.given.Servers.DiskLatency
	}
	return turn
}

// addedCosts are the costs that are known before any trial.
func (a *Adviser) addedCosts(d Design) costs { return costs{round: a.timePerGrant(d) - a.work.mean} }

// ruleOut reports whether a design can be set aside without a trial.
func (a *Adviser) ruleOut(d Design, cheaper []Option) (Option, bool) {
	out := func(why demand, format string, args ...any) (Option, bool) {
		return Option{Design: d, Status: RuledOut, Reason: fmt.Sprintf(format, args...), demand: why}, true
	}
	if turn := a.timePerGrant(d); a.busyShare(d) >= 1 {
		return out(demandRate, byArithmetic+"at %s for each holder, one key serves at most %s requests a second, and the busiest gets %s",
			about(turn), About(1/turn.Seconds()), About(a.hottestKeyRate))
	}
	if _, err := a.lease(d, a.addedCosts(d)); err != nil {
		return out(demandBlocked, byArithmetic+"%v", err)
	}
	if a.load.Waiting == workloads.Queue && !d.takes(lockimpl.Config{Queue: true}) {
		return out(demandWaiting, "only lua can wait in a queue")
	}
	// A power loss does all that a kill does, and is easier to show.
	for _, fault := range []containers.FaultKind{containers.Failover, containers.PowerLoss, containers.Kill, containers.ClockJump, containers.Stall} {
		g, open := d.gap(fault)
		if open && slices.Contains(a.demands.Survive, fault) {
			option, _ := out(demandSurvive, byDesign+"it does not survive %s: %s", fault, g.why)
			option.gap = g
			return option, true
		}
	}
	for _, other := range cheaper {
		if other.demand == demandTopology && d.isPlacedLike(other.Design) {
			return out(demandTopology, "%s", other.Reason)
		}
		if other.demand == demandExclusion && other.Status == Rejected && d.lock.outside && d.lock == other.Design.lock {
			return out(demandExclusion, "by inference: the same lock let two holders in with no fault of a server, as %v", other.Design)
		}
		tooSlow := other.demand == demandSLO && other.Status == Rejected
		if tooSlow && d.isNoFasterThan(other.Design) {
			return out(demandSLO, "by inference: each grant takes all the work of %v, which was too slow", other.Design)
		}
	}
	return Option{}, false
}

// faultTrials are a crashed holder, and then the drills of each fault that the
// design must survive. A drill that serves several faults is run once.
func (a *Adviser) faultTrials(d Design, l Lease) []experiment {
	all := []experiment{a.crash(d, l)}
	if d.reliesOnOwnRenewal(l) {
		all = append(all, a.renewal(d, l))
	}
	for _, fault := range d.mustSurvive(a.demands.Survive) {
		for _, e := range a.drills(fault, d, l) {
			if !slices.ContainsFunc(all, e.same) {
				all = append(all, e)
			}
		}
	}
	return all
}

// try measures a design: first its speed, from which its TTL and timeouts are chosen;
// then each fault; then contention; and then its speed again, with those times and a fresh seed.
func (l *lab) try(d Design) (Option, *Choice) {
	reject := func(why demand, f finding) (Option, *Choice) {
		status := Undecided
		if f.outcome == failed {
			status = Rejected
		}
		return Option{Design: d, Status: status, Reason: f.text, Trial: f.trial, demand: why}, nil
	}
	// With sound servers, a second holder is the lock's own doing, whatever the trial was for.
	rejectOnSoundServers := func(why demand, f finding) (Option, *Choice) {
		if f.outcome == failed && f.trial.Verdict == result.Violated {
			why = demandExclusion
		}
		return reject(why, f)
	}
	lease, _ := l.lease(d, l.addedCosts(d)) // ruleOut has seen it succeed
	noTime, fits := l.fits(l.screening(d, lease), l.crash(d, lease), l.contention(d, lease), l.confirmation(d, lease))
	if !fits {
		return reject(demandSLO, noTime)
	}
	screened := l.run(l.screening(d, lease))
	switch {
	case screened.unsupported:
		return Option{Design: d, Status: RuledOut, Reason: screened.text, demand: demandTopology}, nil
	case screened.outcome != passed:
		return rejectOnSoundServers(demandSLO, screened)
	}
	lease, err := l.lease(d, costsOf(screened.trial))
	if err != nil {
		screened.outcome, screened.text = failed, fmt.Sprintf("round trips and pauses took up to %s, so %v", about(lease.costs.total()), err)
		return reject(demandBlocked, screened)
	}

	experiments := l.faultTrials(d, lease)
	findings := l.runSideBySide(experiments)
	for _, worst := range []outcome{failed, unclear} {
		switch i := slices.IndexFunc(findings, func(f finding) bool { return f.outcome == worst }); {
		case i == 0: // the crashed holder
			return rejectOnSoundServers(demandBlocked, findings[i])
		case i == 1 && d.reliesOnOwnRenewal(lease):
			return rejectOnSoundServers(demandSurvive, findings[i])
		case i > 0:
			return reject(demandSurvive, findings[i])
		}
	}

	contention, confirmation := l.contention(d, lease), l.confirmation(d, lease)
	contended := l.run(contention)
	if contended.outcome != passed {
		return reject(demandExclusion, contended)
	}
	confirmed := l.run(confirmation)
	if confirmed.outcome != passed {
		confirmed.text = "it passed once, but was not confirmed: " + confirmed.text
		return rejectOnSoundServers(demandSLO, confirmed)
	}
	choice := &Choice{Design: d, Lease: lease, experiments: append([]experiment{confirmation, contention}, experiments...)}
	for _, f := range append([]finding{confirmed, contended}, findings...) {
		choice.Proofs = append(choice.Proofs, Proof{f.text, f.trial})
	}
	return Option{Design: d, Status: Recommended, Reason: "it met every demand, and was confirmed with a fresh seed and under contention", Trial: confirmed.trial}, choice
}
