package tables

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// Load lists the tables about trials under load, in reading order. Each kind of
// loop is explained once, under its first table.
func Load(s *summary.Summary) []Table {
	var all []Table
	explained := map[string]bool{}
	add := func(t Table, loop string) {
		if !explained[loop] {
			t.Notes = append(t.Notes, loop)
			explained[loop] = true
		}
		all = append(all, t)
	}
	for _, section := range s.Sections {
		add(Speed(section), Loop(section))
	}
	for _, search := range s.Searches {
		add(Capacity(search), OpenLoop)
	}
	return slices.Concat(all, Stages(s), Exclusion(s), Attempts(s), Outages(s))
}

// Loop says how to read the section's latencies.
func Loop(s summary.Section) string {
	if s.Open {
		return OpenLoop
	}
	return ClosedLoop
}

// Variant is one run of a scenario's script: the failure, or a cure.
type Variant struct {
	Name, Setup string
	Verdict     Cell
	Expectation string // "as expected", or how it was not
	Observed    string
	Checks      []Cell
}

var expectations = map[result.Outcome]string{
	result.AsExpected: "as expected", result.Undecided: "not judged", result.Unexpected: "not as expected",
}

// Variants lays out a scenario.
func Variants(s summary.Scenario) []Variant {
	var variants []Variant
	for _, g := range s.Variants {
		v := Variant{
			Name: wording.Printable(g.Params.Variant), Setup: g.Label.String(), Verdict: Verdict(g.Safety), Observed: g.Observed(),
			Expectation: expectations[g.Outcome],
		}
		v.Verdict.Text = strings.TrimSuffix(v.Verdict.Text, surpriseMark)
		orMore := wording.When(g.Unrecovered, " or more")
		if g.UnavailableMS > 0 {
			v.Observed += "; unavailable for " + wording.Span(g.UnavailableMS) + orMore
		}
		if g.RecoveryMS > 0 {
			v.Observed += "; " + wording.Span(g.RecoveryMS) + orMore + " to recover"
		}
		for _, check := range g.Checks() {
			cell := Cell{Text: check.String(), Tone: Bad}
			if check.Met {
				cell.Tone = Good
			} else if check.Unjudged {
				cell.Tone = Doubtful
			}
			v.Checks = append(v.Checks, cell)
		}
		variants = append(variants, v)
	}
	return variants
}
