package holdfile

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/workloads"
)

// The decimal marks.
const (
	point = "point"
	comma = "comma"
)

var units = func() map[string]time.Duration {
	byName := map[string]time.Duration{}
	for unit, names := range map[time.Duration]string{
		time.Nanosecond:  "ns nsec nanos nanosecond nanoseconds",
		time.Microsecond: "us µs μs usec micros microsecond microseconds",
		time.Millisecond: "ms msec msecs millis millisecond milliseconds",
		time.Second:      "s sec secs second seconds",
		time.Minute:      "min mins minute minutes",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = unit
		}
	}
	return byName
}()

// headerUnit is the unit that a column's name ends with, or 0.
func headerUnit(name string) time.Duration {
	// "hold_min" may be a minimum, and "holds/s" is a rate.
	if w := words(name); len(w) > 0 && w[len(w)-1] != "min" && !strings.Contains(name, "/") && (len(w) < 2 || w[len(w)-2] != "per") {
		return units[w[len(w)-1]]
	}
	return 0
}

// bareUnit is the unit of numbers that have none, or 0 if nothing says.
func bareUnit(column, option string) (time.Duration, error) {
	named, given := headerUnit(column), units[strings.ToLower(option)]
	switch {
	case option != "" && given == 0:
		return 0, fmt.Errorf("--hold-unit is ns, us, ms, s or min, not %.60q", option)
	case named != 0 && given != 0 && named != given:
		return 0, fmt.Errorf("column %.60q names another unit than --hold-unit %s; drop the option, or rename the column", column, option)
	}
	return cmp.Or(named, given), nil
}

// value is a cell that should be a time.
type value struct {
	text string
	line int
}

var (
	// quantity is a number, however it is punctuated, with any unit after it.
	quantity = regexp.MustCompile(`^([-+−]?[.,]?\d(?:[\d.,]|[ '’_]\d{3})*(?:[eE][-+]?\d+)?)\s*(\pL*)$`)
	// compound is how Go prints a minute or more, and clock how databases do.
	compound = regexp.MustCompile(`^(\d+h)?\d+m[\d.]+s$`)
	clock    = regexp.MustCompile(`^(\d+):(\d\d):(\d\d(?:\.\d+)?)$`)

	spacing = strings.NewReplacer(" ", "", "'", "", "’", "", "_", "", "−", "-")
	// numbers has the forms that each decimal mark allows.
	numbers = map[string]*regexp.Regexp{
		point: regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?([eE][-+]?\d+)?$`),
		comma: regexp.MustCompile(`^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?([eE][-+]?\d+)?$`),
	}
	plain = map[string]*strings.Replacer{point: strings.NewReplacer(",", ""), comma: strings.NewReplacer(".", "", ",", ".")}
)

// isPlain finds the likes of "12.5", as nearly all cells are, far quicker than a pattern.
func isPlain(cell string) bool {
	const digits = "0123456789"
	whole, fraction, _ := strings.Cut(cell, ".")
	return whole != "" && strings.Trim(whole, digits) == "" && strings.Trim(fraction, digits) == ""
}

// split returns a quantity's number and unit; the number is "" if it is none.
func split(cell string) (number string, unit time.Duration) {
	if isPlain(cell) {
		return cell, 0
	}
	parts := quantity.FindStringSubmatch(cell)
	if parts == nil {
		return "", 0
	}
	unit = units[strings.ToLower(parts[2])]
	if unit == 0 && parts[2] != "" {
		return "", 0
	}
	return spacing.Replace(parts[1]), unit
}

func isValue(cell string) bool {
	number, _ := split(cell)
	return number != "" || compound.MatchString(cell) || clock.MatchString(cell)
}

// hasUnit is false for a clock's form, which may as well be a time of day.
func hasUnit(cell string) bool {
	_, unit := split(cell)
	return unit != 0 || compound.MatchString(cell)
}

var missing = regexp.MustCompile(`(?i)^(|-+|–|—|\?|#?n/?a|nan|null|nil|none|\\n)$`)

func isMissing(cell string) bool { return !startsAsNumber(cell) && missing.MatchString(cell) }

// marks gathers what the numbers of a column show of their decimal mark.
type marks struct {
	delimiter rune
	// certain is the mark of the first number that only one allows.
	certain string
	// unclear is the first number that reads differently with each.
	unclear value
	doubt   bool
}

// add doubts "1,234". So it does "1.234" where a point may well group digits: among
// whole numbers, or in a file with semicolons.
func (m *marks) add(v value) {
	if m.certain != "" {
		return
	}
	number, unit := split(v.text)
	if !strings.ContainsAny(number, ".,") {
		m.doubt = m.doubt || number != "" && unit == 0 && m.delimiter != 0
		return
	}
	switch byPoint, byComma := numbers[point].MatchString(number), numbers[comma].MatchString(number); {
	case byPoint && byComma:
		m.unclear = cmp.Or(m.unclear, v)
		m.doubt = m.doubt || strings.Contains(number, ",") || m.delimiter == ';'
	case byPoint:
		m.certain = point
	case byComma:
		m.certain = comma
	}
}

func (m *marks) settled() (string, error) {
	if m.certain == "" && m.doubt && m.unclear.line > 0 {
		return "", fmt.Errorf("line %d: %q can be read in two ways; add --hold-decimal point or --hold-decimal comma", m.unclear.line, m.unclear.text)
	}
	return cmp.Or(m.certain, point), nil
}

// parseTime reads a cell as a time. bare is the unit of a number that has none.
func parseTime(cell string, bare time.Duration, decimal string) (time.Duration, error) {
	ns, err := nanoseconds(cell, bare, decimal)
	switch {
	case err != nil:
		return 0, err
	case ns < 0:
		return 0, fmt.Errorf("%.60q is negative; remove the line", cell)
	case ns > float64(workloads.MaxDuration):
		return 0, fmt.Errorf("%.60q is over the limit of %v; check the unit, and --hold-column", cell, workloads.MaxDuration)
	}
	return time.Duration(math.Round(ns)), nil
}

// nanoseconds is parseTime with no limits.
func nanoseconds(cell string, bare time.Duration, decimal string) (float64, error) {
	number, unit := split(cell)
	if number == "" && isValue(cell) {
		d, err := workloads.ParseDuration(clock.ReplaceAllString(cell, "${1}h${2}m${3}s"))
		return float64(d), err
	}
	x, err := strconv.ParseFloat(plain[decimal].Replace(number), 64)
	unit = cmp.Or(unit, bare)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%.60q is not a time; write it like 12.5ms, or remove the line", cell)
	case (decimal != point || !isPlain(number)) && !numbers[decimal].MatchString(number):
		return 0, fmt.Errorf("%.60q is not a number with a decimal %s; use one mark throughout", cell, decimal)
	case unit == 0:
		return 0, fmt.Errorf("%.60q has no unit; add --hold-unit ms (or ns, us, s, min), or name the unit in a header, as in hold_ms", cell)
	}
	return x * float64(unit), nil
}
