package compare

import (
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
)

// judgeSafety fails what next breaches or misses and base did not, and doubts
// whatever could not be judged. base may be empty.
func (r *Remarks) judgeSafety(base, next []*result.Trial) {
	was, is := summary.SafetyOf(base...), summary.SafetyOf(next...)
	expected := next[0].Expected
	switch {
	case is.Verdict != result.Violated:
		if expected == result.Violated && is.Verdict == result.Held && (len(base) == 0 || was.Verdict == result.Violated) {
			r.fail("held, but was expected to be violated")
		}
	case len(base) == 0 && expected != result.Held:
		// The plan allows the violation, and there is no base for it to be worse than.
	case worsened(was, is):
		r.fail("new violation: %s", is.Observed())
	case expected == result.Held:
		r.doubt("violated, as the base was: %s", is.Observed())
	}
	missedBefore := missed(base)
	for _, check := range missed(next) {
		met := func(t *result.Trial) bool { return !slices.ContainsFunc(missed([]*result.Trial{t}), sameClaim(check)) }
		switch {
		case !slices.ContainsFunc(missedBefore, sameClaim(check)):
			r.fail("%s", check)
		case slices.ContainsFunc(base, met):
			r.doubt("%s, nor in some repetitions of the base", check)
		default:
			r.note("%s, nor in the base", check)
		}
	}
	if trouble := summary.Trouble(next...); trouble != "" {
		r.note("in new, %s", trouble)
	}
	r.doubtUndecided("base", base)
	r.doubtUndecided("new", next)
}

// worsened reports a kind of breach or harm that was not there before. More of
// the same kind is not one: how many there are depends on the machine.
func worsened(was, is summary.Safety) bool {
	return was.Verdict != result.Violated || was.Oversold == 0 && is.Oversold > 0 ||
		was.Broken == "" && is.Broken != "" || was.Deadlocks == 0 && is.Deadlocks > 0 ||
		was.FenceRegressions == 0 && is.FenceRegressions > 0 ||
		slices.ContainsFunc(result.Causes, func(c result.Cause) bool { return was.Causes[c] == 0 && is.Causes[c] > 0 })
}

// missed lists each missed claim once. A capacity search misses on purpose.
func missed(trials []*result.Trial) (checks []result.Check) {
	for _, t := range trials {
		for _, check := range t.Checks {
			if check.Missed() && t.Params.SLO == "" && !slices.ContainsFunc(checks, sameClaim(check)) {
				checks = append(checks, check)
			}
		}
	}
	return checks
}

func sameClaim(a result.Check) func(result.Check) bool {
	return func(b result.Check) bool { return a.Claim == b.Claim }
}

func (r *Remarks) doubtUndecided(side string, trials []*result.Trial) {
	for _, t := range trials {
		if t.Error != "" {
			r.doubt("%s failed: %s", side, t.Error)
		} else if t.Verdict == result.Inconclusive {
			r.doubt("%s was %s", side, t.Surprise())
		}
		for _, check := range t.Checks {
			if check.Unjudged && t.Params.SLO == "" {
				r.doubt("%s: %s", side, check)
			}
		}
	}
}
