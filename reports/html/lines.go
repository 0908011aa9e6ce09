package html

import (
	"errors"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// pen is the look of one series. Any two differ in dashes and marker as well
// as in colour.
type pen struct {
	line   draw.LineStyle
	marker draw.GlyphDrawer
}

var pens = []pen{
	{stroke(blue, 1.5), draw.CircleGlyph{}},
	{stroke(amber, 1.5, 6, 2), draw.BoxGlyph{}},
	{stroke(green, 1.5, 2, 2), draw.PyramidGlyph{}},
	{stroke(red, 1.5, 7, 2, 2, 2), draw.RingGlyph{}},
	{stroke(purple, 1.5, 4, 4), draw.SquareGlyph{}},
	{stroke(ink, 1, 10, 3), draw.CrossGlyph{}},
}

func (p pen) glyph() draw.GlyphStyle {
	return draw.GlyphStyle{Color: p.line.Color, Radius: 2.8, Shape: p.marker}
}

// key is the pen's entry in a legend.
func (p pen) key(label string) key {
	return key{label, func(c draw.Canvas, _ *plot.Plot) {
		c.StrokeLine2(p.line, c.Min.X, c.Center().Y, c.Max.X, c.Center().Y)
		c.DrawGlyph(p.glyph(), c.Center())
	}}
}

// line joins the points. It marks the first, the last and one in every so many.
func (c *chart) line(on *plot.Plot, with pen, points plotter.XYs, every int) {
	line, err := plotter.NewLine(points)
	if err != nil {
		c.err = errors.Join(c.err, err)
		return
	}
	line.LineStyle = with.line
	on.Add(line, painter(func(canvas draw.Canvas, p *plot.Plot) {
		x, y := p.Transforms(&canvas)
		for i, point := range points {
			if i%every == 0 || i == len(points)-1 {
				canvas.DrawGlyphNoClip(with.glyph(), vg.Point{X: x(point.X), Y: y(point.Y)})
			}
		}
	}))
}
