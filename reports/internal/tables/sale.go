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
