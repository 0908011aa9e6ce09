package html

import (
	"fmt"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

const (
	// mostMoments bounds the points of a line over time.
	mostMoments = 120
	// mostFaulted bounds the loads with faults that are drawn over time.
	mostFaulted = 12
	// mostNamedFaults is how many faults a plot can number and name.
	mostNamedFaults = 8

	overTimeCaption = "One repetition of each: one that failed or broke exclusion, or else the median. A gap in a wait means that no request ended."
)

// faults lays out the loads that had faults or outages.
func (p *Page) faults(s *summary.Summary) []block {
	outages := tables.Outages(s)
	if len(outages) == 0 {
		return nil
	}
	faulted := slices.DeleteFunc(slices.Clone(s.Groups), func(g *summary.Group) bool {
		return g.Params.Scripted() || !g.Disturbed() || g.Shown() == nil
	})
	var plots block
	evidence := block{Fold: "What each fault did, with its evidence"}
	if len(faulted) > mostFaulted {
		plots.Text = fmt.Sprintf("The plots show the first %d of %d.", mostFaulted, len(faulted))
	}
	for _, g := range faulted[:min(len(faulted), mostFaulted)] {
		t := g.Shown()
		plots.Figures = append(plots.Figures, p.figure(plotOverTime("Over time: "+g.Title, []*summary.Group{g}),
			fmt.Sprintf("Repetition %d. A band runs from a fault's strike until it was undone. A red bar is a time in which the lock could not grant a free key. "+
				"A gap in the wait means that no request ended.", t.Repetition)))
		for _, table := range tables.Faults(t) {
			table.Title = g.Title + ": " + table.Title
			evidence.Tables = append(evidence.Tables, table)
		}
	}
	if len(evidence.Tables) == 0 {
		return []block{{Tables: outages}, plots}
	}
	return []block{{Tables: outages}, plots, evidence}
}

// plotOverTime draws throughput over latency, against time. Every group must have a
// repetition to show. The first one's faults and outages are marked.
func plotOverTime(title string, groups []*summary.Group) *chart {
	c := &chart{title: title}
	rates, waits := c.panel(125, "", "grants a second"), c.panel(150, "seconds after the warm-up", "p99 wait (log)")
	faults, outages := groups[0].Shown().Faults, groups[0].Shown().Outages
	rates.Add(faultBands(faults), grid(), outageBars(outages))
	waits.Add(faultBands(faults), grid(), outageBars(outages))
	var endMS float64
	for i, g := range groups {
		moments := summary.OverTime(g.Shown(), mostMoments)
		every := len(moments)/5 + 1
		var rate, wait plotter.XYs
		for _, m := range moments {
			at := (m.StartMS + m.EndMS) / 2 / 1000
			rate = append(rate, plotter.XY{X: at, Y: m.GrantsPerSecond})
			endMS = max(endMS, m.EndMS)
			if m.P99MS > 0 {
				wait = append(wait, plotter.XY{X: at, Y: m.P99MS})
			} else {
				c.line(waits, pens[i], wait, every)
				wait = nil
			}
		}
		c.line(rates, pens[i], rate, every)
		c.line(waits, pens[i], wait, every)
		c.legend = append(c.legend, pens[i].key(g.Label.String()))
	}
	if len(outages) > 0 {
		c.legend = append(c.legend, key{"unavailable", outageBar})
	}
	if len(faults) > mostNamedFaults {
		c.legend = append(c.legend, key{fmt.Sprintf("a fault: there were %d", len(faults)), band})
	} else {
		for i, f := range faults {
			c.legend = append(c.legend, key{fmt.Sprintf("%d: %s at %s", i+1, summary.FaultOnNode(f), wording.Span(f.AtMS)), faultMark(f)})
		}
		rates.Add(faultNumbers(faults))
	}
	fromZero(&rates.Y, 1.2*rates.Y.Max, wording.Short)
	logTime(&waits.Y)
	fromZero(&rates.X, endMS/1000, wording.Digits)
	fromZero(&waits.X, endMS/1000, wording.Digits)
	return c
}

func band(c draw.Canvas, _ *plot.Plot) {
	box(c, c.Min.X, c.Min.Y, c.Max.X, c.Max.Y, straw)
	c.StrokeLine2(stroke(amber, 0.75), c.Min.X, c.Min.Y, c.Min.X, c.Max.Y)
}

// faultMark is a band for a fault that lockbench struck, and a dashed line for one
// that it only saw.
func faultMark(f result.Fault) painter {
	if !f.Noticed {
		return band
	}
	return func(c draw.Canvas, _ *plot.Plot) {
		c.StrokeLine2(stroke(purple, 1.25, 3, 2), c.Min.X, c.Min.Y, c.Min.X, c.Max.Y)
	}
}

// outageBar runs along the foot of its area, so that it hides no fault's band.
func outageBar(c draw.Canvas, _ *plot.Plot) {
	box(c, c.Min.X, c.Min.Y, max(c.Max.X, c.Min.X+1), c.Min.Y+5, red)
}

func outageBars(outages []result.Outage) painter {
	return func(c draw.Canvas, p *plot.Plot) {
		for _, o := range outages {
			outageBar(area(c, onAxis(c, p, o.FromMS), c.Min.Y, onAxis(c, p, o.ToMS), c.Max.Y), p)
		}
	}
}

// onAxis is where a time falls on a plot over time, or else the nearer end.
func onAxis(c draw.Canvas, p *plot.Plot, ms float64) vg.Length {
	return c.X(min(max(p.X.Norm(ms/1000), 0), 1))
}

func faultBands(faults []result.Fault) painter {
	return func(c draw.Canvas, p *plot.Plot) {
		for _, f := range faults {
			faultMark(f)(area(c, onAxis(c, p, f.AtMS), c.Min.Y, onAxis(c, p, max(f.AtMS, f.HealedMS)), c.Max.Y), p)
		}
	}
}

// faultNumbers ties the bands to the legend. Numbers that would collide are set in a row.
func faultNumbers(faults []result.Fault) painter {
	return func(c draw.Canvas, p *plot.Plot) {
		var free vg.Length
		for i, f := range faults {
			x := max(free, onAxis(c, p, f.AtMS)+2)
			write(c, x, c.Max.Y-6, ink, fmt.Sprint(i+1))
			free = x + 9
		}
	}
}
