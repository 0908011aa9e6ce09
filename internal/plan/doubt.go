package plan

import (
	"cmp"
	"fmt"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// This file refuses numbers that read in two ways, since a run would pass on either.

var (
	spacedComma = regexp.MustCompile(`\s*,\s+|\s+,`)
	// groupedNumber is the likes of "2,500", "1,500ms" or "sold>2,500".
	groupedNumber = regexp.MustCompile(`^(?:[^,]*[<>=\s])?[1-9]\d{0,2}(?:,\d{3})+(?:[^\d,][^,]*)?$`)
	// decimalComma is the likes of "1,5ms", and bareDecimalComma of "0,99".
	decimalComma     = regexp.MustCompile(`^\d+,\d+\s*\pL+$`)
	bareDecimalComma = regexp.MustCompile(`^\d+,\d+$`)
	// groupedByPoint finds the likes of "2.500", whose last zero no fraction needs, with no
	// unit of time after it.
	groupedByPoint = regexp.MustCompile(`(?i)(?:^|[<>=\s])([1-9]\d{0,2})\.(\d\d0)(?:$|/s|\s+(?:for|to)\b)`)

	spacedValues = regexp.MustCompile(`^\d[\d.]*\s*\pL*(?:\s+\d[\d.]*\s*\pL*)+$`)
	// spacedValue is the likes of "1m 30s" or "1 500 ms".
	spacedValue = regexp.MustCompile(`(?i)^(?:\d+ ?h \d+ ?m(?: \d+ ?s)?|\d+ ?m \d+ ?s|[1-9]\d{0,2}(?: \d{3})+ ?\pL+)$`)
)

// checkClear refuses a text that may be one value as well as several, or one number
// as well as another.
func (s Setting) checkClear(text string) error {
	if s.verbatim {
		return nil
	}
	for _, run := range spacedComma.Split(strings.TrimSpace(text), -1) {
		if err := s.checkCommas(run); err != nil {
			return err
		}
	}
	for _, value := range s.split(text) {
		value = strings.TrimSpace(value)
		if spacedValues.MatchString(value) && !spacedValue.MatchString(value) && !stageWord.MatchString(value) {
			return fmt.Errorf("%.60q may be one value or several; write one with no space in it, or put a comma and a space between several", value)
		}
		if found := groupedByPoint.FindStringSubmatch(value); found != nil && !s.fractional {
			whole, fraction := found[1], found[2]
			return fmt.Errorf(`"%s.%s" can be read in two ways; write %[1]s%[2]s, or %s`, whole, fraction,
				strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), "."))
		}
	}
	return nil
}

func (s Setting) takes(text string) bool { return s.set(new(Combination), text) == nil }

// checkCommas looks at a text whose commas have no space beside them.
func (s Setting) checkCommas(text string) error {
	values := s.split(text)
	if len(values) < 2 || s.Name == "clients" && arePowersOfTwo(values) {
		return nil
	}
	suspects := []string{text}
	if isJumbled(values) { // as "1,500,2,500" is, and "1,64,256" is not
		for i := range values[1:] {
			suspects = append(suspects, values[i]+","+values[i+1])
		}
	}
	for _, suspect := range suspects {
		var one string
		switch {
		case s.fractional && bareDecimalComma.MatchString(suspect):
			one = strings.Replace(suspect, ",", ".", 1)
		case groupedNumber.MatchString(suspect):
			one = strings.ReplaceAll(suspect, ",", "")
		case decimalComma.MatchString(suspect):
			one = strings.Replace(suspect, ",", ".", 1)
		}
		if one != "" && s.takes(one) {
			return s.doubtOf(suspect, one)
		}
	}
	return nil
}

// doubtOf is the error for a text with commas that may mean the value one.
func (s Setting) doubtOf(text, one string) error {
	values := s.split(text)
	if slices.ContainsFunc(values, func(value string) bool { return !s.takes(value) }) {
		return fmt.Errorf("%.60q: a comma separates values, so write a number with none, as in %.60s", text, one)
	}
	return fmt.Errorf("%.60q may be one value or %d; write %.60s for one, or %.80q, with the space, for several",
		text, len(values), one, strings.Join(values, ", "))
}

// isJumbled reports whether values are whole numbers that neither rise nor fall.
func isJumbled(values []string) bool {
	numbers := make([]int, len(values))
	for i, value := range values {
		var err error
		if numbers[i], err = strconv.Atoi(value); err != nil {
			return false
		}
	}
	return !slices.IsSorted(numbers) && !slices.IsSortedFunc(numbers, func(a, b int) int { return cmp.Compare(b, a) })
}

// arePowersOfTwo tells the usual list of clients, "64,256", which nobody means as one number.
func arePowersOfTwo(values []string) bool {
	return !slices.ContainsFunc(values, func(value string) bool {
		n, err := strconv.ParseUint(value, 10, 64)
		return err != nil || value[0] == '0' || bits.OnesCount64(n) != 1
	})
}
