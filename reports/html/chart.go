package html

import (
	"bytes"
	"image/color"
	"math"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/lockbench/lockbench/internal/wording"
)

// A chart is narrow enough to be read on a phone, and two fit across a laptop.
const (
	chartWidth vg.Length = 460
	margin     vg.Length = 8
	textSize   vg.Length = 11
	lineHeight vg.Length = 16
	// lineColumns is how many terminal columns of text fit across a chart. The
	// built-in fonts cannot measure Chinese, so users' text is measured in
	// columns, and always set from its left end.
	lineColumns = 72
)

var (
	ink    = color.RGBA{0x1c, 0x24, 0x30, 0xff}
	soft   = color.RGBA{0x56, 0x60, 0x70, 0xff}
	rule   = color.RGBA{0xe2, 0xe5, 0xea, 0xff}
	blue   = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	sky    = color.RGBA{0x9c, 0xc9, 0xe8, 0xff}
	red    = color.RGBA{0xc2, 0x3b, 0x22, 0xff}
	blush  = color.RGBA{0xf6, 0xb8, 0xad, 0xff}
	amber  = color.RGBA{0xb8, 0x7a, 0x00, 0xff}
	straw  = color.RGBA{0xfb, 0xe9, 0xbd, 0xff}
	green  = color.RGBA{0x00, 0x87, 0x62, 0xff}
	purple = color.RGBA{0x9a, 0x4f, 0x96, 0xff}
)

// chart is a title over one or more plots, with a legend under them.
type chart struct {
	title  string
	panels []panel
	legend []key
	err    error // of data that could not be plotted
}

type panel struct {
	*plot.Plot
	height vg.Length
	// yLabel is drawn by the chart: the library misplaces it on a log scale.
	yLabel string
}

// key is one entry of a legend.
type key struct {
	label  string
	sample painter
}

// painter draws on a canvas. As a plot.Plotter it is given the data area.
type painter func(c draw.Canvas, p *plot.Plot)

func (f painter) Plot(c draw.Canvas, p *plot.Plot) { f(c, p) }

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// write sets one line of text, from x and centred on y.
func write(c draw.Canvas, x, y vg.Length, colour color.Color, line string) {
	c.FillText(lettering(textSize, colour), vg.Point{X: x, Y: y + 1}, line)
}

func lettering(size vg.Length, colour color.Color) text.Style {
	return text.Style{Color: colour, Font: sans(size), YAlign: text.YCenter, Handler: plot.DefaultTextHandler}
}

// clip makes users' text one printable line of at most so many columns. The
// middle gives way, since labels differ most at their ends.
func clip(line string, columns int) string {
	line = wording.Printable(line)
	over := ansi.StringWidth(line) - columns
	if over <= 0 {
		return line
	}
	return ansi.Truncate(line, columns/2, "") + ansi.TruncateLeft(line, columns/2+over+1, "…")
}

// box fills a rectangle.
func box(c draw.Canvas, x0, y0, x1, y1 vg.Length, fill color.Color) {
	c.FillPolygon(fill, []vg.Point{{X: x0, Y: y0}, {X: x1, Y: y0}, {X: x1, Y: y1}, {X: x0, Y: y1}})
}

func stroke(colour color.Color, width vg.Length, dashes ...vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: colour, Width: width, Dashes: dashes}
}

// panel adds a plot under the chart's others.
func (c *chart) panel(height vg.Length, xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	p.X.Label.Text = xLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.TextStyle.Color = sans(textSize), soft
		axis.Tick.Label.Font, axis.Tick.Label.Color = sans(textSize), soft
		axis.Color, axis.Tick.Color = soft, soft
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 4, 4
	}
	c.panels = append(c.panels, panel{p, height, yLabel})
	return p
}

// svg draws the chart as a standalone file.
func (c *chart) svg() ([]byte, error) {
	if c.err != nil {
		return nil, c.err
	}
	title := strings.Split(ansi.Wrap(clip(c.title, 2*lineColumns), lineColumns-2, ""), "\n")
	across := c.keysAcross()
	height := 3*margin + lineHeight*vg.Length(len(title)+(len(c.legend)+across-1)/across)
	for _, p := range c.panels {
		height += p.height + margin
	}
	canvas := vgsvg.New(chartWidth, height)
	whole := draw.New(canvas)
	box(whole, 0, 0, chartWidth, height, color.White)

	y := height - margin
	for _, line := range title {
		whole.FillText(lettering(textSize+2, ink), vg.Point{X: margin, Y: y - lineHeight/2}, line)
		y -= lineHeight
	}
	y = c.drawPanels(whole, y-margin)
	for i, k := range c.legend {
		x := margin + (chartWidth-2*margin)*vg.Length(i%across)/vg.Length(across)
		middle := y - lineHeight*(vg.Length(i/across)+0.5)
		k.sample(area(whole, x, middle-5, x+26, middle+5), nil)
		write(whole, x+32, middle, ink, clip(k.label, lineColumns-6))
	}

	var file bytes.Buffer
	if _, err := canvas.WriteTo(&file); err != nil {
		return nil, err
	}
	return []byte(fonts.Replace(file.String())), nil
}

// fonts names the typeface once, with others of the same widths to fall back on.
var fonts = strings.NewReplacer(
	`style="font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, `style="`,
	`<svg `, `<svg font-family="Liberation Sans,Arial,Helvetica,sans-serif" `)

func area(c draw.Canvas, x0, y0, x1, y1 vg.Length) draw.Canvas {
	c.Rectangle = vg.Rectangle{Min: vg.Point{X: x0, Y: y0}, Max: vg.Point{X: x1, Y: y1}}
	return c
}

// drawPanels draws from y down, with the data areas in line, and returns where it ended.
func (c *chart) drawPanels(whole draw.Canvas, y vg.Length) vg.Length {
	inside := draw.Crop(whole, margin, -margin, 0, 0)
	if c.panels[0].yLabel != "" {
		inside.Min.X += lineHeight
	}
	left, right := inside.Min.X, inside.Max.X
	for _, p := range c.panels {
		data := p.DataCanvas(inside)
		left, right = max(left, data.Min.X), min(right, data.Max.X)
	}
	for _, p := range c.panels {
		data := p.DataCanvas(inside)
		frame := area(whole, inside.Min.X+left-data.Min.X, y-p.height, inside.Max.X+right-data.Max.X, y)
		p.Draw(frame)
		upright := lettering(textSize, soft)
		upright.Rotation, upright.XAlign = math.Pi/2, text.XCenter
		data = p.DataCanvas(frame)
		whole.FillText(upright, vg.Point{X: margin + textSize/2, Y: data.Center().Y}, p.yLabel)
		y -= p.height + margin
	}
	return y
}

// keysAcross is how many entries of the legend fit on a line.
func (c *chart) keysAcross() int {
	widest := 0
	for _, k := range c.legend {
		widest = max(widest, ansi.StringWidth(k.label))
	}
	return max(1, lineColumns/(widest+6))
}
