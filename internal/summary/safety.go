package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Safety is what some trials showed about exclusion. Trials that ended in an
// error count too.
type Safety struct {
	// Trial is their result.Sum. Its Verdict is Violated if any trial was, and Held
	// only if all of them held and ran to their end.
	result.Trial
	Outcome result.Outcome // the worst
	Failed  int            // trials that ended in an error
	// Troubled means that something went wrong for the clients. See Trouble.
	Troubled bool
	// Timings are those that scripts played.
	Timings []result.Timing

	// unproven counts the loads, and the scripts that have no checks or did not meet them all.
	unproven int
	// plays counts those of schedules, and broke is the first Broke of the trials.
	plays int64
	broke string
}

// SafetyOf adds up trials.
func SafetyOf(trials ...*result.Trial) Safety {
	s := Safety{Trial: result.Sum(trials...), Troubled: Trouble(trials...) != ""}
	s.Verdict = result.Held
	for _, t := range trials {
		if t.Verdict == result.Violated {
			s.Verdict = result.Violated
		} else if s.Verdict == result.Held && (t.Verdict != result.Held || t.Error != "") {
			s.Verdict = result.Inconclusive
		}
		if t.Error != "" {
			s.Failed++
		}
		if t.Schedules != nil {
			s.plays += t.Schedules.Played
			s.broke = cmp.Or(s.broke, Broke(t))
		} else if !t.Params.Scripted() || len(t.Checks) == 0 || slices.ContainsFunc(t.Checks, func(c result.Check) bool { return !c.Met }) {
			s.unproven++
		}
		s.Outcome = max(s.Outcome, t.Outcome())
		s.Timings = append(s.Timings, t.Timings()...)
	}
	return s
}

// Uncontended reports whether the lock held only because no two clients ever
// wanted the same key. A script whose checks were met has tested it in its own way.
func (s Safety) Uncontended() bool {
	return s.Verdict == result.Held && s.Exposure.Contended == 0 && s.Exposure.Challenges == 0 && s.unproven > 0
}

// Qualifier is what must be said beside the verdict, if anything: that it held
// uncontended, or that an error left it inconclusive.
func (s Safety) Qualifier() string {
	return wording.When(s.Uncontended(), "uncontended") + wording.When(s.Verdict == result.Inconclusive && s.Failed > 0, "failed")
}

// Word is the verdict with its qualifier: "held, uncontended".
func (s Safety) Word() string { return wording.Join(", ", string(s.Verdict), s.Qualifier()) }

// Observed is what stands behind the verdict: the violations with their causes and
// harm, or else the exposure.
func (s Safety) Observed() string {
	harm := wording.Join("; ",
		wording.When(s.Oversold > 0, wording.Count(s.Oversold, "unit")+" oversold"),
		wording.When(s.Oversold == 0 && s.Violations > 0 && s.plays == 0 && s.Failed == 0, "nothing oversold"),
		wording.When(s.Broken != "", "the invariant was broken: "+wording.Printable(s.Broken)),
		wording.When(s.Deadlocks > 0, wording.Count(s.Deadlocks, "deadlock")),
		wording.When(s.FencedOff > 0, wording.Count(s.FencedOff, "stale sale")+" fenced off"),
		wording.When(s.FenceRegressions > 0, wording.Count(s.FenceRegressions, "fencing token")+" out of order"))
	switch {
	case s.Violations > 0:
	case s.plays > 0 && s.Exposure.Grants == 0:
		return cmp.Or(s.broke, "broke no property") + ", in " + wording.Count(s.plays, "play")
	case s.Harmed() || s.Deadlocks > 0:
		return harm + wording.When(s.causes() != "", " ("+s.causes()+")") + ", with no overlap in " + wording.Count(s.Exposure.Grants, "grant")
	default:
		return wording.Join("; ", "no violation in "+describeExposure(s.Exposure), harm)
	}
	tried := wording.Count(s.Exposure.Grants, "grant") + andChallenges(s.Exposure)
	return wording.Join("; ", fmt.Sprintf("%s in %s (%s)", wording.Count(s.Violations, "violation"), tried, s.causes()), harm)
}

// causes gives a lone cause by name, and several with their counts.
func (s Safety) causes() string {
	found := lists.Filter(result.Causes, func(c result.Cause) bool { return s.Causes[c] > 0 })
	if len(found) == 1 {
		return string(found[0])
	}
	return wording.Join(", ", lists.Map(found, func(c result.Cause) string { return humanize.Comma(s.Causes[c]) + " " + string(c) })...)
}

// describeExposure gives the load's three counts, even those that are 0, and any challenges.
func describeExposure(e result.Exposure) string {
	return fmt.Sprintf("%s (%s contended, %s struck by a fault)", wording.Count(e.Grants, "grant"), humanize.Comma(e.Contended), wording.Count(e.Struck, "hold")) +
		andChallenges(e)
}

func andChallenges(e result.Exposure) string {
	return wording.When(e.Challenges > 0, " and "+wording.Count(e.Challenges, "challenge")+" by witnesses")
}
