package html

import (
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// bar is one row of a bar chart. Neighbours with the same heading share it.
type bar struct {
	heading, label string
	value          stats.Spread // a whisker shows its range, if it has one
	text           string       // at the bar's end
	fill           color.Color
}

// mostBars bounds a bar chart.
const mostBars = 24

// barChart draws horizontal bars from 0, each named and with its value in writing.
func barChart(title, unit string, bars []bar) *chart {
	const rowHeight = 17
	var rows []int // of each bar, from the top
	var ticks plot.ConstantTicks
	row, top := 0, 0.0
	for i, b := range bars {
		if b.heading != "" && (i == 0 || b.heading != bars[i-1].heading) {
			row++
		}
		rows = append(rows, row)
		top = max(top, b.value.Median, b.value.Max)
		ticks = append(ticks, plot.Tick{Value: -float64(row) - 0.5, Label: clip(b.label, 22) + " "})
		row++
	}
	c := &chart{title: title}
	p := c.panel(rowHeight*vg.Length(row)+40, unit, "")
	p.Add(painter(func(canvas draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&canvas)
		for i, b := range bars {
			middle := y(-float64(rows[i]) - 0.5)
			if i == 0 && rows[i] > 0 || i > 0 && rows[i] > rows[i-1]+1 {
				write(canvas, x(0)+4, middle+rowHeight-2, ink, clip(b.heading, lineColumns-14))
			}
			box(canvas, x(0), middle-6, x(b.value.Median), middle+6, b.fill)
			if low, high := x(b.value.Min), x(b.value.Max); b.value.N > 1 {
				canvas.StrokeLines(stroke(ink, 1), []vg.Point{
					{X: low, Y: middle - 3}, {X: low, Y: middle + 3}, {X: low, Y: middle},
					{X: high, Y: middle}, {X: high, Y: middle + 3}, {X: high, Y: middle - 3},
				})
			}
			write(canvas, x(max(b.value.Median, b.value.Max))+4, middle, soft, b.text)
		}
	}))
	// The longest text must fit past the longest bar.
	longest := 0
	for _, b := range bars {
		longest = max(longest, len(b.text))
	}
	fromZero(&p.X, top/(1-min(0.5, float64(longest+2)/60)), wording.Short)
	p.Y.Min, p.Y.Max, p.Y.Tick.Marker, p.Y.Tick.Length = -float64(row)-0.2, 0, ticks, 0
	return c
}
