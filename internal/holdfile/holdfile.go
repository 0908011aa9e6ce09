// Package holdfile reads times of work from a list or from a column of a table,
// as logs and spreadsheets give them. It never guesses a unit.
package holdfile

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/textfile"
	"github.com/lockbench/lockbench/internal/wording"
)

// MaxSize is the largest file, in bytes: some two million bare samples.
const MaxSize = 16 << 20

// Options settle what a file leaves open. Any can be empty.
type Options struct {
	// Column is a name in the header, or a number from 1.
	Column string
	// Unit is that of bare numbers.
	Unit string
	// Decimal is "point" or "comma".
	Decimal string
}

// Samples is what a file held.
type Samples struct {
	Times []time.Duration
	// Column is the name of the column that was read, if it has one.
	Column string
	// Missing counts the rows with no value, and Totals those that sum others up.
	Missing, Totals int
}

// String says what was read, and what was left out.
func (s Samples) String() string {
	text := wording.Count(len(s.Times), "sample")
	if s.Column != "" {
		text += fmt.Sprintf(" from column %.60q", s.Column)
	}
	if s.Missing > 0 {
		text += "; left out " + wording.Count(s.Missing, "row") + " with no value"
	}
	if s.Totals > 0 {
		text += "; left out " + wording.Count(s.Totals, "summary row")
	}
	return text
}

// Read reads a file of at most MaxSize.
func Read(path string, options Options) (Samples, error) {
	data, err := textfile.Read(path, MaxSize)
	if err != nil {
		return Samples{}, err
	}
	samples, err := Parse(string(data), options)
	if err != nil {
		return Samples{}, fmt.Errorf("%s: %w", path, err)
	}
	return samples, nil
}

var (
	missing = regexp.MustCompile(`(?i)^(|-+|–|—|\?|#?n/?a|nan|null|nil|none|\\n)$`)
	summary = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|average|mean|median)\s*:?$`)
)

// Parse reads the text of a file. It returns at least one sample, or an error.
func Parse(text string, options Options) (Samples, error) {
	if strings.ContainsRune(text, 0) {
		return Samples{}, errors.New("this is not text in UTF-8, nor marked as UTF-16; save it as CSV UTF-8")
	}
	if options.Decimal != "" && options.Decimal != point && options.Decimal != comma {
		return Samples{}, fmt.Errorf("--hold-decimal is %s or %s, not %.60q", point, comma, options.Decimal)
	}
	t, err := readTable(text, options)
	if err != nil {
		return Samples{}, err
	}
	column, err := t.choose(options.Column)
	if err != nil {
		return Samples{}, err
	}
	s := Samples{Column: t.header.cell(column)}
	unit, err := bareUnit(s.Column, options.Unit)
	if err != nil {
		return Samples{}, err
	}
	var values []value
	for _, r := range t.rows {
		switch cell := r.cell(column); {
		case slices.Equal(r.cells, t.header.cells): // files were joined
		case len(r.cells) > t.width:
			return Samples{}, fmt.Errorf("line %d has %d fields, where %d are expected; quote a field that has %q in it, or if that is the decimal mark, add --hold-decimal comma",
				r.line, len(r.cells), t.width, t.delimiter)
		case summary.MatchString(r.label()):
			s.Totals++
		case missing.MatchString(cell):
			s.Missing++
		default:
			values = append(values, value{cell, r.line})
		}
	}
	if len(values) == 0 {
		return Samples{}, errNoSamples
	}
	decimal := options.Decimal
	if decimal == "" {
		if decimal, err = decimalMark(values, t.delimiter); err != nil {
			return Samples{}, err
		}
	}
	for _, v := range values {
		d, err := v.duration(unit, decimal)
		if err != nil {
			return Samples{}, fmt.Errorf("line %d: %w", v.line, err)
		}
		s.Times = append(s.Times, d)
	}
	return s, nil
}

var errNoSamples = errors.New("it has no samples; write one time on each line, as in 12.5ms, or give a CSV file with a header")
