package tables

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// Stages has the tables of the loads whose rate has stages, if there are any.
func Stages(s *summary.Summary) []Table {
	staged := underLoad(s, func(g group) bool { return len(g.Stages) > 0 })
	name := func(g group) string { return cmp.Or(g.Seller(), g.Title) }
	type row struct {
		name string // only in the first of a load's rows
		result.Stage
	}
	var rows []row
	for _, g := range staged {
		for i, stage := range g.Stages {
			rows = append(rows, row{wording.When(i == 0, name(g)), stage})
		}
	}
	wait := func(heading string, read func(result.Latency) float64) column[row] {
		return figure(heading, func(r row) string {
			return cmp.Or(wording.When(r.Acquire.Count == 0, absent), wording.Digits(read(r.Acquire)))
		})
	}
	stages := build("each stage (waits in ms)", rows, []column[row]{
		words("trial", func(r row) Cell { return Cell{Text: r.name} }),
		words("stage", func(r row) Cell { return Cell{Text: wording.Printable(r.Rate)} }),
		count("arrivals", func(r row) int64 { return r.Acquire.Count }).detail(),
		wait("p50", func(l result.Latency) float64 { return l.P50 }),
		wait("p99", func(l result.Latency) float64 { return l.P99 }),
		wait("max", func(l result.Latency) float64 { return l.Max }).detail(),
		figure("gave up", func(r row) string { return share(r.Unserved, r.Acquire.Count) }),
	}, "A request counts in the stage in which it arrived.")

	cutShort := func(g group) bool { return g.WorstBacklog().Undrained || g.WorstBacklog().Shed }
	columns := []column[group]{
		words("trial", func(g group) Cell { return Cell{Text: name(g)} }),
		count("peak", func(g group) int64 { return g.WorstBacklog().Peak }),
		figure("at", func(g group) string { return wording.Span(g.WorstBacklog().PeakMS) }),
		figure("to drain", func(g group) string {
			return wording.Span(g.WorstBacklog().DrainMS) + wording.When(cutShort(g), " or more")
		}),
	}
	if slices.ContainsFunc(staged, func(g group) bool { return g.Stocked() > 0 }) {
		columns = append(columns, figure("sold out at", soldOutAt))
	}
	return append(stages, build("the backlog", staged, columns,
		"The backlog is the requests that are waiting, for a client or for a lock. It has drained once it is down to a hundredth of its peak.",
		wording.When(slices.ContainsFunc(staged, cutShort),
			`"Or more" means that it drained because requests gave up, or only after the arrivals had stopped; raise timeout, or lengthen the last stage.`))...)
}
