// Package holdfile reads times of work from a list, a table, JSON lines or a
// Prometheus histogram. What a file leaves open is an error that names the option
// to settle it.
package holdfile

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/textfile"
	"github.com/lockbench/lockbench/internal/wording"
)

const (
	// MaxSize is the largest file, in bytes: some two million bare samples.
	MaxSize = 16 << 20
	// maxLine is the longest line, in bytes. Parsers hold a line at many times its size.
	maxLine = 1 << 20
	// maxNamed is how many columns, values or histograms a message lists.
	maxNamed = 20
)

// Options settle what a file leaves open. Any can be empty.
type Options struct {
	// Column is a name in the header, a number from 1, a JSON field or a histogram's name.
	Column string
	// Where chooses rows or series, as in "metric=hold,status!=500,pod=*".
	Where string
	// Count is the column that says how many holds each row stands for, or "none".
	Count string
	// Unit is that of bare numbers.
	Unit string
	// Decimal is "point" or "comma".
	Decimal string
}

// Samples is what a file held.
type Samples struct {
	Times []time.Duration
	// Source says where in the file they were, if it has names.
	Source string
	// Notes say what was left out or estimated.
	Notes []string
}

// String says what was read.
func (s Samples) String() string {
	read := wording.Count(len(s.Times), "sample") + wording.When(s.Source != "", " from "+s.Source)
	return strings.Join(append([]string{read}, s.Notes...), "; ")
}

// noteLeftOut records that n rows of a kind were not read, if n is not 0.
func (s *Samples) noteLeftOut(n int, kind, why string) {
	if n > 0 {
		s.Notes = append(s.Notes, "left out "+wording.Count(n, kind)+why)
	}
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

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse reads the text of a file. It returns at least one sample, or an error.
func Parse(text string, options Options) (Samples, error) {
	if strings.ContainsRune(text, 0) {
		return Samples{}, errors.New("this is not text in UTF-8, nor marked as UTF-16; save it as CSV UTF-8")
	}
	if options.Decimal != "" && options.Decimal != point && options.Decimal != comma {
		return Samples{}, fmt.Errorf("--hold-decimal is %s or %s, not %.60q", point, comma, options.Decimal)
	}
	where, err := parseWhere(options.Where)
	if err != nil {
		return Samples{}, err
	}
	if strings.TrimSpace(text) == "" {
		return Samples{}, errNoSamples
	}
	text = lineEnds.Replace(text)
	start := text[:min(len(text), 1<<16)]
	if jsonArray.MatchString(start) {
		return Samples{}, errors.New("this is a JSON array; put each item on a line of its own, as jq -c '.[]' does")
	}
	for number, line := range numberedLines(text) {
		if len(line) > maxLine {
			return Samples{}, fmt.Errorf("line %d is over the limit of %d MB; put each sample on a line of its own", number, maxLine>>20)
		}
	}
	var t table
	switch {
	case exposition.MatchString(start):
		return readHistogram(text, where, options)
	case jsonObject.MatchString(start):
		t, err = jsonTable(text)
	default:
		t, err = delimitedTable(text, options.Decimal)
	}
	if err != nil {
		return Samples{}, err
	}
	return t.samples(where, options)
}

var errNoSamples = errors.New("it has no samples; write one time on each line, as in 12.5ms, or give a CSV file with a header")

// quoted lists names for a message. They may be lines of a log, with passwords.
func quoted(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNamed)] {
		shown = append(shown, fmt.Sprintf("%.60q", secret.Hide(name)))
	}
	return strings.Join(shown, ", ") + wording.When(len(names) > maxNamed, " and more")
}
