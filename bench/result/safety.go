package result

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// Safety adds up what some trials showed about exclusion. Trials that ended in
// an error count too.
type Safety struct {
	// Verdict is Violated if any trial was, and Held only if all of them held
	// and ran to their end.
	Verdict Verdict
	Outcome Outcome // the worst
	Failed  int     // trials that ended in an error

	Violations int64
	Causes     map[Cause]int64
	Exposure   Exposure
	// Timings are those that probes played.
	Timings []Timing

	Oversold, FencedOff, FenceRegressions, LeasesLost, LeakedKeys int64

	// unproven counts the trials that have no script's met checks behind them.
	unproven int
}

// SafetyOf adds up one or more trials.
func SafetyOf(trials ...*Trial) Safety {
	s := Safety{Verdict: Held, Causes: map[Cause]int64{}}
	for _, t := range trials {
		if t.Verdict == Violated {
			s.Verdict = Violated
		} else if s.Verdict == Held && (t.Verdict != Held || t.Error != "") {
			s.Verdict = Inconclusive
		}
		if t.Error != "" {
			s.Failed++
		}
		if !t.Params.Scripted() || len(t.Checks) == 0 || slices.ContainsFunc(t.Checks, func(c Check) bool { return !c.Met }) {
			s.unproven++
		}
		s.Outcome = max(s.Outcome, t.Outcome())
		s.Timings = append(s.Timings, t.Timings()...)
		s.Violations += t.Violations
		for cause, n := range t.Causes {
			s.Causes[cause] += n
		}
		s.Exposure.add(t.Exposure)
		s.Oversold += t.Oversold
		s.FencedOff += t.FencedOff
		s.FenceRegressions += t.FenceRegressions
		s.LeasesLost += t.LeasesLost
		s.LeakedKeys += t.LeakedKeys
	}
	return s
}

// Uncontended reports whether the lock held only because no two clients ever
// wanted the same key. A script whose checks were met has tested it in its own way.
func (s Safety) Uncontended() bool {
	return s.Verdict == Held && s.Exposure.Contended == 0 && s.Exposure.Challenges == 0 && s.unproven > 0
}

// Qualifier is what must be said beside the verdict, if anything: that it held
// uncontended, or that an error left it inconclusive.
func (s Safety) Qualifier() string {
	return when(s.Uncontended(), "uncontended") + when(s.Verdict == Inconclusive && s.Failed > 0, "failed")
}

// Word is the verdict with its qualifier: "held, uncontended".
func (s Safety) Word() string { return join(", ", string(s.Verdict), s.Qualifier()) }

// Seen is what stands behind the verdict: the violations with their causes and
// harm, or else the exposure.
func (s Safety) Seen() string {
	harm := join("; ",
		when(s.Oversold > 0, Count(s.Oversold, "unit")+" oversold"),
		when(s.Oversold == 0 && s.Violations > 0, "nothing oversold"),
		when(s.FencedOff > 0, Count(s.FencedOff, "stale sale")+" fenced off"),
		when(s.FenceRegressions > 0, Count(s.FenceRegressions, "fencing token")+" out of order"))
	if s.Violations == 0 {
		return join("; ", "no violation in "+s.Exposure.String(), harm)
	}
	tried := Count(s.Exposure.Grants, "grant") + s.Exposure.andChallenges()
	return fmt.Sprintf("%s in %s (%s); %s", Count(s.Violations, "violation"), tried, s.causes(), harm)
}

// causes gives a lone cause by name, and several with their counts.
func (s Safety) causes() string {
	found := filter(Causes, func(c Cause) bool { return s.Causes[c] > 0 })
	if len(found) == 1 {
		return string(found[0])
	}
	return join(", ", each(found, func(c Cause) string { return humanize.Comma(s.Causes[c]) + " " + string(c) })...)
}

func (e *Exposure) add(more Exposure) {
	e.Grants += more.Grants
	e.Contended += more.Contended
	e.Struck += more.Struck
	e.Challenges += more.Challenges
}

// String gives the load's three counts, even those that are 0, and any challenges.
func (e Exposure) String() string {
	return fmt.Sprintf("%s (%s contended, %s struck by a fault)", Count(e.Grants, "grant"), humanize.Comma(e.Contended), Count(e.Struck, "hold")) +
		e.andChallenges()
}

func (e Exposure) andChallenges() string {
	return when(e.Challenges > 0, " and "+Count(e.Challenges, "challenge")+" by witnesses")
}

// Surprise says how the trial departed from what was expected of it. It is
// empty if the outcome is AsExpected.
func (t *Trial) Surprise() string {
	switch t.Outcome() {
	case AsExpected:
		return ""
	case Undecided:
		if t.Error != "" {
			return Printable("failed: " + clause(t.Error))
		}
		if t.Verdict != Inconclusive {
			return Printable(join("; ", each(t.unjudged(), Check.String)...))
		}
		return Printable(join(": ", "inconclusive", join("; ", each(t.Doubts, clause)...)))
	default:
		wrong := t.Expected != Any && t.Verdict != t.Expected
		return Printable(join("; ",
			when(wrong, fmt.Sprintf("%s, but expected %s", t.Verdict, t.Expected)),
			join("; ", each(t.missed(), Check.String)...)))
	}
}

// clause lets a sentence stand inside another.
func clause(text string) string { return strings.TrimSuffix(text, ".") }

// String says whether the claim was met, and what was seen.
func (c Check) String() string {
	state := "met:"
	if c.Unjudged {
		state = "not judged:"
	} else if !c.Met {
		state = "not met:"
	}
	return Printable(join(" ", state, c.Claim, when(c.Observed != "", "("+c.Observed+")")))
}
