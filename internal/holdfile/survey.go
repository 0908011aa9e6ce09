package holdfile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file finds tables whose rows are not holds of one kind. A sign in the names or
// the cells only ever leads to a question, never to another reading.

const giveAsPercentiles = `give percentiles in place of the file, as in --hold "p50=5ms p99=40ms"`

// The names are matched as words, in lower case, with a space between them.
var (
	countName = regexp.MustCompile(`^((n|num|number|no|total|cumulative|cum|bucket|sample|doc|hold|request) (of )?)?` +
		`(count|counts|cnt|n|freq|frequency|samples|holds|hits|requests|calls|occurrences|observations|weight)$`)
	cumulativeName = regexp.MustCompile(`\b(le|cumulative|cum)\b`)
	percentileName = regexp.MustCompile(`\b(percentiles?|quantiles?|pctl)\b`)
	statisticName  = regexp.MustCompile(`\b(p (50|75|9\d+)|percentile|quantile|avg|average|mean|median|max|maximum|minimum|sum)\b`)
	kindName       = regexp.MustCompile(`(^| )(metric|measurement|series|operation|op|span|event|msg|message|phase|stage|step|unit)( name| type)?$`)
)

func spelt(name string) string { return strings.Join(words(name), " ") }

func namesCount(name string) bool { return countName.MatchString(spelt(name)) }

var (
	// tailLabel and bodyLabel are what tables of percentiles call their rows.
	tailLabel = regexp.MustCompile(`(?i)^(max|maximum|[pq]? ?\(?(0[.,])?(90|95|98|99([.,_]?9+)?)([.,]?0+)?\)? ?(%|th)?( percentile)?|0[.,]9)$`)
	bodyLabel = regexp.MustCompile(`(?i)^(min|minimum|avg|average|mean|med|median|[pq]? ?\(?(0[.,])?(25|50|75)([.,]?0+)?\)? ?(%|th)?( percentile)?|0[.,]5)$`)
)

// maxPercentiles is the most rows that a table is searched for percentiles in.
const maxPercentiles = 200

// survey is what the rows with a time have in their other columns.
type survey struct {
	selection
	columns []columnSurvey
	rows    int
}

type columnSurvey struct {
	isKind bool // by its name
	values distinct
	// tail and body count the labels of percentiles.
	tail, body int
	// last is the latest cell as a whole number. notWhole means that one was none, and
	// notRising that one was no more than the one before, as ids and clocks never are.
	last                int64
	notWhole, notRising bool
}

func newSurvey(s selection) *survey {
	columns := make([]columnSurvey, s.width)
	for i := range columns {
		columns[i].isKind = kindName.MatchString(spelt(s.name(i))) && !slices.Contains(s.settled, i)
	}
	return &survey{selection: s, columns: columns}
}

func (s *survey) add(r row) {
	s.rows++
	for i := range s.columns {
		c, cell := &s.columns[i], r.cell(i)
		if i == s.times {
			continue
		}
		if c.isKind || len(c.values) < 2 {
			c.values.add(cell)
		}
		if s.rows <= maxPercentiles && tailLabel.MatchString(cell) {
			c.tail++
		} else if s.rows <= maxPercentiles && bodyLabel.MatchString(cell) {
			c.body++
		}
		if !c.notWhole {
			n, err := strconv.ParseInt(ungrouped.Replace(cell), 10, 64)
			c.notWhole, c.notRising = err != nil || n < 0, c.notRising || s.rows > 1 && n <= c.last
			c.last = n
		}
	}
}

var ungrouped = strings.NewReplacer(",", "", " ", "")

// checkOneKind refuses rows that time different things.
func (s *survey) checkOneKind() error {
	for i, c := range s.columns {
		if c.isKind && len(c.values) > 1 {
			return fmt.Errorf("the rows differ in column %.60q (%s), so they may time different things; %s", s.title(i), quoted(c.values), askWhere(s.title(i)))
		}
	}
	return nil
}

// checkRowsAreHolds refuses a table of statistics or of counts.
func (s *survey) checkRowsAreHolds(times []time.Duration) error {
	const otherwise = "; if each row is one hold after all, add --hold-count " + noCount
	if statisticName.MatchString(spelt(s.name(s.times))) {
		return fmt.Errorf("column %.60q is named as a statistic of many holds; %s%s", s.title(s.times), giveAsPercentiles, otherwise)
	}
	for i, c := range s.columns {
		labelled := c.tail > 0 && len(c.values) > 1 && 2*(c.tail+c.body) >= s.rows
		if i != s.times && (labelled || percentileName.MatchString(spelt(s.name(i)))) {
			return fmt.Errorf("column %.60q makes this a table of percentiles, not of holds; %s%s", s.title(i), giveAsPercentiles, otherwise)
		}
	}
	// Counts under any name: each time is there once, in order, beside whole numbers.
	eachOnce := len(times) >= 4 && isRising(times)
	for i, c := range s.columns {
		shaped := eachOnce && !c.notWhole && c.notRising && len(c.values) > 1
		if i != s.times && (shaped || namesCount(s.name(i))) {
			return s.errCounts(i)
		}
	}
	return nil
}

func isRising(times []time.Duration) bool {
	for i := range times[1:] {
		if times[i+1] <= times[i] {
			return false
		}
	}
	return true
}

func (s selection) errCounts(column int) error {
	return fmt.Errorf("column %.60q may say how many holds each row stands for; if so add --hold-count %.60[1]q, and if each row is one hold, --hold-count %s",
		s.title(column), noCount)
}

// checkOwnCounts refuses counts of which each includes those before it. buckets are
// in the order of their times.
func (s selection) checkOwnCounts(buckets []bucket) error {
	grows := len(buckets) >= 3 && buckets[0].count < buckets[len(buckets)-1].count
	for i := range buckets[1:] {
		grows = grows && buckets[i].count <= buckets[i+1].count
	}
	if grows || cumulativeName.MatchString(spelt(s.name(s.times)+" "+s.name(s.counts))) {
		return fmt.Errorf("the counts in column %.60q look cumulative; give each row's own count, or %s", s.title(s.counts), giveAsPercentiles)
	}
	return nil
}
