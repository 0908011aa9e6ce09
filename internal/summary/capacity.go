package summary

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Search is the steps of one capacity search.
type Search struct {
	Title     string
	Objective string
	Shared    string   // the steps' settings
	Steps     []*Group // by rising rate
	// Best is the step with the highest rate that met the objective, or nil.
	Best    *Group
	Outcome result.Outcome
}

// MetObjective reports whether a search's step met the objective.
func (g *Group) MetObjective() bool { return result.Step(g.Trials).Met() }

// Unjudged reports whether a search's step neither met nor missed the objective.
func (g *Group) Unjudged() bool { return result.Step(g.Trials).Unjudged() }

// FailedSearches lists the capacity searches that found no rate, and whose outcome
// is the one given. Their steps have no speed figures.
func FailedSearches(r *result.Results, outcome result.Outcome) []Search {
	withoutSpeeds := func(step result.Step) *Group { return newGroup(step) }
	return lists.Filter(searches(r, withoutSpeeds), func(s Search) bool { return s.Outcome == outcome })
}

func searches(r *result.Results, groupOf func(result.Step) *Group) []Search {
	stored := r.Searches()
	settings := lists.Map(stored, func(search result.Search) result.Params {
		p := search[0][0].Params
		p.Rate = 0
		return p
	})
	titles := label.Titles(settings)
	var all []Search
	for i, search := range stored {
		steps := lists.Map(search, groupOf)
		s := Search{
			Title: titles[settings[i]], Objective: wording.Printable(settings[i].SLO),
			Shared: labelGroups(steps), Steps: steps, Outcome: search.Outcome(),
		}
		for _, step := range lists.Filter(steps, (*Group).MetObjective) {
			s.Best = step
		}
		all = append(all, s)
	}
	return all
}

// Sentence gives the capacity, and how closely the search bracketed it.
func (s Search) Sentence() string {
	if s.Outcome == result.Undecided {
		unjudged := lists.Filter(s.Steps, (*Group).Unjudged)
		fastest := unjudged[len(unjudged)-1]
		checks := lists.Filter(fastest.Checks(), func(c result.Check) bool { return c.Unjudged })
		why := wording.Join("; ", lists.Map(checks, func(c result.Check) string { return c.Observed })...)
		return fmt.Sprintf("No rate was found at which %s meets %s, but not every step could be judged.", s.Title, s.Objective) +
			wording.When(why != "", fmt.Sprintf(" At %s arrivals a second, %s.", wording.Digits(fastest.Params.Rate), wording.Printable(why)))
	}
	if s.Best == nil {
		return fmt.Sprintf("%s met %s at none of the rates tried, down to %s arrivals a second.",
			s.Title, s.Objective, wording.Digits(s.Steps[0].Params.Rate))
	}
	at := slices.Index(s.Steps, s.Best)
	text := fmt.Sprintf("%s met %s at %s arrivals a second", s.Title, s.Objective, wording.Digits(s.Best.Params.Rate))
	switch {
	case at == len(s.Steps)-1:
		text += ", the highest rate tried, so its limit was not found."
	case s.Steps[at+1].Unjudged():
		text += fmt.Sprintf("; the step at %s could not be judged, so its limit was not found.", wording.Digits(s.Steps[at+1].Params.Rate))
	default:
		text += fmt.Sprintf(", and missed it at %s.", wording.Digits(s.Steps[at+1].Params.Rate))
	}
	if i := slices.IndexFunc(s.Steps[:at], func(g *Group) bool { return !g.MetObjective() && !g.Unjudged() }); i >= 0 {
		text += fmt.Sprintf(" It also fell short at the lower rate of %s, so the figure is unsteady.", wording.Digits(s.Steps[i].Params.Rate))
	}
	return text + wording.When(s.Best.Verdict == result.Violated, " Exclusion was violated at that rate.")
}
