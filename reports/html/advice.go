package html

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

var statusTones = map[advise.Status]tables.Tone{
	advise.Recommended: tables.Good, advise.Rejected: tables.Bad, advise.RuledOut: tables.Quiet, advise.Undecided: tables.Doubtful,
}

// BuildAdvice lays out the adviser's page. r has the trials that it ran.
func BuildAdvice(a *advise.Advice, r *result.Results) (*Page, error) {
	s, err := summary.Of(r)
	if err != nil {
		return nil, err
	}
	p := &Page{document: document{Title: "lockbench advise", Headline: a.Headline, Tone: tables.ToneOf(a.Outcome), Command: s.Command}}
	p.Facts = append(s.Facts, summary.Fact{Name: "Measured", Value: wording.Count(len(r.Trials), "trial") + " in " + advise.AboutMS(result.MS(a.Took))})
	for _, text := range a.Next {
		p.Findings = append(p.Findings, summary.Finding{Topic: "next", Text: text})
	}
	if c := a.Choice; c != nil {
		p.Answer = []tables.Table{choiceTable(c)}
		p.Findings = []summary.Finding{
			{Topic: "your load", Text: wording.Capitalize(c.Confirmation().Seen) + "."},
			{Topic: "contention", Text: wording.Capitalize(c.Contention().Seen) + "."},
			{Topic: "survives", Text: cmp.Or(factNames(c.Survives), "No fault was asked for") + "."},
			{Topic: "uncovered", Text: factNames(c.Uncovered) + "."},
		}
		p.chapter("Faults and trials", coverage(c))
		p.chapter("To deploy it", block{Heading: "redis.conf", Code: c.Config}, block{Fold: "plan.yaml, which repeats those trials in CI", Code: c.Plan})
	}
	if way := a.WayOut; way != nil {
		p.Answer = []tables.Table{factTable(adviceTable("", "", advise.WayOutTitle), way.Facts)}
		if way.Trial != nil {
			p.chapter("To repeat the atomic update", block{Code: wording.Printable(way.Trial.Command)})
		}
	}
	p.chapter("What was asked", block{Tables: []tables.Table{factTable(adviceTable("", "demand", "value"), a.Asked)}})
	p.chapter("Options", optionBlocks(a)...)
	p.chapter("Choosing the TTL", p.ttlBlocks(a)...)
	p.chapter("Choosing fsync", p.fsyncBlocks(a.Modes)...)
	p.chapter("The risk that remains", listed("risk", a.Risks)...)
	p.chapter("Notes", listed("note", a.Notes)...)
	if p.err != nil {
		return nil, p.err
	}
	return p, nil
}

func adviceTable(title string, columns ...string) tables.Table {
	t := tables.Table{Title: title}
	for _, name := range columns {
		t.Columns = append(t.Columns, tables.Column{Name: name})
	}
	return t
}

// factTable adds a row to t for each fact.
func factTable(t tables.Table, facts []advise.Fact) tables.Table {
	for _, f := range facts {
		t.Rows = append(t.Rows, plainCells(f.Name, f.Value))
	}
	return t
}

func factNames(facts []advise.Fact) string {
	var names []string
	for _, f := range facts {
		names = append(names, f.Name)
	}
	return strings.Join(names, ", ")
}

func plainCells(texts ...string) (cells []tables.Cell) {
	for _, text := range texts {
		cells = append(cells, tables.Cell{Text: text})
	}
	return cells
}

func listed(lead string, texts []string) []block {
	if len(texts) == 0 {
		return nil
	}
	var b block
	for i, text := range texts {
		b.Items = append(b.Items, item{tables.Cell{Text: lead + " " + strconv.Itoa(i+1)}, text})
	}
	return []block{b}
}

func choiceTable(c *advise.Choice) tables.Table {
	t := adviceTable("", "setting", "value", "why")
	for _, f := range c.Facts {
		t.Rows = append(t.Rows, plainCells(f.Name, f.Value, wording.Capitalize(f.Why)+"."))
	}
	return t
}

func coverage(c *advise.Choice) (b block) {
	proofs := adviceTable("The trials that it passed", "trial", "seen")
	for _, proof := range c.Proofs {
		proofs.Rows = append(proofs.Rows, plainCells(proof.Trial.Params.Name, proof.Seen))
	}
	if len(c.Survives) > 0 {
		b.Tables = append(b.Tables, factTable(adviceTable("It survives", "fault", "what that means"), c.Survives))
	}
	b.Tables = append(b.Tables, factTable(adviceTable("It does not cover", "fault", "why"), c.Uncovered), proofs)
	return b
}

