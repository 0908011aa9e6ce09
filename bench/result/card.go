package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/cardrow"
)

// Mark is what a card says in one row.
type Mark string

// The marks of the contract, those of the faults, and the one that they share.
const (
	MarkPass Mark = "pass"
	MarkFail Mark = "FAIL"
	// MarkUnchecked means that the check could not be carried out.
	MarkUnchecked Mark = "unchecked"

	MarkHeld     Mark = "held"
	MarkViolated Mark = "violated"
	// MarkFenced means that holders overlapped, and fencing stopped the harm.
	MarkFenced  Mark = "fenced"
	MarkUnknown Mark = "unknown"

	MarkNotApplicable Mark = "n/a"
)

// Outcome is what the mark means for the run.
func (m Mark) Outcome() Outcome {
	return map[Mark]Outcome{MarkFail: Unexpected, MarkUnchecked: Undecided}[m]
}

// Mark judges a trial of a card. A failure that was seen stands, whatever went
// wrong after it; a pass needs evidence.
func (t *Trial) Mark() Mark {
	if t.Params.Scenario == FaultScenario {
		switch {
		case t.Verdict == Held:
			return MarkHeld
		case t.Verdict != Violated:
			return MarkUnknown
		case t.FencedOff > 0 && t.Oversold+t.FenceRegressions == 0:
			return MarkFenced
		}
		return MarkViolated
	}
	switch {
	case t.Expected == Held && t.Verdict == Violated, len(t.missed()) > 0:
		return MarkFail
	case t.Error != "", t.Verdict == Inconclusive, len(t.unjudged()) > 0:
		return MarkUnchecked
	case len(t.Checks) > 0, t.Expected == Held && t.Exposure.Contended+t.Exposure.Challenges > 0:
		return MarkPass
	}
	return MarkUnchecked
}

func (t *Trial) missed() []Check { return filter(t.Checks, Check.Missed) }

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
	Row  string
	Mark Mark
	Seen string
	// On is the topology and the fsync mode. It is empty if no trial ran.
	On string
}

// CardNames tells locks apart by the settings in which they differ.
func CardNames(locks []Params) []string {
	varies := func(of func(Params) string, kin []Params) bool { return len(partition(kin, of)) > 1 }
	return each(locks, func(p Params) string {
		kin := filter(locks, func(other Params) bool { return other.Lock == p.Lock })
		words := []string{p.Lock, p.Options}
		for i, s := range p.Settings() {
			differs := varies(func(other Params) string { return other.Settings()[i].Value }, kin)
			chosen := s.Name == "renew" || s.Name == "fence" || s.Name == "waiting" || s.Name == "ack" && s.Value != "none"
			if (differs || chosen) && s.Value != "" && s.Name != "options" {
				words = append(words, s.String())
			}
		}
		return join(" ", words...)
	})
}

// Cards returns one card for each lock that the run verified.
func (r *Results) Cards() []Card {
	all := filter(slices.Concat(r.repetitions()...), func(t *Trial) bool { return t.Params.OnCard() })
	locks := partition(all, func(t *Trial) string { return t.Params.Name })
	titles := each(locks, func(trials []*Trial) string { return shortName(trials[0]) })
	cards := make([]Card, len(locks))
	for i, trials := range locks {
		first := trials[0]
		title := titles[i]
		if len(filter(titles, func(other string) bool { return other == title })) > 1 {
			title = first.Params.Name
		}
		version := when(first.Library["version"] != "", "("+join(" ", first.Library["library"], first.Library["version"])+")")
		cards[i] = Card{
			Title:    Printable(title),
			Setup:    Printable(join(", ", join(" ", first.Params.Name, version), first.Deployment.Server, first.Deployment.Runtime)),
			Contract: each(cardrow.Contract, func(row cardrow.Row) Line { return r.line(trials, row, MarkUnchecked) }),
			Faults:   each(cardrow.Faults, func(row cardrow.Row) Line { return r.line(trials, row, MarkUnknown) }),
		}
	}
	return cards
}

// shortName calls a command by the library that it says it runs.
func shortName(t *Trial) string {
	if !strings.HasPrefix(t.Params.Lock, "exec:") {
		return t.Params.Name
	}
	return strings.Replace(t.Params.Name, t.Params.Lock, cmp.Or(t.Library["library"], t.Params.Lock), 1)
}

// line finds a row among one lock's trials, or else among the skips.
func (r *Results) line(trials []*Trial, row cardrow.Row, absent Mark) Line {
	for _, t := range trials {
		if t.Params.Variant == row.ID {
			return Line{row.Title, t.Mark(), Printable(t.evidence()), Printable(t.Params.Topology + ", fsync " + t.Params.Fsync)}
		}
	}
	for _, skip := range r.Skipped {
		if skip.Params.Name == trials[0].Params.Name && skip.Params.Variant == row.ID {
			return Line{Row: row.Title, Mark: MarkNotApplicable, Seen: Printable(skip.Reason)}
		}
	}
	return Line{Row: row.Title, Mark: absent, Seen: "the run ended first"}
}

// evidence is what stands behind the trial's mark.
func (t *Trial) evidence() string {
	observed := func(c Check) string { return c.Observed }
	switch mark := t.Mark(); {
	case len(t.missed()) > 0:
		return join("; ", each(t.missed(), observed)...)
	case mark == MarkUnchecked || mark == MarkUnknown:
		return cmp.Or(t.Error, join("; ", t.Doubts...), "nothing was put to the test")
	case len(t.Timings()) > 0:
		return join("; ", append(each(t.Checks, observed), SafetyOf(t).Seen())...)
	case len(t.Checks) > 0:
		return join("; ", slices.Compact(each(t.Checks, observed))...)
	}
	return SafetyOf(t).Seen()
}

// Conclusion sums up the contract.
func (c Card) Conclusion() (string, Outcome) {
	count := func(mark Mark) int { return len(filter(c.Contract, func(l Line) bool { return l.Mark == mark })) }
	part := func(mark Mark, what string) string { return when(count(mark) > 0, fmt.Sprint(count(mark), " ", what)) }
	return c.Title + ": " + join(", ",
			part(MarkFail, "failed"), part(MarkUnchecked, "could not be checked"), part(MarkPass, "passed"), part(MarkNotApplicable, "n/a")) + ".",
		slices.Max(each(c.Contract, func(l Line) Outcome { return l.Mark.Outcome() }))
}

// CardCaveats says what a run's cards leave out: the locks that never ran, and
// the trials of a run that was cut short.
func (r *Results) CardCaveats() []string {
	unverified := filter(r.Skipped, func(s Skip) bool {
		return (!s.Params.OnCard() || s.Params.Variant == cardrow.Excludes) &&
			!slices.ContainsFunc(r.Trials, func(t Trial) bool { return t.Params.Name == s.Params.Name })
	})
	caveats := each(unverified, func(s Skip) string { return Printable(fmt.Sprintf("Skipped %s: %s.", s.Params.Label(), s.Reason)) })
	return filter(append(caveats, r.CutShort()), func(text string) bool { return text != "" })
}
