package html

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// mostExamples bounds the violations that get a timeline.
const mostExamples = 64

// Build lays out the report of a run, and draws its plots.
func Build(r *result.Results) (*Page, error) {
	s, err := summary.Of(r)
	if err != nil {
		return nil, err
	}
	p := &Page{document: document{
		Title: "lockbench report", Headline: s.Headline, Tone: tables.HeadlineTone(s),
		Answer: tables.Sale(s), Findings: s.Findings, Facts: s.Facts, Command: s.Command,
	}}
	if cards := summary.Cards(r); len(cards) > 0 {
		p.cards(r, cards)
		s.Scenarios, s.Notes = nil, nil // the cards say both
	} else if replays := summary.Replays(r); len(replays) > 0 {
		p.replays(r, replays)
		s.Scenarios, s.Notes = nil, nil
	}
	p.tradeOff(s)
	p.chapter("Spikes and ramps", p.stages(s)...)
	p.chapter("Deadlocks", p.deadlocks(s)...)
	p.chapter("Speed", p.speed(s.Sections)...)
	p.chapter("Capacity", p.capacity(s.Searches)...)
	p.chapter("Faults and outages", p.faults(s)...)

	examples, sampled := s.Examples(mostExamples)
	scenarios, others := p.scenarios(s.Scenarios, examples)
	p.chapter("Scenarios", scenarios...)
	exclusion := slices.Concat(p.exclusion(s), p.violations(others))
	if sampled > len(examples) {
		exclusion = append(exclusion, block{Text: fmt.Sprintf("%d of the %s are drawn; results.json has them all.", len(examples), wording.Count(sampled, "sampled violation"))})
	}
	p.chapter("Exclusion", exclusion...)
	p.chapter("Notes", notes(s.Notes)...)
	if p.err != nil {
		return nil, p.err
	}
	return p, nil
}

// cards opens the page with the conclusions of a verification, and gives each
// lock's evidence.
func (p *Page) cards(r *result.Results, cards []summary.Card) {
	p.Title, p.Findings = "lockbench verify", summary.CardFindings(r)
	blocks := []block{{Tables: []tables.Table{untitled(tables.Cards(cards)[0])}}}
	if len(cards) > 1 {
		var remarks block
		for _, remark := range tables.Remarks(cards) {
			remarks.Items = append(remarks.Items, item{tables.Mark(remark.Line), remark.Lock + ": " + remark.Row + ": " + remark.Observed})
		}
		blocks = append(blocks, remarks)
	}
	for _, card := range cards {
		b := block{Text: card.Setup}
		for _, line := range slices.Concat(card.Contract, card.Faults) {
			b.Items = append(b.Items, item{tables.Mark(line), line.Name() + ": " + line.Observed})
		}
		if len(cards) > 1 {
			b.Fold = "What was seen of " + card.Title
		} else {
			b.Heading = "What was seen"
			p.Headline, _ = card.Conclusion()
			p.Findings = append(card.Failures(), lists.Filter(p.Findings, func(f summary.Finding) bool { return f.Text != p.Headline })...)
		}
		blocks = append(blocks, b)
	}
	p.chapter("Report card", blocks...)
	p.searches(cards)
}

// scenarios sets each scenario's variants beside its violations, and returns
// the examples that belong to none.
func (p *Page) scenarios(scenarios []summary.Scenario, examples []summary.Example) (blocks []block, others []summary.Example) {
	for _, s := range scenarios {
		var own, rest []summary.Example
		for _, c := range examples {
			if slices.Contains(s.Variants, c.Group) {
				own = append(own, c)
			} else {
				rest = append(rest, c)
			}
		}
		examples = rest
		// A scenario that is named after a cause shows that cause first.
		first := max(0, slices.IndexFunc(own, func(c summary.Example) bool { return string(c.Cause) == s.Name }))
		b := block{Heading: s.Name, Variants: tables.Variants(s)}
		if len(own) > 0 {
			b.Figures = p.timelines(own[first : first+1])
			own = slices.Delete(own, first, first+1)
		}
		blocks = append(append(blocks, b), p.folded(own)...)
		blocks = append(blocks, p.foldedSequences(s)...)
	}
	return blocks, examples
}

func (p *Page) exclusion(s *summary.Summary) (blocks []block) {
	if loads := slices.Concat(tables.Exclusion(s), tables.Attempts(s)); len(loads) > 0 {
		blocks = append(blocks, block{Tables: loads})
	}
	var plots []figure
	for _, kind := range []struct {
		title   string
		tallies []summary.Tally
	}{
		{"Violations by cause, under load", s.LoadTallies()},
		{"Violations by cause, in scripted trials", s.ScriptTallies()},
	} {
		var bars []bar
		for _, t := range kind.tallies[:min(len(kind.tallies), mostBars)] {
			bars = append(bars, bar{t.Where, summary.FaultName(string(t.Cause)), stats.Spread{Median: float64(t.Violations)}, humanize.Comma(t.Violations), blush})
		}
		caption := p.once("With lease-overrun the application outlived its lease, and with release-before-commit it let go too soon. With failover, lost-write, clock-jump and eviction a server lost the key. The rest are the lock's own faults.")
		if len(bars) < len(kind.tallies) {
			caption += " Only the combinations with the most violations are drawn."
		}
		if len(bars) > 0 {
			plots = append(plots, p.figure(barChart(kind.title, "violations", bars), caption))
		}
	}
	if len(plots) > 0 {
		blocks = append(blocks, block{Figures: plots})
	}
	return blocks
}

// violations shows one example of each cause, and folds the rest away.
func (p *Page) violations(examples []summary.Example) []block {
	if len(examples) == 0 {
		return nil
	}
	var shown, rest []summary.Example
	for _, c := range examples {
		if slices.ContainsFunc(shown, func(other summary.Example) bool { return other.Cause == c.Cause }) {
			rest = append(rest, c)
		} else {
			shown = append(shown, c)
		}
	}
	return append([]block{{Heading: "How a second holder got in", Figures: p.timelines(shown)}}, p.folded(rest)...)
}

func (p *Page) folded(examples []summary.Example) []block {
	if len(examples) == 0 {
		return nil
	}
	return []block{{Fold: wording.Count(len(examples), "more violation"), Figures: p.timelines(examples)}}
}

func (p *Page) timelines(examples []summary.Example) (figures []figure) {
	for _, c := range examples {
		f := p.figure(timeline(c), c.Sentence())
		f.Command = c.Command()
		figures = append(figures, f)
	}
	return figures
}

func notes(all []summary.Note) []block {
	if len(all) == 0 {
		return nil
	}
	tones := map[string]tables.Tone{"error": tables.Bad, "doubt": tables.Doubtful, "warning": tables.Doubtful}
	var b block
	for _, note := range all {
		b.Items = append(b.Items, item{tables.Cell{Text: note.Kind, Tone: tones[note.Kind]}, note.String()})
	}
	return []block{b}
}
