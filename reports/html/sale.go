package html

import (
	"cmp"
	"fmt"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

const (
	// mostStaged and mostDeadlocks bound the loads that get a plot of each kind.
	mostStaged    = 12
	mostDeadlocks = 6
	// mostWaits bounds the requests of a deadlock that are drawn.
	mostWaits = 4
)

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

// deadlocks draws one for each load that had any.
func (p *Page) deadlocks(s *summary.Summary) []block {
	var b block
	for _, g := range s.Groups {
		if d := g.Deadlock; d != nil && len(d.Waits) > 1 && len(b.Figures) < mostDeadlocks {
			f := p.figure(cycle(fmt.Sprintf("One of %s in %s", wording.Count(g.Deadlocks, "deadlock"), g.Title), d), summary.Cycle(d))
			f.Command = wording.Printable(g.Trials[0].Command)
			b.Figures = append(b.Figures, f)
		}
	}
	if len(b.Figures) == 0 {
		return nil
	}
	return []block{b}
}

// cycle draws a deadlock as a ring: each client waits for a key, which the next holds.
func cycle(title string, d *result.Deadlock) *chart {
	const halfWidth, halfHeight = 36, 11
	waits := d.Waits[:min(len(d.Waits), mostWaits)]
	var names []string
	for _, w := range waits {
		names = append(names, fmt.Sprintf("client %d", w.Client), "key "+clip(w.Wants, 8))
	}
	if more := len(d.Waits) - len(waits); more > 0 {
		names = append(names, fmt.Sprintf("%d more", more))
	}
	waitsFor, heldBy := stroke(red, 1.5, 4, 2), stroke(blue, 1.5)
	c := &chart{title: title}
	p := c.panel(vg.Length(100+30*len(waits)), "", "")
	p.HideAxes()
	p.X.Min, p.X.Max, p.Y.Min, p.Y.Max = 0, 1, 0, 1
	p.Add(painter(func(canvas draw.Canvas, _ *plot.Plot) {
		centre, size := canvas.Center(), canvas.Size()
		place := func(i int) vg.Point {
			sin, cos := math.Sincos(2 * math.Pi * float64(i) / float64(len(names)))
			return centre.Add(vg.Point{X: -vg.Length(cos) * (size.X/2 - 2*halfWidth), Y: vg.Length(sin) * (size.Y/2 - halfHeight - 2)})
		}
		for i, name := range names {
			at, fill, edge := place(i), sky, waitsFor
			if i%2 == 1 {
				fill, edge = straw, heldBy
			}
			// The arrow runs between the boxes, and stops short of each.
			way := place(i + 1).Sub(at)
			inBox := way.Scale(min((halfWidth+3)/abs(way.X), (halfHeight+3)/abs(way.Y)))
			arrow(canvas, edge, at.Add(inBox), place(i+1).Sub(inBox))
			outlined(area(canvas, at.X-halfWidth, at.Y-halfHeight, at.X+halfWidth, at.Y+halfHeight), fill, stroke(soft, 0.75))
			centred := lettering(textSize, ink)
			centred.XAlign = text.XCenter
			canvas.FillText(centred, vg.Point{X: at.X, Y: at.Y + 1}, name)
		}
	}))
	sample := func(style draw.LineStyle) painter {
		return func(c draw.Canvas, _ *plot.Plot) {
			arrow(c, style, vg.Point{X: c.Min.X, Y: c.Center().Y}, vg.Point{X: c.Max.X, Y: c.Center().Y})
		}
	}
	c.legend = []key{{"waits for", sample(waitsFor)}, {"is held by", sample(heldBy)}}
	return c
}

func abs(l vg.Length) vg.Length { return max(l, -l) }

func arrow(c draw.Canvas, style draw.LineStyle, from, to vg.Point) {
	way := to.Sub(from)
	along := way.Scale(7 / vg.Length(math.Hypot(float64(way.X), float64(way.Y))))
	base, across := to.Sub(along), vg.Point{X: -along.Y / 2, Y: along.X / 2}
	c.StrokeLines(style, []vg.Point{from, base})
	c.FillPolygon(style.Color, []vg.Point{to, base.Add(across), base.Sub(across)})
}
