package tables

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
)

type group = *result.Group

var (
	lockColumn = words("lock", func(g group) Cell {
		return Cell{Text: strings.TrimSpace(g.Label.Place + " " + g.Label.Rest)}
	})
	fsyncColumn   = words("fsync", func(g group) Cell { return Cell{Text: g.Label.Fsync} })
	titleColumn   = words("trial", func(g group) Cell { return Cell{Text: g.Title} })
	verdictColumn = words("verdict", func(g group) Cell { return Verdict(g.Safety) })
	rateColumn    = timed("grants/s", func(g group) string { return result.Short(g.Rate.Median) })
	spreadColumn  = repeated("spread", func(s result.Spread) string { return fmt.Sprintf("±%.0f%%", math.Ceil(100*s.Swing())) })
	rangeColumn   = repeated("min–max", func(s result.Spread) string { return result.Short(s.Min) + "–" + result.Short(s.Max) }).detail()
)

// repeated is a column about the rate that takes several repetitions to fill.
func repeated(name string, text func(result.Spread) string) column[group] {
	return timed(name, func(g group) string {
		if g.Rate.N == 1 {
			return "1 run"
		}
		return text(g.Rate)
	})
}

// timed is a column that only a repetition that ran to its end can fill.
func timed(name string, text func(group) string) column[group] {
	return figure(name, func(g group) string {
		if g == nil || g.Rate.N == 0 {
			return absent
		}
		return text(g)
	})
}

// millis is a column of times. With no samples there is no time, rather than 0.
func millis(name string, of func(group) (ms float64, samples int64)) column[group] {
	return timed(name, func(g group) string {
		ms, samples := of(g)
		if samples == 0 {
			return absent
		}
		return result.Digits(ms)
	})
}

var (
	p50Column        = millis("p50", func(g group) (float64, int64) { return g.Acquire.P50, g.Acquire.Count })
	p99Column        = millis("p99", func(g group) (float64, int64) { return g.Acquire.P99, g.Acquire.Count })
	p999Column       = millis("p99.9", func(g group) (float64, int64) { return g.Acquire.P999, g.Acquire.Count }).detail()
	maxColumn        = millis("max", func(g group) (float64, int64) { return g.Acquire.Max, g.Acquire.Count })
	serviceP50Column = millis("svc p50", func(g group) (float64, int64) { return g.Service.P50, g.Service.Count }).detail()
	serviceP99Column = millis("svc p99", func(g group) (float64, int64) { return g.Service.P99, g.Service.Count })
	lagColumn        = millis("lag p99", func(g group) (float64, int64) { return g.Lag.P99, g.Lag.Count }).detail()
)

// How to read the two kinds of loop.
const (
	ClosedLoop = "In a closed loop a client asks again only when it is done, so a stall delays few requests and the percentiles understate it."
	OpenLoop   = "In an open loop the wait runs from the scheduled arrival. Service time (svc) leaves out the wait for a free client."
)

// Speed is the table of a section's rates and waits.
func Speed(s result.Section) Table {
	columns := []column[group]{lockColumn, fsyncColumn, rateColumn}
	if slices.ContainsFunc(s.Groups, func(g group) bool { return g.Rate.N > 1 }) {
		spread := spreadColumn
		spread.Detail = s.Open
		columns = append(columns, spread, rangeColumn)
	}
	columns = append(columns, p50Column, p99Column, p999Column, maxColumn)
	if s.Open {
		columns = append(columns, serviceP50Column, serviceP99Column, lagColumn)
	}
	return build(s.Title()+" (waits in ms)", s.Groups, append(columns, verdictColumn), repetitions(s.Groups)+s.Shared)[0]
}

// repetitions says how many repetitions stand behind the rates.
func repetitions(groups []group) string {
	var counts []int
	for _, g := range groups {
		counts = append(counts, g.Rate.N)
	}
	switch least, most := slices.Min(counts), slices.Max(counts); {
	case most <= 1:
		return ""
	case least == most:
		return fmt.Sprintf("Median rate of %d repetitions. ", most)
	default:
		return fmt.Sprintf("Median rate of %d to %d repetitions. ", least, most)
	}
}

// Costs is the table of what a section's grants took, and how they were shared.
func Costs(s result.Section) Table {
	measured := func(name string, of func(group) float64) column[group] {
		return timed(name, func(g group) string {
			if of(g) == 0 {
				return absent
			}
			return result.Digits(of(g))
		})
	}
	return build("Cost of a grant", s.Groups, []column[group]{
		lockColumn, fsyncColumn,
		measured("commands", func(g group) float64 { return g.Cost.CommandsPerGrant }),
		measured("round trips", func(g group) float64 { return g.Cost.RoundTripsPerGrant }),
		measured("client cores", func(g group) float64 { return g.Cost.ClientCPU }),
		measured("server cores", func(g group) float64 { return g.Cost.ServerCPU }),
		millis("hold p50", func(g group) (float64, int64) { return g.Hold.P50, g.Hold.Count }),
		millis("hold p99", func(g group) (float64, int64) { return g.Hold.P99, g.Hold.Count }),
		millis("release p99", func(g group) (float64, int64) { return g.Release.P99, g.Release.Count }),
		measured("fairness", func(g group) float64 { return g.Fairness }),
	}, "Commands and round trips are per grant, and times are in ms. Fairness is Jain's index: 1 is an even share among the clients.")[0]
}

// Capacity is the table of a search's steps.
func Capacity(s result.Search) Table {
	return build("capacity of "+s.Title+" (waits in ms)", s.Steps, []column[group]{
		figure("offered/s", func(g group) string { return result.Digits(g.Params.Rate) }),
		rateColumn, p50Column, p99Column, p999Column, maxColumn, serviceP99Column, lagColumn,
		words("objective", func(g group) Cell {
			switch {
			case g == s.Best:
				return Cell{Text: "met, highest", Tone: Good}
			case g.MetObjective():
				return Cell{Text: "met", Tone: Good}
			case g.Unjudged():
				return Cell{Text: "not judged", Tone: Doubtful}
			}
			return Cell{Text: "missed", Tone: Bad}
		}),
		verdictColumn,
	}, s.Shared)[0]
}
