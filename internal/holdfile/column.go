package holdfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/lists"
)

// noCount is the value of Options.Count which says that each row is one hold.
const noCount = "none"

// selection is the rows and columns of a table that the options ask for.
type selection struct {
	table
	// times and counts are columns. counts is -1 if there is none.
	times, counts int
	// settled are the columns that the conditions name.
	settled []int
	// trusted means that the user has said what a row stands for.
	trusted bool
}

func (t table) selectBy(where []condition, options Options) (s selection, err error) {
	s = selection{table: t, counts: -1, trusted: options.Count != ""}
	for _, c := range where {
		column, err := t.find(c.name, "--hold-where")
		if err != nil {
			return s, err
		}
		s.settled = append(s.settled, column)
		s.table = s.filtered(func(r row) bool { return c.admits(r.cell(column)) })
	}
	if s.trusted && !strings.EqualFold(options.Count, noCount) {
		if s.counts, err = t.find(options.Count, "--hold-count"); err != nil {
			return s, err
		}
	}
	if options.Column == "" {
		s.times, err = s.onlyNumericColumn()
	} else {
		s.times, err = t.find(options.Column, "--hold-column")
	}
	if err == nil && s.times == s.counts {
		err = errors.New("--hold-column and --hold-count name the same column")
	}
	return s, err
}

// onlyNumericColumn finds the column of times, unless there could be two. A column
// whose name has a unit counts even with no number in it, so that its bad values
// are reported.
func (s selection) onlyNumericColumn() (int, error) {
	if s.width == 1 {
		return 0, nil
	}
	numeric := make([]bool, s.width)
	err := s.each(func(r row) error {
		for i, cell := range r.cells {
			numeric[i] = numeric[i] || isValue(cell) || quantity.MatchString(cell)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	var columns []int
	for i := range s.width {
		if (numeric[i] || headerUnit(s.name(i)) != 0) && i != s.counts {
			columns = append(columns, i)
		}
	}
	switch {
	case len(columns) == 0:
		return 0, s.errEmpty()
	case len(columns) == 1:
		return columns[0], nil
	}
	if i := slices.IndexFunc(columns, func(i int) bool { return namesCount(s.name(i)) }); i >= 0 && !s.trusted {
		return 0, s.errCounts(columns[i])
	}
	ask := "more than one column could be the time of the work; give --hold-column one of " + quoted(lists.Map(columns, s.title))
	if s.header == nil && s.delimiter == ',' && s.width == 2 {
		ask += ", or if the comma is the decimal mark, --hold-decimal comma"
	}
	return 0, errors.New(ask)
}

func (s selection) errEmpty() error {
	if s.settled != nil {
		return errors.New("no row that meets --hold-where has a time; check its values")
	}
	return errNoSamples
}
