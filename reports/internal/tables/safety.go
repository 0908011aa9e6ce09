package tables

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// underLoad keeps the groups that were not scripted and that pass the test.
func underLoad(s *summary.Summary, keep func(group) bool) []group {
	return slices.DeleteFunc(slices.Clone(s.Groups), func(g group) bool { return g.Params.Scripted() || !keep(g) })
}

// Exclusion is the table of the loads that put exclusion to a test, if any did.
func Exclusion(s *summary.Summary) []Table {
	rows := underLoad(s, func(g group) bool {
		return g.Verdict == result.Violated || g.Exposure.Contended+g.Exposure.Struck+g.Oversold+g.LeakedKeys+g.FenceRegressions > 0
	})
	short := func(m metric.Metric) column[group] {
		return figure(m.Heading, func(g group) string { return wording.Short(m.Read(&g.Trial)) })
	}
	columns := []column[group]{
		titleColumn, verdictColumn,
		metricColumn(metric.Named("violations")), metricColumn(metric.Named("oversold")),
		short(metric.Named("checked-grants")), short(metric.Named("contended-grants")),
	}
	columns = append(columns, whereCounted(rows, metric.ExclusionTable)...)
	note := ""
	if slices.ContainsFunc(rows, func(g group) bool { return g.Exposure.Challenges > 0 }) {
		note = "Violations include those of witnesses: extra clients of the lock, which challenge each other for spare keys and are in no speed or count of grants."
	}
	return build("exclusion under load", rows, columns, note)
}

// whereCounted gives a column to each of a table's metrics that is above 0 in some row.
func whereCounted(rows []group, table metric.Table) (columns []column[group]) {
	for _, m := range metric.In(table) {
		if slices.ContainsFunc(rows, func(g group) bool { return m.Read(&g.Trial) > 0 }) {
			columns = append(columns, metricColumn(m))
		}
	}
	return columns
}

// Attempts is the table of requests, attempts and releases that went wrong, if
// any did. An attempt that found the lock busy did not go wrong.
func Attempts(s *summary.Summary) []Table {
	rows := underLoad(s, func(g group) bool {
		return g.Attempts != result.Attempts{Busy: g.Attempts.Busy, NotHeld: g.Attempts.NotHeld}
	})
	columns := append([]column[group]{titleColumn}, whereCounted(rows, metric.AttemptsTable)...)
	return build("requests and attempts that failed", rows, columns)
}

// Outages is the table of the loads that had faults or outages, if any did.
func Outages(s *summary.Summary) []Table {
	faults := words("faults", func(g group) Cell { return Cell{Text: faultNames(g)} })
	columns := append([]column[group]{titleColumn, faults}, lists.Map(metric.In(metric.AvailabilityTable), metricColumn)...)
	rows := underLoad(s, group.Disturbed)
	return build("availability", rows, columns, "Each time is the worst of the repetitions.",
		wording.When(slices.ContainsFunc(rows, hasStandIn), "An earlier release took these times from a built-in lock, which may have recovered sooner than the lock under test."))
}

// hasStandIn reports whether a time unavailable was taken from another lock than
// the one under test, as earlier releases did.
func hasStandIn(g group) bool {
	return slices.ContainsFunc(g.Trials, func(t *result.Trial) bool {
		struckAServer := slices.ContainsFunc(t.Faults, func(f result.Fault) bool { return f.Node > 0 && !f.Noticed })
		return struckAServer && t.Timed() && !t.AvailabilityMeasured
	})
}

func faultNames(g group) string {
	var names []string
	for _, t := range g.Trials {
		for _, f := range t.Faults {
			names = append(names, summary.FaultLabel(f))
		}
	}
	if len(names) == 0 && g.Params.Fault == "" {
		return "none"
	}
	if len(names) == 0 {
		return "none struck"
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// Faults is the table of one trial's faults, if it had any.
func Faults(t *result.Trial) []Table {
	type fault = result.Fault
	return build(fmt.Sprintf("faults in repetition %d", t.Repetition), t.Faults, []column[fault]{
		words("fault", func(f fault) Cell { return Cell{Text: summary.FaultOnNode(f)} }),
		figure("at", func(f fault) string { return wording.Span(f.AtMS) }),
		count("holds hit", func(f fault) int64 { return f.HoldsHit }),
		figure("to recover", func(f fault) string { return wording.Span(f.RecoveryMS) }),
		words("evidence", func(f fault) Cell { return Cell{Text: wording.Printable(f.Evidence)} }),
	})
}
