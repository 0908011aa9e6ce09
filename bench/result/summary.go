package result

import (
	"fmt"
	"slices"
)

// Summary is everything that the reports say about a run. The strings that it
// adds to the trials' own are Printable.
type Summary struct {
	Outcome Outcome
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
		return join(", ", s.Name, "open loop")
	}
	return join(", ", s.Name, "closed loop")
}

// Scenario is a known failure beside its cures.
type Scenario struct {
	Name     string
	Variants []*Group
}

// Summarize derives the summary. It fails only on a damaged histogram.
func Summarize(r *Results) (*Summary, error) {
	s := &Summary{Outcome: r.Outcome(), Troubled: r.trouble() != "", Headline: headline(r), Facts: facts(r), Command: Printable(r.Command)}
	for _, trials := range r.repetitions() {
		g, err := newGroup(trials)
		if err != nil {
			return nil, err
		}
		s.Groups = append(s.Groups, g)
	}
	for i, title := range titles(each(s.Groups, (*Group).params)) {
		s.Groups[i].Title = title
	}
	s.Sections = sections(filter(s.Groups, (*Group).plainLoad))
	s.Searches = searches(filter(s.Groups, (*Group).step))
	s.Scenarios = scenarios(filter(s.Groups, func(g *Group) bool { return g.Params.Scripted() && !g.probe() }))
	s.TradeOff = tradeOff(s.Groups)
	s.Findings = s.findings()
	s.Notes = notes(s.Groups, r.Skipped)
	return s, nil
}

func (r *Results) repetitions() [][]*Trial {
	trials := make([]*Trial, len(r.Trials))
	for i := range trials {
		trials[i] = &r.Trials[i]
	}
	return partition(trials, func(t *Trial) Params { return t.Params })
}

// Titles gives each combination of settings in the run, skipped ones too, a
// name that no other has.
func (r *Results) Titles() map[Params]string {
	rows := each(r.repetitions(), func(trials []*Trial) Params { return trials[0].Params })
	titled := map[Params]string{}
	for _, rows := range [][]Params{each(r.Skipped, func(s Skip) Params { return s.Params }), rows} {
		for i, title := range titles(rows) {
			titled[rows[i]] = title
		}
	}
	return titled
}

// titles labels each row among those with the same name, scenario and variant.
func titles(rows []Params) []string {
	titled := map[Params]string{}
	for _, kin := range partition(rows, Params.heading) {
		named, _ := labels(kin)
		for i, p := range kin {
			titled[p] = join(": ", p.heading(), named[i].String())
		}
	}
	return each(rows, func(p Params) string { return titled[p] })
}

func (g *Group) params() Params  { return g.Params }
func (g *Group) plainLoad() bool { return !g.Params.Scripted() && g.Params.SLO == "" }

// label labels the groups among themselves, and returns what they share, less
// the name and scenario, which their heading gives.
func label(groups []*Group) string {
	named, shared := labels(each(groups, (*Group).params))
	for i, g := range groups {
		g.Label = named[i]
	}
	return describe(filter(shared, func(s Setting) bool { return s.Name != "name" && s.Name != "scenario" }))
}

// mostNames is how many names get a section each. Past it the name is one more
// setting, since a few long tables read better than hundreds of short ones.
const mostNames = 8

func sections(groups []*Group) []Section {
	byName := len(partition(groups, func(g *Group) string { return g.Params.Name })) <= mostNames
	name := func(g *Group) string { return when(byName, Printable(g.Params.Name)) }
	type kind struct {
		name string
		open bool
	}
	return each(partition(groups, func(g *Group) kind { return kind{name(g), g.Params.Open()} }), func(rows []*Group) Section {
		return Section{Name: name(rows[0]), Open: rows[0].Params.Open(), Shared: label(rows), Groups: rows}
	})
}

func scenarios(groups []*Group) []Scenario {
	return each(partition(groups, func(g *Group) string { return g.Params.Scenario }), func(variants []*Group) Scenario {
		// The variant's name is shown beside its label, and a script's own load
		// settings say little, so only rows of one variant need telling apart.
		for _, same := range partition(variants, func(g *Group) string { return g.Params.Variant }) {
			label(same)
		}
		return Scenario{Name: Printable(variants[0].Params.Scenario), Variants: variants}
	})
}

// Checks lists the claims made about the group, each once: as a repetition
// that missed it saw it, or else as the first did.
func (g *Group) Checks() []Check {
	var all []Check
	for _, t := range g.Trials {
		all = append(all, t.Checks...)
	}
	return each(partition(all, func(c Check) string { return c.Claim }), func(same []Check) Check {
		return slices.Concat(filter(same, Check.Missed), filter(same, func(c Check) bool { return c.Unjudged }), same)[0]
	})
}

func headline(r *Results) string {
	counts := map[Outcome]int{}
	for i := range r.Trials {
		counts[r.Trials[i].Outcome()]++
	}
	ran, cut, trouble := len(r.Trials), r.CutShort(), r.trouble()
	unmet := when(len(r.UnmetSearches()) > 0, "A capacity search met its objective at no rate.")
	search := join(" ", unmet, when(len(r.UnjudgedSearches()) > 0, "A capacity search could not be judged."))
	switch {
	case ran == 0:
		return join(" ", cut, "There are no results.")
	case counts[AsExpected] == ran && search != "":
		return join(" ", cut, search, trouble)
	case counts[AsExpected] == ran && trouble != "":
		return join(" ", cut, trouble, "No verdict or threshold went against expectation.")
	case counts[AsExpected] == ran && ran == 1:
		return join(" ", cut, "The trial did as expected.")
	case counts[AsExpected] == ran:
		return join(" ", cut, fmt.Sprintf("All %s%s did as expected.", Count(ran, "trial"), when(cut != "", " that ran")))
	}
	part := func(o Outcome, what string) string { return when(counts[o] > 0, fmt.Sprint(counts[o], " ", what)) }
	return join(" ", cut, search, fmt.Sprintf("Of %s, %s.", Count(ran, "trial"), join(", ",
		part(Unexpected, "went against expectation"), part(Undecided, "failed or could not be judged"), part(AsExpected, "did as expected"))), trouble)
}

// CutShort says how much of the plan ran. It is empty if all of it did.
func (r *Results) CutShort() string {
	return when(len(r.Trials) < r.Planned, fmt.Sprintf("The run was cut short after %d of %s.", len(r.Trials), Count(r.Planned, "trial")))
}
