package holdfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// lookahead is how many rows are looked at to find the layout.
const lookahead = 50

// declaredDelimiter is the first line that Excel writes and heeds.
var declaredDelimiter = regexp.MustCompile(`^"?sep=.?"?`)

// delimitedTable reads a list, or CSV and its kin.
func delimitedTable(text, decimal string) (t table, err error) {
	text = norm.NFKC.String(text)
	text = text[len(declaredDelimiter.FindString(text)):]
	t.delimiter = delimiterOf(text, decimal)
	start, err := firstRows(text, t.delimiter)
	if err != nil {
		return t, err
	}
	if list := asList(start); list != nil {
		t.width = 1
		t.each = func(visit func(row) error) error {
			for i := range list {
				if err := visit(row{list[i : i+1], start[0].line}); err != nil {
					return err
				}
			}
			return nil
		}
		return t, nil
	}
	t.width = usualWidth(start)
	header := headerOf(start, t.width)
	if header.cells != nil {
		t.header, t.width = header.cells, len(header.cells)
	}
	if t.width > maxColumns {
		return t, errTooWide
	}
	t.each = func(visit func(row) error) error {
		return eachRow(text, t.delimiter, func(r row) error {
			switch {
			case r.line <= header.line, slices.Equal(r.cells, t.header): // again, where files were joined
				return nil
			case len(r.cells) > t.width:
				return fmt.Errorf("line %d has %d fields, where %d are expected; quote a field that has %q in it, or if that is the decimal mark, add --hold-decimal comma",
					r.line, len(r.cells), t.width, t.delimiter)
			}
			return visit(r)
		})
	}
	return t, nil
}

var errTooWide = fmt.Errorf("it has over %d columns; keep only those that you need", maxColumns)

// headerOf is the last row of words before the data; titles come before it. One that
// names a unit is preferred, so that a bad first value is not taken for it.
func headerOf(start []row, width int) (header row) {
	first := slices.IndexFunc(start, func(r row) bool { return r.hasValue() && len(r.cells) >= width })
	if first < 0 {
		first = min(1, len(start))
	}
	for _, r := range start[:first] {
		worded := len(r.cells) >= width && !slices.ContainsFunc(r.cells, startsAsNumber) && !isMissing(r.cells[r.labelColumn()])
		if worded && (r.namesUnit() || !header.namesUnit()) {
			header = r
		}
	}
	return header
}

func (r row) hasValue() bool { return slices.ContainsFunc(r.cells, isValue) }

func (r row) namesUnit() bool {
	return slices.ContainsFunc(r.cells, func(cell string) bool { return headerUnit(cell) != 0 })
}

func startsAsNumber(cell string) bool { return cell != "" && unicode.IsDigit(rune(cell[0])) }

// eachRow visits the rows that have anything in them, without the empty cells at their end.
func eachRow(text string, delimiter rune, visit func(row) error) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w; put a field that has a quote in quotes, and double the one inside", err)
		}
		for i, cell := range cells {
			cells[i] = strings.TrimFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) == 0 || isRemark(cells[0]) {
			continue
		}
		line, _ := reader.FieldPos(0)
		if err := visit(row{cells, line}); err != nil {
			return err
		}
	}
}

// firstRows are those of the lookahead, or fewer if they are too wide for a table.
func firstRows(text string, delimiter rune) (rows []row, err error) {
	err = eachRow(text, delimiter, func(r row) error {
		rows = append(rows, r)
		if len(rows) == lookahead || len(rows) > 1 && cap(r.cells) > maxColumns {
			return io.EOF
		}
		return nil
	})
	if errors.Is(err, io.EOF) {
		return rows, nil
	}
	return rows, err
}

// delimiterOf is the first of the usual delimiters that splits most rows. The
// comma comes last, since the others leave it free to be a decimal mark.
func delimiterOf(text, decimal string) rune {
	for _, delimiter := range "\t;|" {
		rows, _ := firstRows(text, delimiter) // an error shows again on the real reading
		all := len(rows)
		split := slices.DeleteFunc(rows, func(r row) bool { return len(r.cells) < 2 })
		if len(split) >= max(1, min(2, all), (all+1)/2) {
			return delimiter
		}
	}
	rows, _ := firstRows(text, ',')
	if decimal == comma && len(rows) > 0 && (len(rows[0].cells) == 1 || rows[0].hasValue()) {
		return ';' // a list, which has no delimiter
	}
	return ','
}

// usualWidth is the median width of the rows that have a value.
func usualWidth(rows []row) int {
	var widths []int
	for _, r := range rows {
		if r.hasValue() {
			widths = append(widths, len(r.cells))
		}
	}
	if len(widths) == 0 {
		return 1
	}
	slices.Sort(widths)
	return widths[len(widths)/2]
}

// asList returns the values of a lone line, such as "5ms, 7ms, 9ms".
func asList(rows []row) []string {
	if len(rows) != 1 {
		return nil
	}
	cells := rows[0].cells
	if len(cells) == 1 && !isValue(cells[0]) {
		cells = strings.Fields(cells[0])
	}
	// "12,5" is one number as well as two.
	if len(cells) == 2 && !hasUnit(cells[0]) || !slices.ContainsFunc(cells, isValue) {
		return nil
	}
	return slices.DeleteFunc(cells, func(cell string) bool { return cell == "" })
}
