package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/versions"
	"github.com/lockbench/lockbench/internal/wording"
)

// Card is what verifying one lock showed. Its strings are Printable.
type Card struct {
	// Title is short, and sets the lock apart from the run's others.
	Title string
	// Setup names the lock in full, its version and the servers.
	Setup            string
	Contract, Faults []Line
	// Search is the trial that searched for bugs. It is nil if none did.
	Search *result.Trial
}

// Line is one row of a card.
type Line struct {
	Row string
	// Property is set on the rows that the search fills.
	Property result.Property
	Mark     result.Mark
	Observed string
	// On is the topology and the fsync mode. It is empty if no trial ran.
	On string
}

// Name is the row's title, with the name of its property if it has one.
func (l Line) Name() string {
	return l.Row + wording.When(l.Property != "", " ("+string(l.Property)+")")
}

// Cards returns one card for each lock that the run verified.
func Cards(r *result.Results) []Card {
	all := lists.Filter(slices.Concat(r.Repetitions()...), func(t *result.Trial) bool { return t.Params.OnCard() })
	locks := lists.Partition(all, func(t *result.Trial) string { return t.Params.Name })
	titles := lists.Map(locks, func(trials []*result.Trial) string { return shortName(trials[0]) })
	cards := make([]Card, len(locks))
	for i, trials := range locks {
		title := titles[i]
		if len(lists.Filter(titles, func(other string) bool { return other == title })) > 1 {
			title = trials[0].Params.Name
		}
		lines := func(rows []cardrow.Row, absent result.Mark) []Line {
			return lists.Map(rows, func(row cardrow.Row) Line { return line(r, trials, row, absent) })
		}
		card := Card{
			Title: wording.Printable(title), Setup: setup(trials[0]), Search: trialOf(trials, cardrow.Search),
			Contract: lines(cardrow.Contract, result.MarkUnchecked), Faults: lines(cardrow.Faults, result.MarkUnknown),
		}
		switch {
		case card.Search != nil:
			card.Contract = append(card.Contract, PropertyLines(card.Search)...)
		case predatesSearch(r):
			card.Contract = append(card.Contract, lines(cardrow.Retired, result.MarkUnchecked)...)
		default:
			card.Contract = append(card.Contract, unsearched(line(r, trials, cardrow.Row{ID: cardrow.Search}, result.MarkUnchecked))...)
		}
		cards[i] = card
	}
	return cards
}

// setup names a trial's lock in full, its version and the servers.
func setup(t *result.Trial) string {
	list := versions.List(t.Library)
	version := wording.When(list != "", "("+list+")")
	return wording.Printable(wording.Join(", ", wording.Join(" ", t.Params.Name, version), t.Deployment.Server, t.Deployment.Runtime))
}

// predatesSearch reports whether the run has any of the rows that the search replaced.
func predatesSearch(r *result.Results) bool {
	retired := func(p result.Params) bool {
		return slices.ContainsFunc(cardrow.Retired, func(row cardrow.Row) bool { return row.ID == p.Variant })
	}
	return slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return retired(t.Params) }) ||
		slices.ContainsFunc(r.Skipped, func(s result.Skip) bool { return retired(s.Params) })
}

// PropertyLines are the rows that a card's search fills.
func PropertyLines(t *result.Trial) []Line {
	return lists.Map(result.Properties, func(p result.Property) Line {
		return Line{Row: properties[p].title, Property: p, Mark: t.MarkOf(p), Observed: wording.Printable(propertyEvidence(t, p)), On: place(t)}
	})
}

// unsearched gives each property the line of a search that did not run.
func unsearched(search Line) []Line {
	return lists.Map(result.Properties, func(p result.Property) Line {
		search.Row, search.Property = properties[p].title, p
		return search
	})
}

func propertyEvidence(t *result.Trial, p result.Property) string {
	switch t.MarkOf(p) {
	case result.MarkFail, result.MarkAllowed:
		finding, _ := t.Schedules.FindingOf(p)
		return finding.Summary + " This " + wording.When(finding.Harm == result.CostsTime, "only ") + string(finding.Harm) + "."
	case result.MarkNotApplicable:
		return t.Schedules.TestsOf(p).NotApplicable
	case result.MarkPass:
		return "tested by " + wording.Count(t.Schedules.TestsOf(p).Schedules, "schedule")
	}
	doubt := ""
	if t.Schedules != nil {
		doubt = t.Schedules.TestsOf(p).Doubt
	}
	return cmp.Or(t.Error, wording.Join("; ", t.Doubts...), doubt, "no schedule put it to the test; raise --budget")
}

