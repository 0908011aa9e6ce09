// Package wording writes numbers, lists and untrusted text for people to read.
package wording

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/internal/lists"
)

// Printable makes text from a user or a server safe to show on one line. White
// space becomes spaces, and whatever else could steer a terminal, reorder a
// line or break XML becomes a visible escape.
func Printable(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case unicode.IsSpace(r):
			b.WriteByte(' ')
		case unicode.IsGraphic(r):
			b.WriteRune(r)
		default:
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// Digits writes v to three significant digits, with no exponent, and never
// rounds away whole units: 0.0412, 41.2, 4,123.
func Digits(v float64) string {
	if size := math.Abs(v); size >= 999.5 || size == 0 {
		return humanize.Commaf(math.Round(v))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', 2, 64), 64) // its own output, so it parses
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Short writes a rate or a count to three significant digits: 812, 41.2k, 1.5M.
func Short(v float64) string {
	switch {
	case v >= 999.5e3:
		return Digits(v/1e6) + "M"
	case v >= 999.5:
		return Digits(v/1e3) + "k"
	}
	return Digits(v)
}

// Span writes milliseconds with a unit that suits them: 7 µs, 0.412 ms, 1.9 s.
func Span(ms float64) string {
	if math.Abs(ms) >= 999.5 {
		return Digits(ms/1000) + " s"
	}
	if ms != 0 && math.Abs(ms) < 0.009995 {
		return Digits(ms*1000) + " µs"
	}
	return Digits(ms) + " ms"
}

// Count writes a number with its noun: 1 grant, 1,200 grants.
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// List joins items as a sentence would, naming at most limit of them.
func List(items []string, limit int) string {
	if len(items) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
	}
	last := len(items) - 1
	if last < 1 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Join joins the parts that are not empty.
func Join(separator string, parts ...string) string {
	return strings.Join(lists.Filter(parts, func(s string) bool { return s != "" }), separator)
}

// Capitalize starts a sentence with text, which is ASCII and not empty.
func Capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// When returns text if the condition holds, and otherwise "".
func When(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// Quote quotes a value that could be misread among others on a line.
func Quote(value string) string {
	if value != Printable(value) || strings.ContainsAny(value, ` "`) {
		return strconv.Quote(value)
	}
	return value
}
