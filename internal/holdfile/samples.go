package holdfile

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// samples reads the times of a table, in two passes: the first looks the rows over,
// and the second converts them.
func (t table) samples(where []condition, options Options) (Samples, error) {
	chosen, err := t.selectBy(where, options)
	if err != nil {
		return Samples{}, err
	}
	r := reader{selection: chosen, survey: newSurvey(chosen), decimal: options.Decimal}
	if r.unit, err = bareUnit(t.name(r.times), options.Unit); err != nil {
		return Samples{}, err
	}
	if err := r.lookOver(); err != nil {
		return Samples{}, err
	}
	return r.read()
}

// reader turns a selection into samples.
type reader struct {
	selection
	survey  *survey
	unit    time.Duration
	decimal string

	missing int
	// summaries are the first few rows that have a label such as "Total".
	summaries []row
}

// maxSummaries is more rows than sum up one table.
const maxSummaries = 10

func (r *reader) lookOver() (err error) {
	marks := marks{delimiter: r.delimiter}
	err = r.each(func(row row) error {
		switch cell := row.cell(r.times); {
		case isMissing(cell) && r.countsHolds(row):
			return fmt.Errorf("line %d counts holds, but has no time; give it one, or remove the line", row.line)
		case isMissing(cell):
			r.missing++
		case r.isSummary(row) && len(r.summaries) == maxSummaries:
			return r.errSummary(r.summaries[0])
		case r.isSummary(row):
			r.summaries = append(r.summaries, row)
		default:
			r.survey.add(row)
			marks.add(value{cell, row.line})
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case r.survey.rows == 0 && r.summaries != nil:
		return r.errSummary(r.summaries[0])
	case r.survey.rows == 0:
		return r.errEmpty()
	case r.decimal == "":
		if r.decimal, err = marks.settled(); err != nil {
			return err
		}
	}
	return r.survey.checkOneKind()
}

func (r *reader) read() (s Samples, err error) {
	if name := r.name(r.times); name != "" {
		s.Source = fmt.Sprintf("column %.60q", name)
	}
	s.Times = make([]time.Duration, 0, r.survey.rows)
	var buckets []bucket
	if r.counts >= 0 {
		buckets = make([]bucket, 0, r.survey.rows)
	}
	err = r.each(func(row row) error {
		if isMissing(row.cell(r.times)) || r.isSummary(row) {
			return nil
		}
		d, err := parseTime(row.cell(r.times), r.unit, r.decimal)
		s.Times = append(s.Times, d)
		if err == nil && r.counts >= 0 {
			var n int64
			n, err = r.count(row)
			buckets = append(buckets, bucket{d, d, n})
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", row.line, err)
		}
		return nil
	})
	if err == nil && !r.trusted {
		err = r.survey.checkRowsAreHolds(s.Times)
	}
	if err == nil {
		err = r.checkSummaries(s.Times)
	}
	if err == nil && r.counts >= 0 {
		s.Source = fmt.Sprintf("column %.60q, counted by column %.60q", r.title(r.times), r.title(r.counts))
		if err = s.spread(buckets); err == nil {
			err = r.checkOwnCounts(buckets)
		}
	}
	s.noteLeftOut(r.missing, "row", " with no value")
	s.noteLeftOut(len(r.summaries), "summary row", "")
	return s, err
}

func (r *reader) count(row row) (int64, error) {
	cell := row.cell(r.counts)
	number, unit := split(cell)
	x, err := strconv.ParseFloat(plain[r.decimal].Replace(number), 64)
	n, whole := wholeCount(x)
	// "9.000" is whole with either decimal mark.
	byOtherMark := strings.ContainsAny(number, ".,") && numbers[point].MatchString(number) && numbers[comma].MatchString(number)
	if err != nil || unit != 0 || !whole || !numbers[r.decimal].MatchString(number) || byOtherMark && x < 1000 {
		return 0, fmt.Errorf("%.60q is not a count of holds; write a whole number, in digits alone", cell)
	}
	return n, nil
}

func (r *reader) countsHolds(row row) bool {
	return r.counts >= 0 && strings.ContainsAny(row.cell(r.counts), "123456789") && !r.isSummary(row)
}

// labelColumn is the first with anything in it. The row must have one.
func (r row) labelColumn() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
}

var summaryLabels = []string{"total", "totals", "grand total", "subtotal", "subtotals", "sum", "average", "mean", "median", "count"}

// isSummary finds the label that a spreadsheet gives a row which sums others up.
func (r *reader) isSummary(row row) bool {
	label := strings.TrimRight(row.cells[row.labelColumn()], ": ")
	return r.delimiter != 0 && !slices.Contains(r.settled, row.labelColumn()) &&
		slices.ContainsFunc(summaryLabels, func(word string) bool { return strings.EqualFold(word, label) })
}

// checkSummaries lets a row be left out only if it does sum up the times. Else it may
// be a hold of an operation that is called "total".
func (r *reader) checkSummaries(times []time.Duration) error {
	if r.summaries == nil {
		return nil
	}
	var sum float64
	for _, d := range times {
		sum += float64(d)
	}
	n, sorted := len(times), slices.Clone(times)
	slices.Sort(sorted)
	figures := []float64{sum, sum / float64(n), float64(sorted[(n-1)/2]+sorted[n/2]) / 2, float64(n) * float64(r.unit)}
	for _, row := range r.summaries {
		ns, err := nanoseconds(row.cell(r.times), r.unit, r.decimal)
		isNear := func(figure float64) bool { return math.Abs(ns-figure) <= figure/100 }
		if row.labelColumn() != r.times && (err != nil || !slices.ContainsFunc(figures, isNear)) {
			return r.errSummary(row)
		}
	}
	return nil
}

func (r *reader) errSummary(row row) error {
	column, label := r.title(row.labelColumn()), row.cells[row.labelColumn()]
	return fmt.Errorf("line %d: %.60q may name an operation, since its time is not the sum, mean or median of the other rows; "+
		"add --hold-where %.120q to read only such rows, %.120q to leave them out, or %.120q to read all",
		row.line, label, column+"="+label, column+"!="+label, column+"="+anyValue)
}
