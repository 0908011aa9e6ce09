package plan

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/workloads"
)

// groupedDigits is what is left of "10,000" once it has been split into values.
var groupedDigits = regexp.MustCompile(`^0\d\d$`)

func parseInt(text string, least, most int) (int, error) {
	if groupedDigits.MatchString(text) {
		return 0, fmt.Errorf("%q: a comma separates values, so write numbers without one, as in 10000", text)
	}
	n, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%q is not a whole number from %d to %d", text, least, most)
	}
	return n, nil
}

func parseFloat(text string, least, most float64) (float64, error) {
	if groupedDigits.MatchString(text) {
		_, err := parseInt(text, 0, 0)
		return 0, err
	}
	x, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if err != nil || math.IsNaN(x) || x < least || x > most {
		return 0, fmt.Errorf("%q is not a number from %s to %s", text, formatFloat(least), formatFloat(most))
	}
	return x, nil
}

func formatFloat(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "on", "true", "yes":
		return true, nil
	case "off", "false", "no":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off", text)
}

func parsePositive(text string) (time.Duration, error) {
	d, err := workloads.ParseDuration(text)
	if err == nil && d == 0 {
		err = fmt.Errorf("%q must be more than zero, as in 500ms", text)
	}
	return d, err
}

// pair is one name=value of a lock or a fault.
type pair struct{ name, value string }

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

// parseSpec reads "word name=value name=value".
func parseSpec(text string) (word string, pairs []pair, err error) {
	fields := strings.Fields(spacedEquals.ReplaceAllString(text, "="))
	if len(fields) == 0 {
		return "", nil, nil
	}
	seen := map[string]bool{}
	for _, field := range fields[1:] {
		name, value, _ := strings.Cut(field, "=")
		name = strings.ToLower(name)
		if value == "" {
			return "", nil, fmt.Errorf("%q is not name=value", field)
		}
		if seen[name] {
			return "", nil, fmt.Errorf("%s is given twice", name)
		}
		seen[name] = true
		pairs = append(pairs, pair{name, value})
	}
	return fields[0], pairs, nil
}

// screen keeps a password out of a setting that has no use for one, where it would
// be split, quoted in an error or recorded. A name may have one, which is hidden.
func (s Setting) screen(text string) (string, error) {
	shown := text
	switch s.Name {
	case "redis", "store":
		return text, nil
	case "name":
		return secret.Hide(text), nil
	case "lock":
		shown = strings.Join(slices.DeleteFunc(splitLocks(text), isExec), ",")
	}
	if secret.Found(shown) {
		return "", fmt.Errorf("%q has a password, and %s takes none; a server's URL goes in the setting redis, and a database's in store", secret.Hide(shown), s.Name)
	}
	return text, nil
}
