package html

import (
	"fmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// mostSearches bounds the capacity searches that are plotted.
const mostSearches = 12

func (p *Page) capacity(searches []summary.Search) []block {
	if len(searches) == 0 {
		return nil
	}
	plots, steps := block{Text: tables.OpenLoop}, block{}
	if len(searches) > mostSearches {
		plots.Text += fmt.Sprintf(" The plots show the first %d of %d searches.", mostSearches, len(searches))
		steps.Fold = "The steps of every search"
	}
	for i, s := range searches {
		if i < mostSearches {
			plots.Figures = append(plots.Figures, p.figure(loadCurve(s), s.Sentence()))
		}
		steps.Tables = append(steps.Tables, tables.Capacity(s))
	}
	return []block{plots, steps}
}

// loadCurve draws latency against offered load, and marks the capacity.
func loadCurve(s summary.Search) *chart {
	c := &chart{title: "Latency against offered load: " + s.Title}
	p := c.panel(240, "arrivals a second (log scale)", "wait (log scale)")
	p.Add(grid())
	for i, series := range []struct {
		label string
		ms    func(*summary.Group) float64
	}{
		{"p50", func(g *summary.Group) float64 { return g.Acquire.P50 }},
		{"p99", func(g *summary.Group) float64 { return g.Acquire.P99 }},
		{"p99.9", func(g *summary.Group) float64 { return g.Acquire.P999 }},
		{"p99 of service time", func(g *summary.Group) float64 { return g.Service.P99 }},
	} {
		var points plotter.XYs
		for _, g := range s.Steps {
			if series.ms(g) > 0 && g.Params.Open() {
				points = append(points, plotter.XY{X: g.Params.Rate, Y: series.ms(g)})
			}
		}
		c.line(p, pens[i], points, 1)
		c.legend = append(c.legend, pens[i].key(series.label))
	}
	if s.Best != nil && s.Best.Params.Open() {
		limit := stroke(ink, 1, 3, 2)
		p.Add(painter(func(c draw.Canvas, p *plot.Plot) {
			x := c.X(p.X.Norm(s.Best.Params.Rate))
			c.StrokeLine2(limit, x, c.Min.Y, x, c.Max.Y)
		}))
		c.legend = append(c.legend, key{"highest to meet " + s.Objective, func(c draw.Canvas, _ *plot.Plot) {
			c.StrokeLine2(limit, c.Center().X, c.Min.Y, c.Center().X, c.Max.Y)
		}})
	}
	logTime(&p.Y)
	logarithmic(&p.X, max(s.Steps[0].Params.Rate, 1e-3), max(s.Steps[len(s.Steps)-1].Params.Rate, 1e-3), wording.Short)
	return c
}
