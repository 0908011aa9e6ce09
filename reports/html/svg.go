package html

import (
	"fmt"
	"html/template"
	"image/color"
	"io"
)

// These write one SVG element each. style is further attributes, and is never a user's text.

func hex(c color.RGBA) string { return fmt.Sprintf("#%02x%02x%02x", c.R, c.G, c.B) }

func line(w io.Writer, x1, y1, x2, y2 float64, colour, style string) {
	fmt.Fprintf(w, `<path d="M%.1f %.1fL%.1f %.1f" stroke="%s" %s/>`, x1, y1, x2, y2, colour, style)
}

// path draws a small shape from a point. moves are relative to it.
func path(w io.Writer, x, y float64, moves, colour string) {
	fmt.Fprintf(w, `<path d="M%.1f %.1f%s" stroke="%s" stroke-width="1.8" fill="%[4]s"/>`, x, y, moves, colour)
}

func rectangle(w io.Writer, x, y, width, height float64, fill, edge string) {
	fmt.Fprintf(w, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="2" fill="%s" stroke="%s"/>`, x, y, width, height, fill, edge)
}

func label(w io.Writer, x, y float64, text, colour, style string) {
	if text != "" {
		fmt.Fprintf(w, `<text x="%.1f" y="%.1f" fill="%s" %s>%s</text>`, x, y, colour, style, template.HTMLEscapeString(text))
	}
}