// shortName calls a command by the library that it says it runs.
func shortName(t *result.Trial) string {
	if !strings.HasPrefix(t.Params.Lock, "exec:") {
		return t.Params.Name
	}
	return strings.Replace(t.Params.Name, t.Params.Lock, cmp.Or(t.Library["library"], t.Params.Lock), 1)
}

// neverRan is what a card says of a row that has neither a trial nor a skip.
const neverRan = "the run ended first"

// line finds a row among one lock's trials, or else among the skips.
func line(r *result.Results, trials []*result.Trial, row cardrow.Row, absent result.Mark) Line {
	if t := trialOf(trials, row.ID); t != nil {
		return Line{Row: row.Title, Mark: t.Mark(), Observed: wording.Printable(evidence(t)), On: place(t)}
	}
	for _, skip := range r.Skipped {
		if skip.Params.Name == trials[0].Params.Name && skip.Params.Variant == row.ID {
			return Line{Row: row.Title, Mark: result.MarkNotApplicable, Observed: wording.Printable(skip.Reason)}
		}
	}
	return Line{Row: row.Title, Mark: absent, Observed: neverRan}
}

// trialOf returns the trial that has an id, or nil.
func trialOf(trials []*result.Trial, id string) *result.Trial {
	if i := slices.IndexFunc(trials, func(t *result.Trial) bool { return t.Params.Variant == id }); i >= 0 {
		return trials[i]
	}
	return nil
}

func place(t *result.Trial) string {
	return wording.Printable(t.Params.Topology + ", fsync " + t.Params.Fsync)
}

// evidence is what stands behind the trial's mark.
func evidence(t *result.Trial) string {
	observed := func(c result.Check) string { return c.Observed }
	missed := lists.Filter(t.Checks, result.Check.Missed)
	switch mark := t.Mark(); {
	case t.LockFaults() > 0 && t.Params.Scenario == result.FaultScenario:
		return "the lock itself is to blame, not the fault: " + SafetyOf(t).Observed()
	case len(missed) > 0:
		return wording.Join("; ", lists.Map(missed, observed)...)
	case mark == result.MarkUnchecked || mark == result.MarkUnknown:
		return cmp.Or(t.Error, wording.Join("; ", t.Doubts...), "nothing was put to the test")
	case len(t.Timings()) > 0:
		return wording.Join("; ", append(lists.Map(t.Checks, observed), SafetyOf(t).Observed())...)
	case len(t.Checks) > 0:
		return wording.Join("; ", slices.Compact(lists.Map(t.Checks, observed))...)
	}
	return SafetyOf(t).Observed()
}

// Conclusion sums up the contract, and those of the faults' rows that failed.
func (c Card) Conclusion() (string, result.Outcome) {
	failed := lists.Filter(c.Faults, func(l Line) bool { return l.Mark == result.MarkFail || l.Mark == result.MarkAllowed })
	lines := slices.Concat(c.Contract, failed)
	count := func(mark result.Mark) int {
		return len(lists.Filter(lines, func(l Line) bool { return l.Mark == mark }))
	}
	part := func(mark result.Mark, what string) string {
		return wording.When(count(mark) > 0, fmt.Sprint(count(mark), " ", what))
	}
	if count(result.MarkNotApplicable) == len(lines) {
		return c.Title + ": no check could run here; choose a topology that the lock supports.", result.Undecided
	}
	return c.Title + ": " + wording.Join(", ",
			part(result.MarkFail, "failed"), part(result.MarkUnchecked, "could not be checked"), part(result.MarkAllowed, "allowed"),
			part(result.MarkPass, "passed"), part(result.MarkNotApplicable, "n/a")) + ".",
		slices.Max(lists.Map(lines, func(l Line) result.Outcome { return l.Mark.Outcome() }))
}

// Failures says what was seen in each row that failed.
func (c Card) Failures() []Finding {
	failed := lists.Filter(slices.Concat(c.Contract, c.Faults), func(l Line) bool { return l.Mark == result.MarkFail })
	return lists.Map(failed, func(l Line) Finding { return Finding{TopicUnexpected, l.Name() + ": " + l.Observed} })
}

// CardCaveats says what a run's cards leave out: the locks that never ran, and
// the trials of a run that was cut short.
func CardCaveats(r *result.Results) []string {
	unverified := lists.Filter(r.Skipped, func(s result.Skip) bool {
		return (!s.Params.OnCard() || s.Params.Variant == cardrow.Excludes) &&
			!slices.ContainsFunc(r.Trials, func(t result.Trial) bool { return t.Params.Name == s.Params.Name })
	})
	caveats := lists.Map(unverified, func(s result.Skip) string {
		return wording.Printable(fmt.Sprintf("Skipped %s: %s.", label.Of(s.Params), s.Reason))
	})
	return lists.Filter(append(caveats, CutShort(r)), func(text string) bool { return text != "" })
}
