package result

import (
	"cmp"
	"fmt"
	"slices"
)

// Search is the steps of one capacity search.
type Search struct {
	Title     string
	Objective string
	Shared    string   // the steps' settings
	Steps     []*Group // by rising rate
	// Best is the step with the highest rate that met the objective, or nil.
	Best *Group
}

// MetObjective reports whether every repetition of a search's step ran to its
// end, could be judged, and met its check.
func (g *Group) MetObjective() bool {
	return !slices.ContainsFunc(g.Trials, func(t *Trial) bool {
		return !t.Timed() || t.Verdict == Inconclusive || len(t.Checks) == 0 ||
			slices.ContainsFunc(t.Checks, func(c Check) bool { return !c.Met })
	})
}

// UnmetSearches lists the capacity searches whose every step could be judged,
// and missed the objective. Their steps have no speed figures.
func (r *Results) UnmetSearches() []Search { return filter(r.searches(), Search.unmet) }

// UnjudgedSearches lists the capacity searches that found no rate, and had a step
// that could not be judged. Their steps have no speed figures.
func (r *Results) UnjudgedSearches() []Search {
	return filter(r.searches(), func(s Search) bool { return s.Best == nil && !s.unmet() })
}

func (r *Results) searches() []Search {
	steps := each(r.repetitions(), func(trials []*Trial) *Group {
		return &Group{Params: trials[0].Params, Trials: trials, Safety: SafetyOf(trials...)}
	})
	return searches(filter(steps, (*Group).step))
}

func (s Search) unmet() bool {
	return s.Best == nil && !slices.ContainsFunc(s.Steps, (*Group).Unjudged)
}

// Unjudged reports whether a search's step failed to run, or measured too little
// to meet or miss the objective.
func (g *Group) Unjudged() bool {
	return g.Outcome == Undecided || slices.ContainsFunc(g.Checks(), func(c Check) bool { return c.Unjudged })
}

func (g *Group) step() bool { return !g.Params.Scripted() && g.Params.SLO != "" }

func searches(steps []*Group) []Search {
	withoutRate := func(g *Group) Params {
		p := g.Params
		p.Rate = 0
		return p
	}
	parts := partition(steps, withoutRate)
	named := titles(each(parts, func(steps []*Group) Params { return withoutRate(steps[0]) }))
	var all []Search
	for i, steps := range parts {
		slices.SortFunc(steps, func(a, b *Group) int { return cmp.Compare(a.Params.Rate, b.Params.Rate) })
		s := Search{Title: named[i], Objective: Printable(steps[0].Params.SLO), Shared: label(steps), Steps: steps}
		for _, step := range filter(steps, (*Group).MetObjective) {
			s.Best = step
		}
		all = append(all, s)
	}
	return all
}

// Sentence gives the capacity, and how closely the search bracketed it.
func (s Search) Sentence() string {
	if s.Best == nil && !s.unmet() {
		unjudged := filter(s.Steps, (*Group).Unjudged)
		fastest := unjudged[len(unjudged)-1]
		why := join("; ", each(filter(fastest.Checks(), func(c Check) bool { return c.Unjudged }), func(c Check) string { return c.Observed })...)
		return fmt.Sprintf("No rate was found at which %s meets %s, but not every step could be judged.", s.Title, s.Objective) +
			when(why != "", fmt.Sprintf(" At %s arrivals a second, %s.", Digits(fastest.Params.Rate), Printable(why)))
	}
	if s.Best == nil {
		return fmt.Sprintf("%s met %s at none of the rates tried, down to %s arrivals a second.",
			s.Title, s.Objective, Digits(s.Steps[0].Params.Rate))
	}
	at := slices.Index(s.Steps, s.Best)
	text := fmt.Sprintf("%s met %s at %s arrivals a second", s.Title, s.Objective, Digits(s.Best.Params.Rate))
	switch {
	case at == len(s.Steps)-1:
		text += ", the highest rate tried, so its limit was not found."
	case s.Steps[at+1].Unjudged():
		text += fmt.Sprintf("; the step at %s could not be judged, so its limit was not found.", Digits(s.Steps[at+1].Params.Rate))
	default:
		text += fmt.Sprintf(", and missed it at %s.", Digits(s.Steps[at+1].Params.Rate))
	}
	if i := slices.IndexFunc(s.Steps[:at], func(g *Group) bool { return !g.MetObjective() && !g.Unjudged() }); i >= 0 {
		text += fmt.Sprintf(" It also fell short at the lower rate of %s, so the figure is unsteady.", Digits(s.Steps[i].Params.Rate))
	}
	return text + when(s.Best.Verdict == Violated, " Exclusion was violated at that rate.")
}
