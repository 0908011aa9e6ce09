package result

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/internal/lists"
)

// Step is the repetitions of one rate in a capacity search.
type Step []*Trial

// Met reports whether every repetition ran to its end, could be judged, and met
// the objective.
func (s Step) Met() bool {
	return !slices.ContainsFunc(s, func(t *Trial) bool {
		return !t.Timed() || t.Verdict == Inconclusive || len(t.Checks) == 0 ||
			slices.ContainsFunc(t.Checks, func(c Check) bool { return !c.Met })
	})
}

// Unjudged reports whether the step failed to run, or measured too little to
// meet or miss the objective.
func (s Step) Unjudged() bool {
	worst := AsExpected
	var unjudged []Check
	missed := map[string]bool{}
	for _, t := range s {
		worst = max(worst, t.Outcome())
		unjudged = append(unjudged, t.unjudged()...)
		for _, check := range t.missed() {
			missed[check.Claim] = true
		}
	}
	// A claim that one repetition missed is judged, whatever the others could show.
	return worst == Undecided || slices.ContainsFunc(unjudged, func(c Check) bool { return !missed[c.Claim] })
}

// Search is the steps of one capacity search, by rising rate.
type Search []Step

// Outcome is AsExpected if some step met the objective, Unexpected if every step
// was seen to miss it, and otherwise Undecided.
func (s Search) Outcome() Outcome {
	switch {
	case slices.ContainsFunc(s, Step.Met):
		return AsExpected
	case slices.ContainsFunc(s, Step.Unjudged):
		return Undecided
	}
	return Unexpected
}

// Searches returns the run's capacity searches.
func (r *Results) Searches() []Search {
	var steps []Step
	for _, trials := range r.Repetitions() {
		if p := trials[0].Params; !p.Scripted() && p.SLO != "" {
			steps = append(steps, trials)
		}
	}
	withoutRate := func(s Step) Params {
		p := s[0].Params
		p.Rate = 0
		return p
	}
	return lists.Map(lists.Partition(steps, withoutRate), func(search []Step) Search {
		slices.SortFunc(search, func(a, b Step) int { return cmp.Compare(a[0].Params.Rate, b[0].Params.Rate) })
		return search
	})
}