func optionBlocks(a *advise.Advice) []block {
	t := adviceTable("", "design, cheapest first", "outcome", "why")
	t.Notes = []string{"A trial showed each rejected option failing. An option that is ruled out was not shown to fail: arithmetic or its design excludes it."}
	if a.Dearer > 0 {
		t.Notes = append(t.Notes, "Not measured: "+wording.Count(a.Dearer, "dearer design")+".")
	}
	commands := block{Fold: "The commands that repeat these measurements"}
	for _, alike := range lists.Partition(a.Options, advise.Option.Sentence) {
		o := alike[0]
		design := tables.Cell{Text: o.Design.String()}
		if others := lists.Map(alike[1:], func(o advise.Option) string { return o.Design.String() }); len(others) > 0 {
			design.Aside = "(also " + wording.List(others, 3) + ")"
		}
		t.Rows = append(t.Rows, []tables.Cell{design, {Text: string(o.Status), Tone: statusTones[o.Status]}, {Text: o.Sentence()}})
	}
	for _, o := range a.Options {
		if o.Trial != nil {
			commands.Code += fmt.Sprintf("# %v\n%s\n", o.Design, wording.Printable(o.Trial.Command))
		}
	}
	blocks := []block{{Text: advise.Cheapest, Tables: []tables.Table{t}}}
	if commands.Code != "" {
		blocks = append(blocks, commands)
	}
	return blocks
}

func (p *Page) ttlBlocks(a *advise.Advice) []block {
	plots := block{
		Text: "A short TTL lets slow work outlast its lease. A long one leaves a crashed holder's key locked.",
		Figures: []figure{p.figure(overrunChart(a),
			"The line is the share of your work that takes longer than the TTL, with no renewal. Its dashed part is extrapolated, not measured.")},
	}
	if len(a.Blocked) > 0 {
		plots.Figures = append(plots.Figures, p.figure(blockedChart(a),
			"From the crash of a holder to the next grant of its key. The last point is the recommendation; the others are lua on a single node."))
	}
	if len(a.Overruns) == 0 {
		return []block{plots}
	}
	t := adviceTable("The prediction, checked at short TTLs", "TTL", "predicted", "measured", "the two")
	t.Notes = []string{"An overrun is a release that found its key expired in Redis. The prediction is a range, since round trips and late timers use up part of a lease."}
	for _, o := range a.Overruns {
		low, high := o.Measured.Interval()
		verdict := tables.Cell{Text: "disagree", Tone: tables.Bad}
		if o.Agrees() {
			verdict = tables.Cell{Text: "agree", Tone: tables.Good}
		}
		measured := tables.Cell{
			Text:  advise.Percent(o.Measured.Value()),
			Aside: fmt.Sprintf("(%d of %d; 99%% interval %s to %s)", o.Measured.Count, o.Measured.Of, advise.Percent(low), advise.Percent(high)),
		}
		t.Rows = append(t.Rows, append(plainCells(wording.Span(result.MS(o.TTL)), advise.Percent(o.Low)+" to "+advise.Percent(o.High)), measured, verdict))
	}
	return []block{plots, {Tables: []tables.Table{t}}}
}

func (p *Page) fsyncBlocks(modes []advise.Mode) []block {
	if len(modes) == 0 {
		return nil
	}
	t := adviceTable("", "fsync", "longest loss window", "grants/s", "p99 wait")
	t.Notes = []string{
		"Each figure is one short trial, so small differences are noise. Grants/s is a closed loop of 64 clients, each on its own key; the p99 is at your load.",
		"Under no, a real kernel writes back by itself, on Linux within about half a minute; that is not emulated.",
	}
	for _, m := range modes {
		window := advise.AboutMS(result.MS(m.LossWindow))
		if m.Unbounded() {
			window = "all that was written, " + window
		}
		peak, p99 := "not measured", "not measured"
		if m.Peak != nil {
			peak = advise.About(m.Peak.GrantsPerSecond)
		}
		if m.Load != nil {
			p99 = advise.AboutMS(m.Load.Acquire.P99)
		}
		row := plainCells(string(m.Fsync), window, peak, p99)
		row[1].Aside = fmt.Sprintf("(%d of %d power losses lost writes)", m.Losses, m.Strikes)
		t.Rows = append(t.Rows, row)
	}
	const caption = "An arrow means that the mode lost all that the trial had written, so its window is longer still."
	return []block{{
		Text:   "Measured with lua on a single node. The loss window is how far back a power loss took acknowledged writes: a lock granted within it is forgotten.",
		Tables: []tables.Table{t},
		Figures: []figure{
			p.figure(modeChart("Throughput against the loss window", "peak grants a second", wording.Short, modes,
				func(m advise.Mode) *result.Trial { return m.Peak }, func(t *result.Trial) float64 { return t.GrantsPerSecond }), caption),
			p.figure(modeChart("p99 wait at your load against the loss window", "p99 wait", wording.Span, modes,
				func(m advise.Mode) *result.Trial { return m.Load }, func(t *result.Trial) float64 { return t.Acquire.P99 }), "The wait includes any queue for a key."),
		},
	}}
}
