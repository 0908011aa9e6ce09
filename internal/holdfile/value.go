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

// split returns a quantity's number and unit; the number is "" if it is none.
func split(cell string) (number string, unit time.Duration) {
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

// decimalMark is settled by the first number that only one mark allows. Without
// one, "1,234" is an error. So is "1.234" where a point may well group digits:
// among whole numbers, or in a file with semicolons.
func decimalMark(values []value, delimiter rune) (string, error) {
	var unclear value
	doubt := delimiter == ';'
	for _, v := range values {
		number, unit := split(v.text)
		byPoint, byComma := numbers[point].MatchString(number), numbers[comma].MatchString(number)
		switch {
		case byPoint && !byComma:
			return point, nil
		case byComma && !byPoint:
			return comma, nil
		case byPoint && strings.ContainsAny(number, ".,"):
			unclear = cmp.Or(unclear, v)
			doubt = doubt || strings.Contains(number, ",")
		case number != "" && unit == 0:
			doubt = true
		}
	}
	if doubt && unclear.line > 0 {
		return "", fmt.Errorf("line %d: %q can be read in two ways; add --hold-decimal point or --hold-decimal comma", unclear.line, unclear.text)
	}
	return point, nil
}

func (v value) duration(bare time.Duration, decimal string) (time.Duration, error) {
	if parts := clock.FindStringSubmatch(v.text); parts != nil {
		return workloads.ParseDuration(parts[1] + "h" + parts[2] + "m" + parts[3] + "s")
	} else if compound.MatchString(v.text) {
		return workloads.ParseDuration(v.text)
	}
	number, unit := split(v.text)
	x, err := strconv.ParseFloat(plain[decimal].Replace(number), 64)
	unit = cmp.Or(unit, bare)
	switch ns := math.Round(x * float64(unit)); {
	case err != nil:
		return 0, fmt.Errorf("%.60q is not a time; write it like 12.5ms, or remove the line", v.text)
	case !numbers[decimal].MatchString(number):
		return 0, fmt.Errorf("%.60q is not a number with a decimal %s; use one mark throughout", v.text, decimal)
	case unit == 0:
		return 0, fmt.Errorf("%.60q has no unit; add --hold-unit ms (or ns, us, s, min), or name the unit in a header, as in hold_ms", v.text)
	case x < 0:
		return 0, fmt.Errorf("%.60q is negative; remove the line", v.text)
	case ns > float64(workloads.MaxDuration):
		return 0, fmt.Errorf("%.60q is over the limit of %v; check the unit, and --hold-column", v.text, workloads.MaxDuration)
	default:
		return time.Duration(ns), nil
	}
}
