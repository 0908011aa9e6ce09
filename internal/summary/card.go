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
	"github.com/lockbench/lockbench/internal/wording"
)

// Card is what verifying one lock showed. Its strings are Printable.
type Card struct {
	// Title is short, and sets the lock apart from the run's others.
	Title string
	// Setup names the lock in full, its version and the servers.
	Setup            string
	Contract, Faults []Line
}

// Line is one row of a card.
type Line struct {
	Row      string
	Mark     result.Mark
	Observed string
	// On is the topology and the fsync mode. It is empty if no trial ran.
	On string
}

// Cards returns one card for each lock that the run verified.
func Cards(r *result.Results) []Card {
	all := lists.Filter(slices.Concat(r.Repetitions()...), func(t *result.Trial) bool { return t.Params.OnCard() })
	locks := lists.Partition(all, func(t *result.Trial) string { return t.Params.Name })
	titles := lists.Map(locks, func(trials []*result.Trial) string { return shortName(trials[0]) })
	cards := make([]Card, len(locks))
	for i, trials := range locks {
		first := trials[0]
		title := titles[i]
		if len(lists.Filter(titles, func(other string) bool { return other == title })) > 1 {
			title = first.Params.Name
		}
		version := wording.When(first.Library["version"] != "", "("+wording.Join(" ", first.Library["library"], first.Library["version"])+")")
		cards[i] = Card{
			Title:    wording.Printable(title),
			Setup:    wording.Printable(wording.Join(", ", wording.Join(" ", first.Params.Name, version), first.Deployment.Server, first.Deployment.Runtime)),
			Contract: lists.Map(cardrow.Contract, func(row cardrow.Row) Line { return line(r, trials, row, result.MarkUnchecked) }),
			Faults:   lists.Map(cardrow.Faults, func(row cardrow.Row) Line { return line(r, trials, row, result.MarkUnknown) }),
		}
	}
	return cards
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
	for _, t := range trials {
		if t.Params.Variant == row.ID {
			return Line{row.Title, t.Mark(), wording.Printable(evidence(t)), wording.Printable(t.Params.Topology + ", fsync " + t.Params.Fsync)}
		}
	}
	for _, skip := range r.Skipped {
		if skip.Params.Name == trials[0].Params.Name && skip.Params.Variant == row.ID {
			return Line{Row: row.Title, Mark: result.MarkNotApplicable, Observed: wording.Printable(skip.Reason)}
		}
	}
	return Line{Row: row.Title, Mark: absent, Observed: neverRan}
}

// evidence is what stands behind the trial's mark.
func evidence(t *result.Trial) string {
	observed := func(c result.Check) string { return c.Observed }
	missed := lists.Filter(t.Checks, result.Check.Missed)
	switch mark := t.Mark(); {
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

// Conclusion sums up the contract.
func (c Card) Conclusion() (string, result.Outcome) {
	count := func(mark result.Mark) int {
		return len(lists.Filter(c.Contract, func(l Line) bool { return l.Mark == mark }))
	}
	part := func(mark result.Mark, what string) string {
		return wording.When(count(mark) > 0, fmt.Sprint(count(mark), " ", what))
	}
	if count(result.MarkNotApplicable) == len(c.Contract) {
		return c.Title + ": no check could run here; choose a topology that the lock supports.", result.Undecided
	}
	return c.Title + ": " + wording.Join(", ",
			part(result.MarkFail, "failed"), part(result.MarkUnchecked, "could not be checked"), part(result.MarkPass, "passed"), part(result.MarkNotApplicable, "n/a")) + ".",
		slices.Max(lists.Map(c.Contract, func(l Line) result.Outcome { return l.Mark.Outcome() }))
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
