package html

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// speed lays out each section: its table, then its plots. The more sections
// there are, the fewer plots each gets.
func (p *Page) speed(sections []summary.Section) (blocks []block) {
	for i, s := range sections {
		table := tables.Speed(s)
		if !slices.ContainsFunc(sections[:i], func(earlier summary.Section) bool { return earlier.Open == s.Open }) {
			table.Notes = append(table.Notes, tables.Loop(s))
		}
		timed := slices.DeleteFunc(slices.Clone(s.Groups), func(g *summary.Group) bool { return g.Rate.N == 0 })
		blocks = append(blocks,
			block{Tables: []tables.Table{table}},
			block{Fold: "What a grant cost, and how fairly grants were shared", Tables: []tables.Table{untitled(tables.Costs(s))}},
			p.speedPlots(s.Title(), timed, min(4, max(1, 12/len(sections)))))
	}
	return blocks
}

func untitled(t tables.Table) tables.Table {
	t.Title = ""
	return t
}

func (p *Page) speedPlots(title string, groups []*summary.Group, mostSets int) (b block) {
	if len(groups) == 0 {
		return b
	}
	bars := slices.Concat(summary.AcrossFsync(groups)...)
	bars = bars[:min(len(bars), mostBars)]
	caption := ""
	if slices.ContainsFunc(bars, func(g *summary.Group) bool { return g.Rate.N > 1 }) {
		caption = p.once("A bar is the median of the repetitions, and its whisker runs from the slowest to the fastest.")
	}
	b.Figures = append(b.Figures, p.figure(throughput("Throughput: "+title, bars), caption))

	sets := summary.Sets(groups, len(pens))
	sets = sets[:min(len(sets), mostSets)]
	drawn := slices.Concat(sets...)
	var timePlots []figure
	for _, set := range sets {
		name := title
		if len(sets) > 1 {
			name += ", " + places(set)
		}
		b.Figures = append(b.Figures, p.figure(spectrum("Latency spectrum: "+name, set, drawn),
			p.once("The wait for the lock, over all repetitions. A line stops where its samples run out.")))
		// A load with faults or outages is drawn alone, beside them.
		if calm := slices.DeleteFunc(slices.Clone(set), func(g *summary.Group) bool { return g.Disturbed() || g.Shown() == nil }); len(calm) > 0 {
			timePlots = append(timePlots, p.figure(plotOverTime("Over time: "+name, calm), p.once(overTimeCaption)))
		}
	}
	b.Figures = append(b.Figures, timePlots...)
	if len(drawn) < len(groups) || len(bars) < len(groups) {
		b.Text = fmt.Sprintf("The bars show %d of these %s, and the lines %d. The table has them all.",
			len(bars), wording.Count(len(groups), "combination"), len(drawn))
	}
	return b
}

func places(groups []*summary.Group) string {
	var names []string
	for _, g := range groups {
		if !slices.Contains(names, g.Label.Place) {
			names = append(names, g.Label.Place)
		}
	}
	return strings.Join(names, ", ")
}

func throughput(title string, groups []*summary.Group) *chart {
	var bars []bar
	for _, g := range groups {
		b := bar{heading: strings.TrimSpace(g.Label.Place + " " + g.Label.Rest), value: g.Rate, text: wording.Short(g.Rate.Median), fill: sky}
		if g.Label.Fsync != "" {
			b.label = "fsync " + g.Label.Fsync
		}
		if g.Verdict != result.Held {
			b.text, b.fill = b.text+", "+g.Word(), blush
		}
		bars = append(bars, b)
	}
	return barChart(title, "grants a second", bars)
}

// spectrum draws the groups' waits on a scale that would hold those of all.
func spectrum(title string, groups, all []*summary.Group) *chart {
	c := &chart{title: title}
	p := c.panel(230, "percentile", "wait (log scale)")
	p.Add(grid())
	draw := func(label string, l result.Latency) {
		quantiles, err := summary.Spectrum(l)
		c.err = errors.Join(c.err, err)
		var points plotter.XYs
		for _, q := range quantiles {
			points = append(points, plotter.XY{X: q.Nines, Y: max(q.MS, shortestMS)})
		}
		with := pens[len(c.legend)]
		c.line(p, with, points, 10)
		c.legend = append(c.legend, with.key(label))
	}
	for _, g := range groups {
		draw(g.Label.String(), g.Acquire)
		if g.Service.Count > 0 && 2*len(groups) <= len(pens) {
			draw(g.Label.String()+", service time", g.Service)
		}
	}
	for _, g := range all {
		if g.Acquire.Count > 0 {
			p.Y.Min, p.Y.Max = min(p.Y.Min, g.Acquire.P50), max(p.Y.Max, g.Acquire.P9999)
		}
	}
	logTime(&p.Y)
	p.X.Min, p.X.Max = summary.MedianNines, 4
	p.X.Tick.Marker = plot.ConstantTicks{
		{Value: summary.MedianNines, Label: "p50"}, {Value: 1, Label: "p90"}, {Value: 2, Label: "p99"}, {Value: 3, Label: "p99.9"}, {Value: 4, Label: "p99.99"},
	}
	return c
}
