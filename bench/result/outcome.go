package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Outcome ranks how a trial or a run went, from best to worst.
type Outcome int

// The outcomes.
const (
	// AsExpected: the verdict is the expected one, and every check is met.
	AsExpected Outcome = iota
	// Undecided: the trial failed to run, was inconclusive, or could not judge a check.
	Undecided
	// Unexpected: the opposite verdict, or a missed check.
	Unexpected
)

// Outcome compares the trial with what was expected of it.
func (t *Trial) Outcome() Outcome {
	if t.Params.OnCard() {
		return t.Mark().Outcome()
	}
	if t.Verdict != Inconclusive && t.Expected != Any && t.Verdict != t.Expected {
		return Unexpected
	}
	if t.Verdict == Inconclusive || t.Error != "" {
		return Undecided
	}
	switch {
	case t.Params.SLO != "":
		return AsExpected // A capacity search misses its objective on purpose, to find the limit.
	case len(t.missed()) > 0:
		return Unexpected
	case len(t.unjudged()) > 0:
		return Undecided
	}
	return AsExpected
}

// Outcome is the worst outcome of the trials and the capacity searches. A run
// that was cut short is at best Undecided.
func (r *Results) Outcome() Outcome {
	worst := AsExpected
	if len(r.Trials) == 0 || len(r.Trials) < r.Planned || r.AdviserCutOff() {
		worst = Undecided
	}
	for i := range r.Trials {
		worst = max(worst, r.Trials[i].Outcome())
	}
	if slices.ContainsFunc(r.Skipped, r.leavesCardUntested) {
		worst = max(worst, Undecided)
	}
	for _, search := range r.Searches() {
		worst = max(worst, search.Outcome())
	}
	return worst
}

// leavesCardUntested reports whether a lock has a card on which even exclusion was skipped.
func (r *Results) leavesCardUntested(skip Skip) bool {
	return skip.Params.OnCard() && skip.Params.Variant == cardrow.Excludes &&
		slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Params.Name == skip.Params.Name })
}

// Surprise says how the trial departed from what was expected of it. It is
// empty if the outcome is AsExpected. It is one line, unless it tells of findings.
func (t *Trial) Surprise() string {
	switch t.Outcome() {
	case AsExpected:
		return ""
	case Undecided:
		if t.Error != "" {
			return wording.Printable("failed: " + clause(t.Error))
		}
		if t.Verdict != Inconclusive && t.Schedules != nil && t.Params.OnCard() {
			untested := lists.Map(t.propertiesMarked(MarkUnchecked), func(p Property) string { return string(p) })
			return "the search could not judge " + wording.List(untested, len(untested))
		}
		if t.Verdict != Inconclusive {
			return cmp.Or(wording.Join("; ", lists.Map(t.unjudged(), Check.String)...), "nothing was put to the test")
		}
		return wording.Printable(wording.Join(": ", "inconclusive", wording.Join("; ", lists.Map(t.Doubts, clause)...)))
	default:
		wrong := t.Expected != Any && t.Verdict != t.Expected
		ownFault := t.Params.OnCard() && !wrong && t.LockFaults() > 0
		line := wording.Printable(wording.Join("; ",
			wording.When(wrong, fmt.Sprintf("%s, but expected %s", t.Verdict, t.Expected)),
			wording.When(ownFault, "the lock itself is to blame for "+wording.Count(t.LockFaults(), "violation")),
			wording.Join("; ", lists.Map(t.missed(), Check.String)...)))
		return wording.Join("\n", append([]string{line}, lists.Map(t.failures(), Finding.String)...)...)
	}
}

// String tells the finding over several lines: what broke, how, and the schedule.
func (f Finding) String() string {
	lines := []string{fmt.Sprintf("%s (%s): %s", f.Property, f.Harm, f.Summary)}
	for _, sentence := range f.Story {
		lines = append(lines, "  "+sentence)
	}
	lines = append(lines, "  The schedule, with a TTL of "+f.TTL+wording.When(f.File != "", ", is in "+f.File)+":")
	for _, step := range f.Steps {
		lines = append(lines, "    - "+step)
	}
	return strings.Join(lists.Map(lines, wording.Printable), "\n")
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
	return wording.Printable(wording.Join(" ", state, c.Claim, wording.When(c.Observed != "", "("+c.Observed+")")))
}

func (t *Trial) missed() []Check { return lists.Filter(t.Checks, Check.Missed) }

func (t *Trial) unjudged() []Check {
	return lists.Filter(t.Checks, func(c Check) bool { return c.Unjudged })
}
