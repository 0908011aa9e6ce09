// Package html writes results as one page that needs no other file, no network
// and no script. It only formats what packages result and summary have worked out.
package html

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"html/template"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/reports/internal/tables"
)

// Page is a report that is ready to be written.
type Page struct {
	// Plots has each of the page's plots as a file of its own.
	Plots []Plot

	document
	said []string // captions
	err  error    // of the plots that could not be drawn
}

// Plot is a standalone SVG file.
type Plot struct {
	Name string // unique in its page: lower-case ASCII, digits and hyphens, then .svg
	SVG  []byte
}

// document is what the template reads. All its strings are plain text.
type document struct {
	Title    string
	Headline string
	Tone     tables.Tone
	// Opening, if set, stands above all else.
	Opening *opening
	// Answer is the tables that stand above the findings.
	Answer   []tables.Table
	Findings []summary.Finding
	Chapters []chapter
	Facts    []summary.Fact
	Command  string
}

// chapter is one entry of the page's contents.
type chapter struct {
	Title  string
	Blocks []block
}

// block is a stretch of a chapter. The fields that are set appear in this order.
type block struct {
	// Fold hides the block behind this text until the reader opens it.
	Fold     string
	Heading  string
	Text     string
	Items    []item
	Story    []string
	Terms    []summary.Fact
	Diagram  *figure
	Variants []tables.Variant
	Tables   []tables.Table
	Figures  []figure
	Code     string
}

// item is one line of a list, after a word that classes it.
type item struct {
	Lead tables.Cell
	Text string
}

// figure is a plot in the page. Alt stands in for it in a screen reader.
type figure struct {
	SVG                   template.HTML
	Alt, Caption, Command string
}

var (
	//go:embed page.tmpl
	markup string
	//go:embed page.css
	styles string

	shell = template.Must(template.New("page").Funcs(template.FuncMap{
		"styles": func() template.CSS { return template.CSS(styles) },
		"slug":   slug,
		"words":  func(command string) []string { return strings.Split(command, " ") },
	}).Parse(markup))
)

// Write writes the page.
func (p *Page) Write(w io.Writer) error { return shell.Execute(w, p.document) }

// chapter adds a chapter, unless it has no blocks.
func (p *Page) chapter(title string, blocks ...block) {
	if len(blocks) > 0 {
		p.Chapters = append(p.Chapters, chapter{title, blocks})
	}
}

// once returns a caption the first time that it is given, and then nothing.
func (p *Page) once(caption string) string {
	if slices.Contains(p.said, caption) {
		return ""
	}
	p.said = append(p.said, caption)
	return caption
}

// figure draws a chart, and adds it to the page's Plots. A failure goes to p.err.
func (p *Page) figure(c *chart, caption string) figure {
	svg, err := c.svg()
	if err != nil {
		p.err = errors.Join(p.err, fmt.Errorf("plot %q: %w", c.title, err))
		return figure{}
	}
	p.Plots = append(p.Plots, Plot{fmt.Sprintf("%02d-%s.svg", len(p.Plots)+1, slug(c.title)), svg})
	// The canvas escapes all text, and HTML takes no XML prolog.
	return figure{SVG: template.HTML(svg[bytes.Index(svg, []byte("<svg")):]), Alt: c.title, Caption: caption}
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// slug makes text fit for a file name or an anchor.
func slug(text string) string {
	text = notInSlug.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), 60)], "-")
}
