package holdfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// lookahead is how many rows are looked at to find the layout.
const lookahead = 50

// row has no empty cells at its end, and at least one cell.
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

// label is the first cell with anything in it.
func (r row) label() string {
	return r.cells[slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })]
}

func (r row) hasValue() bool { return slices.ContainsFunc(r.cells, isValue) }

func (r row) namesUnit() bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return headerUnit(cell) != 0 })
}

type table struct {
	header    row // has no cells if there is none
	rows      []row
	width     int
	delimiter rune
}

var (
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	// remark is a comment or a Markdown fence. "#" and "#12" are a column's name
	// and a row's number.
	remark = regexp.MustCompile("^(# |```)")
	// declaredDelimiter is the first line that Excel writes and heeds.
	declaredDelimiter = regexp.MustCompile(`^"?sep=.?"?`)
)

func readTable(text string, options Options) (t table, err error) {
	text = declaredDelimiter.ReplaceAllString(lineEnds.Replace(norm.NFKC.String(text)), "")
	t.delimiter = delimiterOf(text, options.Decimal)
	if t.rows, err = readRows(text, t.delimiter, math.MaxInt); err != nil {
		return t, err
	}
	if list := asList(t.rows); list != nil {
		t.rows = list
	}
	t.width = usualWidth(t.rows)
	// The header is the last row of words before the data; titles come before it.
	// One that names a unit is preferred, so that a bad first value is not taken for it.
	first := slices.IndexFunc(t.rows, func(r row) bool { return r.hasValue() && len(r.cells) >= t.width })
	if first < 0 {
		return t, errNoSamples
	}
	body := 0
	for i, r := range t.rows[:first] {
		worded := len(r.cells) >= t.width && !slices.ContainsFunc(r.cells, startsAsNumber) && !missing.MatchString(r.label())
		if worded && (r.namesUnit() || !t.header.namesUnit()) {
			t.header, body = r, i+1
		}
	}
	t.rows = t.rows[body:]
	if body > 0 {
		t.width = len(t.header.cells)
	}
	return t, nil
}

func startsAsNumber(cell string) bool { return cell != "" && unicode.IsDigit(rune(cell[0])) }

func readRows(text string, delimiter rune, most int) (rows []row, err error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	for len(rows) < most {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return rows, fmt.Errorf("%w; put a field that has a quote in quotes, and double the one inside", err)
		}
		for i, cell := range cells {
			cells[i] = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if line, _ := reader.FieldPos(0); len(cells) > 0 && !remark.MatchString(cells[0]) {
			rows = append(rows, row{cells, line})
		}
	}
	return rows, nil
}

// delimiterOf is the first of the usual delimiters that splits most rows. The
// comma comes last, since the others leave it free to be a decimal mark.
func delimiterOf(text, decimal string) rune {
	for _, delimiter := range "\t;|" {
		rows, _ := readRows(text, delimiter, lookahead) // an error shows again on the real reading
		all := len(rows)
		split := slices.DeleteFunc(rows, func(r row) bool { return len(r.cells) < 2 })
		if len(split) >= max(1, min(2, all), (all+1)/2) {
			return delimiter
		}
	}
	rows, _ := readRows(text, ',', lookahead)
	if decimal == comma && len(rows) > 0 && (len(rows[0].cells) == 1 || rows[0].hasValue()) {
		return ';' // a list, which has no delimiter
	}
	return ','
}

// usualWidth is the median width of the first rows that have a value.
func usualWidth(rows []row) int {
	var widths []int
	for _, r := range rows[:min(len(rows), lookahead)] {
		if r.hasValue() {
			widths = append(widths, len(r.cells))
		}
	}
	if len(widths) == 0 {
		return 0
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}

// asList gives a row to each value of a lone line, such as "5ms, 7ms, 9ms".
func asList(rows []row) (list []row) {
	if len(rows) != 1 {
		return nil
	}
	cells := rows[0].cells
	if len(cells) == 1 && !isValue(cells[0]) {
		cells = strings.Fields(cells[0])
	}
	// "12,5" is one number as well as two.
	if len(cells) == 2 && !hasUnit(cells[0]) {
		return nil
	}
	for _, cell := range cells {
		if cell != "" {
			list = append(list, row{[]string{cell}, rows[0].line})
		}
	}
	return list
}

// choose returns the column, from 0, that is wanted, or else the only one that
// can be meant.
func (t table) choose(wanted string) (int, error) {
	var columns []int
	var names []string
	for i := range t.width {
		columns = append(columns, i)
		if len(names) < 20 {
			names = append(names, fmt.Sprintf("%.40q", t.header.cell(i)))
		}
	}
	choices := "by its name (" + strings.Join(names, ", ") + ") or number"
	if t.header.cells == nil {
		choices = fmt.Sprintf("by its number, from 1 to %d, since no header names them all", t.width)
	}
	narrow := func(match func(i int) bool) []int {
		return slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return !match(i) })
	}
	if wanted != "" {
		named := narrow(func(i int) bool {
			return slices.Equal(words(t.header.cell(i)), words(wanted)) && t.header.cell(i) != ""
		})
		if n, err := strconv.Atoi(wanted); err == nil && n >= 1 && n <= t.width {
			return n - 1, nil
		} else if len(named) == 1 {
			return named[0], nil
		}
		return 0, fmt.Errorf("%d columns are called %.60q; give --hold-column %s", len(named), wanted, choices)
	}
	contains := func(is func(string) bool) func(int) bool {
		return func(i int) bool {
			return slices.ContainsFunc(t.rows[:min(len(t.rows), lookahead)], func(r row) bool { return is(r.cell(i)) })
		}
	}
	called := func(names ...string) func(int) bool {
		return func(i int) bool {
			return slices.ContainsFunc(words(t.header.cell(i)), func(word string) bool { return slices.Contains(names, word) })
		}
	}
	timed := func(i int) bool { return headerUnit(t.header.cell(i)) != 0 || contains(hasUnit)(i) }
	// Each clue narrows the choice, unless no column fits it. Names come first, so that
	// bad values in the right column are reported.
	for _, clue := range []func(int) bool{called("hold", "held", "duration", "elapsed"), timed, called("hold", "held"), contains(isValue)} {
		if matching := narrow(clue); len(matching) > 0 {
			columns = matching
		}
	}
	// "1,5ms" must not be read as a column of 5ms.
	mayBeOneNumber := t.header.cells == nil && t.delimiter == ',' && t.width == 2 && contains(isValue)(0)
	if mayBeOneNumber {
		choices += ", or if the comma is the decimal mark, --hold-decimal comma"
	}
	if len(columns) > 1 || mayBeOneNumber {
		return 0, fmt.Errorf("more than one column could be the time of the work; give --hold-column %s", choices)
	}
	return columns[0], nil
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
