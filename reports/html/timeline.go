package html

import (
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// timeline draws a violation. Leases last seconds and an overlap may last
// microseconds, so the events are spaced evenly, each over its true time.
func timeline(v summary.Example) *chart {
	const laneHeight = 26
	t := v.Timeline()
	c := &chart{title: fmt.Sprintf("%s in %s", summary.FaultName(string(v.Cause)), v.Group.Title)}
	p := c.panel(laneHeight*vg.Length(len(t.Lanes))+74, "events in order, timed from the second grant (not to scale)", "")
	p.Add(&plotter.Grid{Vertical: stroke(rule, 0.5)}, painter(func(canvas draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&canvas)
		at := func(ms float64) vg.Length {
			i, _ := slices.BinarySearch(t.Events, ms)
			return min(x(float64(i)), canvas.Max.X)
		}
		from, to := v.Overlap()
		overlap(area(canvas, at(from), y(-float64(t.Clients)), at(to), canvas.Max.Y), nil)
		for i, lane := range t.Lanes {
			middle := y(-float64(i) - 0.5)
			if len(lane.Stretches) == 0 {
				write(canvas, canvas.Min.X+6, middle, soft, "no fault")
			}
			for _, s := range lane.Stretches {
				look := looks[s.Kind]
				if s.Kind == summary.Leased && s.ToMS > t.Events[len(t.Events)-1] {
					look = leaseGoesOn
				}
				stretch := area(canvas, at(s.FromMS), middle-7, at(s.ToMS), middle+7)
				look(stretch, nil)
				name(stretch, canvas.Max.X, clip(s.Name, 34))
			}
		}
	}))

	var times, lanes plot.ConstantTicks
	for i, ms := range t.Events {
		label := wording.Span(ms - v.AtMS)
		if ms > v.AtMS {
			label = "+" + label
		}
		times = append(times, plot.Tick{Value: float64(i), Label: label})
	}
	for i, lane := range t.Lanes {
		lanes = append(lanes, plot.Tick{Value: -float64(i) - 0.5, Label: lane.Name + " "})
	}
	p.X.Min, p.X.Max, p.X.Tick.Marker = -0.4, float64(len(t.Events))-0.4, times
	p.X.Tick.Label.Rotation, p.X.Tick.Label.XAlign, p.X.Tick.Label.YAlign = math.Pi/4, text.XRight, text.YCenter
	p.X.Tick.Label.Font.Size = textSize - 1
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker, p.Y.Tick.Length = -float64(len(t.Lanes))-0.1, 0, lanes, 0

	for _, kind := range t.Kinds() {
		c.legend = append(c.legend, key{string(kind), looks[kind]})
	}
	danger := "both hold"
	if v.Cause == result.ReleaseBeforeCommit {
		danger = "stale count"
	}
	c.legend = append(c.legend, key{danger, overlap})
	return c
}

// name writes in a stretch if there is room, or else after it, or else before it.
func name(stretch draw.Canvas, edge vg.Length, label string) {
	x, width := stretch.Min.X, lettering(textSize, ink).Width(label)+6
	switch {
	case width <= stretch.Size().X:
	case stretch.Max.X+width <= edge:
		x = stretch.Max.X
	default:
		x -= width
	}
	write(stretch, x+3, stretch.Center().Y, ink, label)
}

// leaseGoesOn ends in an arrow, for a lease that outlasts the timeline.
func leaseGoesOn(c draw.Canvas, _ *plot.Plot) {
	tip := vg.Point{X: c.Max.X, Y: c.Min.Y - 1}
	c.StrokeLines(stroke(ink, 1), []vg.Point{{X: c.Min.X, Y: tip.Y}, tip},
		[]vg.Point{{X: tip.X - 4, Y: tip.Y + 3}, tip, {X: tip.X - 4, Y: tip.Y - 3}})
}

// looks paints each kind of stretch. They differ in shape as well as in colour.
var looks = map[summary.Activity]painter{
	summary.Asking: func(c draw.Canvas, _ *plot.Plot) {
		c.StrokeLine2(stroke(soft, 1.5, 1.5, 2), c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
	},
	summary.Holding: func(c draw.Canvas, _ *plot.Plot) {
		box(c, c.Min.X, c.Min.Y+2, max(c.Max.X, c.Min.X+2), c.Max.Y-2, blue)
	},
	summary.Releasing: func(c draw.Canvas, _ *plot.Plot) {
		outlined(draw.Crop(c, 0, 0, 2.5, -2.5), color.White, stroke(blue, 1))
	},
	summary.Committing: func(c draw.Canvas, _ *plot.Plot) {
		box(c, c.Min.X, c.Min.Y+4, max(c.Max.X, c.Min.X+2), c.Max.Y-4, green)
	},
	summary.Leased: func(c draw.Canvas, _ *plot.Plot) {
		c.StrokeLine2(stroke(ink, 1), c.Min.X, c.Min.Y-1, c.Max.X, c.Min.Y-1)
		c.StrokeLine2(stroke(ink, 1), c.Max.X, c.Min.Y-4, c.Max.X, c.Min.Y+2)
	},
	summary.Faulty: func(c draw.Canvas, _ *plot.Plot) { outlined(c, straw, stroke(amber, 1)) },
}

func overlap(c draw.Canvas, _ *plot.Plot) { outlined(c, blush, stroke(red, 1, 3, 2)) }

func outlined(c draw.Canvas, fill color.Color, edge draw.LineStyle) {
	box(c, c.Min.X, c.Min.Y, c.Max.X, c.Max.Y, fill)
	c.SetLineStyle(edge)
	c.Stroke(c.Path())
}
