package html

import (
	"fmt"
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

const (
	// mostDeadlocks bounds the loads that get a drawing of one.
	mostDeadlocks = 6
	// mostWaits bounds the requests of a deadlock that are drawn.
	mostWaits = 4
)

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
