// Package summary derives from stored results what reports say about them:
// groups of repetitions, findings, cards and timelines. It knows no output format.
package summary

import (
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Summary is everything that the reports say about a run. The strings that it
// adds to the trials' own are Printable.
type Summary struct {
	Outcome result.Outcome
	// Troubled means that something went wrong for the clients of a load, even if
	// the Outcome is AsExpected.
	Troubled bool
	Headline string
	Findings []Finding
	Notes    []Note

	// Groups has every combination that ran. Each is also in one section, search
	// or scenario, or is a probe.
	Groups    []*Group
	Sections  []Section
	Searches  []Search
	Scenarios []Scenario
	TradeOff  TradeOff
	// Sales are the groups of the sections that have a finite stock or a real store.
	Sales []*Group

	// Facts describe the machine and the versions, and Command repeats the run.
	Facts   []Fact
	Command string
}

// Section is load trials that belong in one table: they have the same name and
// the same kind of loop.
type Section struct {
	Name string
	Open bool
	// Shared has the settings that hold wherever they apply and a row's label
	// does not say otherwise.
	Shared string
	Groups []*Group
}

// Title names the section and its kind of loop.
func (s Section) Title() string {
	if s.Open {
		return wording.Join(", ", s.Name, "open loop")
	}
	return wording.Join(", ", s.Name, "closed loop")
}

// Scenario is a known failure beside its cures.
type Scenario struct {
	Name     string
	Variants []*Group
}

// Of derives the summary of a run. It fails only on a damaged histogram.
func Of(r *result.Results) (*Summary, error) {
	s := &Summary{Outcome: r.Outcome(), Troubled: runTrouble(r) != "", Headline: headline(r), Facts: facts(r), Command: wording.Printable(r.Command)}
	for _, trials := range r.Repetitions() {
		g := newGroup(trials)
		if err := g.sumLatencies(); err != nil {
			return nil, err
		}
		s.Groups = append(s.Groups, g)
	}
	titles := label.Titles(lists.Map(s.Groups, (*Group).params))
	groups := map[result.Params]*Group{}
	for _, g := range s.Groups {
		g.Title = titles[g.Params]
		groups[g.Params] = g
	}
	s.Sections = sections(lists.Filter(s.Groups, (*Group).plainLoad))
	s.Sales = sales(s.Sections)
	nameSellers(s.Sales)
	s.Headline = wording.Join(" ", s.saleHeadline(), deadlockHeadline(s.Groups), s.Headline)
	s.Searches = searches(r, func(step result.Step) *Group { return groups[step[0].Params] })
	s.Scenarios = scenarios(lists.Filter(s.Groups, func(g *Group) bool { return g.Params.Scripted() && !g.probe() }))
	s.TradeOff = tradeOff(s.Groups)
	s.TradeOff.Answer = s.answer()
	s.Findings = s.findings()
	s.Notes = notes(s.Groups, r.Skipped)
	return s, nil
}

func (g *Group) params() result.Params { return g.Params }
func (g *Group) plainLoad() bool       { return !g.Params.Scripted() && g.Params.SLO == "" }

// labelGroups labels the groups among themselves, and returns what they share, less
// the name and scenario, which their heading gives.
func labelGroups(groups []*Group) string {
	named, shared := label.Among(lists.Map(groups, (*Group).params))
	for i, g := range groups {
		g.Label = named[i]
	}
	return label.Describe(lists.Filter(shared, func(s result.Setting) bool { return s.Name != "name" && s.Name != "scenario" }))
}

// mostNames is how many names get a section each. Past it the name is one more
// setting, since a few long tables read better than hundreds of short ones.
const mostNames = 8

func sections(groups []*Group) []Section {
	byName := len(lists.Partition(groups, func(g *Group) string { return g.Params.Name })) <= mostNames
	name := func(g *Group) string { return wording.When(byName, wording.Printable(g.Params.Name)) }
	type kind struct {
		name string
		open bool
	}
	return lists.Map(lists.Partition(groups, func(g *Group) kind { return kind{name(g), g.Params.Open()} }), func(rows []*Group) Section {
		return Section{Name: name(rows[0]), Open: rows[0].Params.Open(), Shared: labelGroups(rows), Groups: rows}
	})
}

func scenarios(groups []*Group) []Scenario {
	return lists.Map(lists.Partition(groups, func(g *Group) string { return g.Params.Scenario }), func(variants []*Group) Scenario {
		// The variant's name is shown beside its label, and a script's own load
		// settings say little, so only rows of one variant need telling apart.
		for _, same := range lists.Partition(variants, func(g *Group) string { return g.Params.Variant }) {
			labelGroups(same)
		}
		return Scenario{Name: wording.Printable(variants[0].Params.Scenario), Variants: variants}
	})
}
