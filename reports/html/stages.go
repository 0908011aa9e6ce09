package html

import (
	"cmp"
	"fmt"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// mostStaged bounds the loads whose stages are plotted.
const mostStaged = 12

// stages lays out the loads whose rate has stages.
func (p *Page) stages(s *summary.Summary) []block {
	figures := tables.Stages(s)
	if len(figures) == 0 {
		return nil
	}
	staged := lists.Filter(s.Groups, func(g *summary.Group) bool { return len(g.Stages) > 0 && g.Shown() != nil })
	plots := block{Text: wording.When(len(staged) > mostStaged, fmt.Sprintf("The plots show the first %d of %d.", mostStaged, len(staged)))}
	for _, g := range staged[:min(len(staged), mostStaged)] {
		plots.Figures = append(plots.Figures, p.figure(offeredAndServed("Offered and served: "+cmp.Or(g.Seller(), g.Title), g.Shown()),
			p.once("A request is served when it gets its lock, even if the item is then sold out. Where the lines part, the backlog grows.")))
	}
	return []block{plots, {Tables: figures}}
}

// offeredAndServed draws the arrivals and the grants over the backlog, against time.
func offeredAndServed(title string, t *result.Trial) *chart {
	c := &chart{title: title}
	rates, backlog := c.panel(135, "", "requests a second"), c.panel(115, "seconds after the warm-up", "backlog")
	var offered, served, waiting plotter.XYs
	var endMS float64
	for _, interval := range t.Intervals {
		at, seconds := (interval.StartMS+interval.EndMS)/2/1000, (interval.EndMS-interval.StartMS)/1000
		offered = append(offered, plotter.XY{X: at, Y: stats.Ratio(float64(interval.Arrivals), seconds)})
		served = append(served, plotter.XY{X: at, Y: interval.GrantsPerSecond})
		waiting = append(waiting, plotter.XY{X: at, Y: float64(interval.Backlog)})
		endMS = interval.EndMS
	}
	for _, p := range []*plot.Plot{rates, backlog} {
		p.Add(faultBands(t.Faults), grid())
	}
	every := len(t.Intervals)/5 + 1
	c.line(rates, pens[1], offered, every)
	c.line(rates, pens[0], served, every)
	c.line(backlog, pens[3], waiting, every)
	c.legend = []key{pens[1].key("offered"), pens[0].key("served"), pens[3].key("backlog")}
	if t.SoldOutMS > 0 {
		mark := painter(func(c draw.Canvas, _ *plot.Plot) {
			c.StrokeLine2(stroke(purple, 1.25, 3, 2), c.Center().X, c.Min.Y, c.Center().X, c.Max.Y)
		})
		rates.Add(painter(func(c draw.Canvas, p *plot.Plot) {
			x := onAxis(c, p, t.SoldOutMS)
			mark(area(c, x, c.Min.Y, x, c.Max.Y), p)
		}))
		c.legend = append(c.legend, key{"sold out", mark})
	}
	if len(t.Faults) > 0 {
		c.legend = append(c.legend, key{"a fault", band})
	}
	fromZero(&rates.Y, 1.1*rates.Y.Max, wording.Short)
	fromZero(&backlog.Y, max(5, 1.1*backlog.Y.Max), wording.Short)
	fromZero(&rates.X, endMS/1000, wording.Digits)
	fromZero(&backlog.X, endMS/1000, wording.Digits)
	return c
}
