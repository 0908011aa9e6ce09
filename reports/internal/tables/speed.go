package tables

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

type group = *summary.Group

var (
	lockColumn = words("lock", func(g group) Cell {
		return Cell{Text: strings.TrimSpace(g.Label.Place + " " + g.Label.Rest)}
	})
	fsyncColumn   = words("fsync", func(g group) Cell { return Cell{Text: g.Label.Fsync} })
	titleColumn   = words("trial", func(g group) Cell { return Cell{Text: g.Title} })
	verdictColumn = words("verdict", func(g group) Cell { return Verdict(g.Safety) })
	rateColumn    = timed("grants/s", func(g group) string { return wording.Short(g.Rate.Median) })
	spreadColumn  = repeated("spread", func(s stats.Spread) string { return fmt.Sprintf("±%.0f%%", math.Ceil(100*s.Deviation())) })
	rangeColumn   = repeated("min–max", func(s stats.Spread) string { return wording.Short(s.Min) + "–" + wording.Short(s.Max) }).detail()
)

// repeated is a column about the rate that takes several repetitions to fill.
func repeated(name string, text func(stats.Spread) string) column[group] {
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

// metricColumn is the column of a metric. What was not measured is absent, not 0.
func metricColumn(m metric.Metric) column[group] {
	c := figure(m.Heading, func(g group) string {
		if g == nil {
			return absent
		}
		value, measured := g.Figure(m)
		switch {
		case !measured:
			return absent
		case m.Table == metric.AvailabilityTable:
			return wording.Span(value) + wording.When(g.Unrecovered, " or more")
		}
		return wording.Digits(value)
	})
	c.Detail = m.Detail
	return c
}

var (
	p50Column        = metricColumn(metric.Named("acquire-p50-ms"))
	p99Column        = metricColumn(metric.Named("acquire-p99-ms"))
	p999Column       = metricColumn(metric.Named("acquire-p99.9-ms"))
	maxColumn        = metricColumn(metric.Named("acquire-max-ms"))
	serviceP50Column = metricColumn(metric.Named("service-p50-ms"))
	serviceP99Column = metricColumn(metric.Named("service-p99-ms"))
	lagColumn        = metricColumn(metric.Named("lag-p99-ms"))
)

// How to read the two kinds of loop.
const (
	ClosedLoop = "In a closed loop a client asks again only when it is done, so a stall delays few requests and the percentiles understate it."
	OpenLoop   = "In an open loop the wait runs from the scheduled arrival. Service time (svc) leaves out the wait for a free client."
)

// Speed is the table of a section's rates and waits.
func Speed(s summary.Section) Table {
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
func Costs(s summary.Section) Table {
	columns := append([]column[group]{lockColumn, fsyncColumn}, lists.Map(metric.In(metric.CostTable), metricColumn)...)
	return build("Cost of a grant", s.Groups, columns,
		"Commands and round trips are per grant, and times are in ms. Fairness is Jain's index: 1 is an even share among the clients.")[0]
}

// Capacity is the table of a search's steps.
func Capacity(s summary.Search) Table {
	return build("capacity of "+s.Title+" (waits in ms)", s.Steps, []column[group]{
		figure("offered/s", func(g group) string { return wording.Digits(g.Params.Rate) }),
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
