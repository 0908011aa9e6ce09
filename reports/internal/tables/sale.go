package tables

import (
	"cmp"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

func share(part, whole int64) string {
	if whole == 0 {
		return absent
	}
	return wording.Digits(100*stats.Ratio(float64(part), float64(whole))) + "%"
}

// Sale is the table of what each load sold, and how long its buyers waited, if any
// had a finite stock or a real store.
func Sale(s *summary.Summary) []Table {
	anyRow := func(test func(group) bool) bool { return slices.ContainsFunc(s.Sales, test) }
	oversold := metricColumn(metric.Named("oversold"))
	// Where room is short the verdict is left out, if the units oversold say it all.
	verdict := verdictColumn
	verdict.Detail = !anyRow(func(g group) bool { return g.Verdict != result.Held && g.Oversold == 0 })
	columns := []column[group]{words("lock", func(g group) Cell { return Cell{Text: g.Seller()} }), verdict}
	finite := anyRow(func(g group) bool { return g.Stocked() > 0 })
	if finite {
		columns = append(columns, figure("stock", func(g group) string {
			return cmp.Or(wording.When(g.Stocked() > 0, wording.Digits(float64(g.Stocked()))), "unlimited")
		}).detail())
	}
	columns = append(columns, metricColumn(metric.Named("sold")), column[group]{oversold.Column, func(g group) Cell {
		cell := oversold.cell(g)
		switch {
		case g.Oversold > 0:
			cell.Tone = Bad
		case g.Failed > 0: // the store may not have been read
			cell.Text = absent
		}
		return cell
	}})
	if anyRow(group.Harmed) {
		columns = append(columns, words("why", func(g group) Cell { return Cell{Text: g.Why()} }))
	}
	columns = append(columns, p50Column.detail(), p99Column, maxColumn.detail(),
		figure("gave up", func(g group) string { return share(g.Attempts.GaveUp+g.Attempts.NeverStarted, g.Acquire.Count) }))
	if finite {
		columns = append(columns, timed("sold out at", soldOutAt).detail())
	}
	return build("the sale (waits in ms)", s.Sales, columns,
		"Sold and oversold are from the store's own records"+wording.When(anyRow(func(g group) bool { return len(g.Trials) > 1 }), ", summed over the repetitions")+
			". The waits are those of all buyers, whether they bought, found the item sold out, or gave up.")
}

func soldOutAt(g group) string {
	if g.SoldOutAtMS() == 0 {
		return "never"
	}
	return wording.Span(g.SoldOutAtMS())
}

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

	columns := []column[group]{
		words("trial", func(g group) Cell { return Cell{Text: name(g)} }),
		count("peak", func(g group) int64 { return g.WorstBacklog().Peak }),
		figure("at", func(g group) string { return wording.Span(g.WorstBacklog().PeakMS) }),
		figure("to drain", func(g group) string {
			return wording.Span(g.WorstBacklog().DrainMS) + wording.When(g.WorstBacklog().Undrained, " or more")
		}),
	}
	if slices.ContainsFunc(staged, func(g group) bool { return g.Stocked() > 0 }) {
		columns = append(columns, figure("sold out at", soldOutAt))
	}
	return append(stages, build("the backlog", staged, columns,
		"The backlog is the requests that are waiting, for a client or for a lock. It has drained once it is down to a hundredth of its peak.",
		wording.When(slices.ContainsFunc(staged, func(g group) bool { return g.WorstBacklog().Undrained }),
			`"Or more" means that it drained only after the arrivals had stopped; lengthen the last stage.`))...)
}
