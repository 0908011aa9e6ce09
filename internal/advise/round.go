package advise

import (
	"math"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/wording"
)

// A figure that was measured or predicted is written to two significant digits, since
// one short trial supports no more. A time that was given or chosen is written whole.

// significant rounds v to a number of significant digits, by round: math.Round, Ceil or Floor.
func significant(v float64, digits int, round func(float64) float64) float64 {
	if v <= 0 || math.IsInf(v, 0) {
		return v
	}
	// Through text, so that 0.1+0.2 is neither rounded up nor written as 0.30000000000000004.
	trim := func(v float64, digits int) float64 {
		trimmed, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64) // its own output, so it parses
		return trimmed
	}
	unit := math.Pow(10, math.Floor(math.Log10(v))+1-float64(digits))
	return trim(round(trim(v/unit, 12))*unit, digits)
}

// About writes a rate or a count: 8.2, 500, 12,000.
func About(v float64) string { return wording.Digits(significant(v, 2, math.Round)) }

// AboutMS writes milliseconds that were measured: 0.41 ms, 1.2 s.
func AboutMS(ms float64) string { return wording.Span(significant(ms, 2, math.Round)) }

// upToMS writes milliseconds that stand as a bound, or against a limit, so it rounds up.
func upToMS(ms float64) string { return wording.Span(significant(ms, 2, math.Ceil)) }

func about(d time.Duration) string { return AboutMS(result.MS(d)) }

// span writes a time that was given or chosen.
func span(d time.Duration) string { return wording.Span(result.MS(d)) }

// tidy rounds a time for a plan. It keeps three digits, since the plan runs it.
func tidy(d time.Duration) time.Duration {
	return time.Duration(math.Round(significant(float64(d), 3, math.Round)))
}

func fromMS(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// roundTimes are the times that the adviser chooses among, from 10 ms to days.
var roundTimes = func() (times []time.Duration) {
	for unit := time.Millisecond; unit <= 100*time.Hour; unit *= 10 {
		for _, n := range []time.Duration{10, 12, 15, 20, 25, 30, 40, 50, 60, 80} {
			times = append(times, n*unit)
		}
	}
	return times
}()

func roundUp(d time.Duration) time.Duration {
	for _, t := range roundTimes {
		if t >= d {
			return t
		}
	}
	return d
}

// roundDown is 0 below the shortest round time.
func roundDown(d time.Duration) (rounded time.Duration) {
	for _, t := range roundTimes {
		if t <= d {
			rounded = t
		}
	}
	return rounded
}

// wholeSeconds rounds up.
func wholeSeconds(d time.Duration) time.Duration { return (d + time.Second - 1).Truncate(time.Second) }

// roundCount rounds up to one significant digit, for a number of clients or keys.
func roundCount(n float64) int { return int(significant(math.Ceil(n), 1, math.Ceil)) }
