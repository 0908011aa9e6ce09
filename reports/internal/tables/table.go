// Package tables lays a summary out as rows of text, once for the terminal,
// Markdown and the page.
package tables

import (
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// Table is plain text in rows. Its first column names the row.
type Table struct {
	Title   string
	Columns []Column
	Rows    [][]Cell
	Notes   []string // how to read it
}

// Column is the head of a column.
type Column struct {
	Name    string
	Numeric bool
	// Detail marks a column that is left out where room is short.
	Detail bool
}

// Cell is one entry. Its Tone only repeats what its Text says.
type Cell struct {
	Text string
	// Aside qualifies the text, and is always shown with it.
	Aside string
	Tone  Tone
	Hint  string // more about it, for formats that have the room
}

// String is the text with its aside.
func (c Cell) String() string {
	if c.Aside == "" {
		return c.Text
	}
	return c.Text + ", " + c.Aside
}

// Tone is how a cell or a line should strike the reader.
type Tone string

// The tones. Most cells have none.
const (
	Good     Tone = "good"
	Bad      Tone = "bad"
	Doubtful Tone = "doubtful"
	Quiet    Tone = "quiet"
)

// ToneOf is the tone for an outcome.
func ToneOf(o result.Outcome) Tone {
	switch o {
	case result.AsExpected:
		return Good
	case result.Undecided:
		return Doubtful
	}
	return Bad
}

// HeadlineTone is never Good over a run in which something went wrong.
func HeadlineTone(s *summary.Summary) Tone {
	if slices.ContainsFunc(s.Sales, group.Harmed) {
		return Bad
	}
	if s.Troubled && s.Outcome == result.AsExpected {
		return Doubtful
	}
	return ToneOf(s.Outcome)
}

// column is a Column that knows how to fill itself.
type column[Row any] struct {
	Column
	cell func(Row) Cell
}

func words[Row any](name string, cell func(Row) Cell) column[Row] {
	return column[Row]{Column{Name: name}, cell}
}

func figure[Row any](name string, text func(Row) string) column[Row] {
	return column[Row]{Column{Name: name, Numeric: true}, func(r Row) Cell { return Cell{Text: text(r)} }}
}

func count[Row any](name string, n func(Row) int64) column[Row] {
	return figure(name, func(r Row) string { return humanize.Comma(n(r)) })
}

func (c column[Row]) detail() column[Row] {
	c.Detail = true
	return c
}

// build returns one table, or none if there are no rows.
func build[Row any](title string, rows []Row, columns []column[Row], notes ...string) []Table {
	if len(rows) == 0 {
		return nil
	}
	t := Table{Title: title, Notes: slices.DeleteFunc(notes, func(s string) bool { return s == "" })}
	for _, c := range columns {
		t.Columns = append(t.Columns, c.Column)
	}
	for _, row := range rows {
		cells := make([]Cell, len(columns))
		for i, c := range columns {
			cells[i] = c.cell(row)
		}
		t.Rows = append(t.Rows, cells)
	}
	if t.has(func(c Cell) bool { return c.Tone != "" && strings.HasSuffix(c.Text, surpriseMark) }) {
		t.Notes = append(t.Notes, surpriseMark+" marks what went against expectation.")
	}
	return []Table{t}
}

func (t Table) has(match func(Cell) bool) bool {
	return slices.ContainsFunc(t.Rows, func(row []Cell) bool { return slices.ContainsFunc(row, match) })
}

// Compact returns the table without its Detail columns.
func (t Table) Compact() Table {
	compact := Table{Title: t.Title, Notes: t.Notes, Rows: make([][]Cell, len(t.Rows))}
	for i, c := range t.Columns {
		if c.Detail {
			continue
		}
		compact.Columns = append(compact.Columns, c)
		for r, row := range t.Rows {
			compact.Rows[r] = append(compact.Rows[r], row[i])
		}
	}
	return compact
}

const (
	surpriseMark = "!"
	absent       = "n/a"
)

// Verdict is the cell for a verdict. It is never Good if something went wrong for
// the clients.
func Verdict(s summary.Safety) Cell {
	cell := Cell{Text: string(s.Verdict), Aside: s.Qualifier(), Tone: Doubtful}
	switch {
	case s.Verdict == result.Held && s.Troubled:
		cell.Aside = wording.Join(", ", cell.Aside, "troubled")
	case s.Uncontended():
		cell.Tone = Quiet
	case s.Verdict == result.Held:
		cell.Tone = Good
	case s.Verdict == result.Violated:
		cell.Tone = Bad
	}
	if s.Outcome == result.Unexpected {
		cell.Text += surpriseMark
	}
	return cell
}
