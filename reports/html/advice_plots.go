package html

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/wording"
)

// shareTicks label the overrun plot, whose axis ends at the first of them that
// is below the accepted risk.
var shareTicks = []plot.Tick{
	{Value: 1, Label: "all"}, {Value: 1e-2, Label: "1 in 100"}, {Value: 1e-4, Label: "1 in 10k"}, {Value: 1e-6, Label: "1 in 1M"},
	{Value: 1e-8, Label: "1 in 100M"}, {Value: 1e-10, Label: "1 in 10G"}, {Value: 1e-12, Label: "1 in 1T"}, {Value: 1e-14},
}

// trace draws a line with no markers, clipped to the plot, and adds its key.
func (c *chart) trace(on *plot.Plot, label string, style draw.LineStyle, points ...plotter.XY) {
	if len(points) < 2 {
		return
	}
	on.Add(painter(func(canvas draw.Canvas, p *plot.Plot) {
		(&plotter.Line{XYs: points, LineStyle: style}).Plot(canvas, p)
	}))
	c.legend = append(c.legend, key{label, func(c draw.Canvas, _ *plot.Plot) {
		c.StrokeLine2(style, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
	}})
}

// ttlPanel gives both plots against TTL one axis. Call finish once the other
// axis is set.
func (c *chart) ttlPanel(a *advise.Advice, yLabel string) (p *plot.Plot, finish func()) {
	p = c.panel(240, "TTL (log scale)", yLabel)
	p.Add(grid())
	logarithmic(&p.X, result.MS(a.Curve[0].TTL), result.MS(a.Curve[len(a.Curve)-1].TTL), wording.Span)
	x := p.X
	return p, func() {
		if p.X = x; a.Choice != nil {
			ttl := result.MS(a.Choice.Lease.TTL)
			c.trace(p, "recommended TTL", stroke(green, 1.5), plotter.XY{X: ttl, Y: p.Y.Min}, plotter.XY{X: ttl, Y: p.Y.Max})
		}
	}
}

func (c *chart) level(on *plot.Plot, label string, y float64) {
	c.trace(on, label, stroke(red, 1, 2, 2), plotter.XY{X: on.X.Min, Y: y}, plotter.XY{X: on.X.Max, Y: y})
}

func overrunChart(a *advise.Advice) *chart {
	c := &chart{title: "Overrun risk against TTL"}
	p, finish := c.ttlPanel(a, "holds that outlast the TTL (log scale)")
	ticks := shareTicks[:1+slices.IndexFunc(shareTicks, func(t plot.Tick) bool { return t.Value < a.Accepted })]
	floor := ticks[len(ticks)-1].Value
	p.Y.Min, p.Y.Max, p.Y.Scale, p.Y.Tick.Marker = floor, 1, plot.LogScale{}, plot.ConstantTicks(ticks)

	var points []plotter.XY
	known := 0
	for _, point := range a.Curve {
		if points = append(points, plotter.XY{X: result.MS(point.TTL), Y: point.Share}); !point.Extrapolated {
			known = len(points)
		}
	}
	c.trace(p, "predicted", stroke(blue, 1.5), points[:known]...)
	c.trace(p, "extrapolated", stroke(blue, 1.5, 5, 3), points[max(0, known-1):]...)
	if len(a.Overruns) > 0 {
		measured := pen{stroke(amber, 1.5), draw.CircleGlyph{}}
		p.Add(painter(func(canvas draw.Canvas, p *plot.Plot) {
			x, y := p.Transforms(&canvas)
			for _, o := range a.Overruns {
				low, high := o.Measured.Interval()
				at := x(result.MS(o.TTL))
				canvas.StrokeLine2(measured.line, at, y(max(low, floor)), at, y(high))
				canvas.DrawGlyphNoClip(measured.glyph(), vg.Point{X: at, Y: y(max(o.Measured.Value(), floor))})
			}
		}))
		c.legend = append(c.legend, measured.key("measured, 99% interval"))
	}
	c.level(p, "your limit", a.Accepted)
	finish()
	return c
}

func blockedChart(a *advise.Advice) *chart {
	c := &chart{title: "Time blocked after a crash, against TTL"}
	p, finish := c.ttlPanel(a, "time blocked (log scale)")
	var points plotter.XYs
	for _, b := range a.Blocked {
		points = append(points, plotter.XY{X: result.MS(b.TTL), Y: max(result.MS(b.For), 1)})
	}
	c.level(p, "your limit", result.MS(a.MaxBlocked))
	c.line(p, pens[0], points, 1)
	c.legend = append(c.legend, pens[0].key("measured"))
	logarithmic(&p.Y, p.Y.Min, 1.2*max(p.Y.Max, result.MS(a.MaxBlocked)), wording.Span)
	finish()
	return c
}

// modeChart marks a figure of each fsync mode's trial at that mode's loss window.
func modeChart(title, yLabel string, label func(float64) string, modes []advise.Mode,
	trial func(advise.Mode) *result.Trial, figure func(*result.Trial) float64,
) *chart {
	c := &chart{title: title}
	p := c.panel(220, "longest loss window", yLabel)
	p.Add(grid())
	var right, top float64
	for i, m := range modes {
		if trial(m) == nil {
			continue
		}
		point, with := plotter.XY{X: result.MS(m.LossWindow), Y: figure(trial(m))}, pens[len(modes)-1-i]
		right, top = math.Max(right, point.X), math.Max(top, point.Y)
		glyph := with.glyph()
		glyph.Radius = 4.5
		p.Add(painter(func(canvas draw.Canvas, p *plot.Plot) {
			x, y := p.Transforms(&canvas)
			at := vg.Point{X: x(point.X), Y: y(point.Y)}
			if canvas.DrawGlyphNoClip(glyph, at); m.Unbounded() {
				tip := at.Add(vg.Point{X: 26})
				canvas.StrokeLines(stroke(glyph.Color, 1.2), []vg.Point{at, tip}, []vg.Point{tip.Add(vg.Point{X: -5, Y: 3}), tip, tip.Add(vg.Point{X: -5, Y: -3})})
			}
		}))
		c.legend = append(c.legend, key{string(m.Fsync), func(c draw.Canvas, _ *plot.Plot) { c.DrawGlyph(glyph, c.Center()) }})
	}
	fromZero(&p.X, 1.15*right, wording.Span)
	fromZero(&p.Y, 1.15*top, label)
	return c
}
