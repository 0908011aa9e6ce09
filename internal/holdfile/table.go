package holdfile

import (
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxColumns bounds a table's width.
const maxColumns = 1000

// table is a file of rows, in any format.
type table struct {
	header []string // nil if there is none
	width  int
	// each parses the rows afresh at every call, so that none is kept in memory. It
	// stops at the first error, its own or that of visit.
	each func(visit func(row) error) error
	// delimiter is 0 in JSON, where a point is always the decimal mark.
	delimiter rune
}

// row may be shorter than its table is wide.
type row struct {
	cells []string
	line  int
}

func (r row) cell(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// name is a column's name in the header, or "".
func (t table) name(column int) string { return row{cells: t.header}.cell(column) }

// title is what an option calls a column.
func (t table) title(column int) string {
	if t.name(column) == "" {
		return strconv.Itoa(column + 1)
	}
	return t.name(column)
}

// find returns the column, from 0, that an option names.
func (t table) find(wanted, option string) (int, error) {
	if n, err := strconv.Atoi(wanted); err == nil && n >= 1 && n <= t.width {
		return n - 1, nil
	}
	var same, alike []int
	for i, name := range t.header {
		if name == wanted {
			same = append(same, i)
		} else if name != "" && slices.Equal(words(name), words(wanted)) {
			alike = append(alike, i)
		}
	}
	if same == nil {
		same = alike
	}
	switch {
	case len(same) == 1:
		return same[0], nil
	case t.header == nil:
		return 0, fmt.Errorf("no header names the columns; give %s a number from 1 to %d", option, t.width)
	}
	return 0, fmt.Errorf("%d columns are called %.60q; give %s a name (%s) or a number", len(same), wanted, option, quoted(t.header))
}

// filtered is the table of the rows that keep accepts.
func (t table) filtered(keep func(row) bool) table {
	all := t.each
	t.each = func(visit func(row) error) error {
		return all(func(r row) error {
			if !keep(r) {
				return nil
			}
			return visit(r)
		})
	}
	return t
}

var wordPattern = regexp.MustCompile(`\p{Lu}+[\p{Ll}]*|[\p{Ll}\p{Lo}]+|\d+`)

// words splits a name such as "holdTime (ms)", and lowers its case.
func words(name string) []string {
	found := wordPattern.FindAllString(name, -1)
	for i, word := range found {
		found[i] = strings.ToLower(word)
	}
	return found
}

// isRemark finds a comment or a Markdown fence. "#" and "#12" are a column's name and a
// row's number.
func isRemark(text string) bool {
	return strings.HasPrefix(text, "# ") || strings.HasPrefix(text, "```")
}

// numberedLines yields the lines that have anything in them, trimmed, by their number.
func numberedLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			number++
			if line = strings.TrimSpace(line); line != "" && !yield(number, line) {
				return
			}
		}
	}
}
