package tables

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
)

// underLoad keeps the groups that were not scripted and that pass the test.
func underLoad(s *result.Summary, keep func(group) bool) []group {
	return slices.DeleteFunc(slices.Clone(s.Groups), func(g group) bool { return g.Params.Scripted() || !keep(g) })
}

// Exclusion is the table of the loads that put exclusion to a test, if any did.
func Exclusion(s *result.Summary) []Table {
	rows := underLoad(s, func(g group) bool {
		return g.Verdict == result.Violated || g.Exposure.Contended+g.Exposure.Struck+g.Oversold+g.LeakedKeys+g.FenceRegressions > 0
	})
	short := func(name string, n func(group) int64) column[group] {
		return figure(name, func(g group) string { return result.Short(float64(n(g))) })
	}
	columns := []column[group]{
		titleColumn, verdictColumn,
		count("violations", func(g group) int64 { return g.Violations }),
		count("oversold", func(g group) int64 { return g.Oversold }),
		short("grants", func(g group) int64 { return g.Exposure.Grants }),
		short("contended", func(g group) int64 { return g.Exposure.Contended }),
	}
	columns = append(columns, whereCounted(rows, []counter{
		{"challenges", true, func(g group) int64 { return g.Exposure.Challenges }},
		{"struck", false, func(g group) int64 { return g.Exposure.Struck }},
		{"leaked", false, func(g group) int64 { return g.LeakedKeys }},
		{"fenced off", true, func(g group) int64 { return g.FencedOff }},
		{"tokens out of order", true, func(g group) int64 { return g.FenceRegressions }},
		{"leases lost", true, func(g group) int64 { return g.LeasesLost }},
	})...)
	note := ""
	if slices.ContainsFunc(rows, func(g group) bool { return g.Exposure.Challenges > 0 }) {
		note = "Violations include those of witnesses: extra clients of the lock, which challenge each other for spare keys and are in no speed or count of grants."
	}
	return build("exclusion under load", rows, columns, note)
}

type counter struct {
	name   string
	detail bool
	of     func(group) int64
}

// whereCounted gives a column to each counter that is above 0 in some row.
func whereCounted(rows []group, counters []counter) (columns []column[group]) {
	for _, c := range counters {
		if slices.ContainsFunc(rows, func(g group) bool { return c.of(g) > 0 }) {
			column := count(c.name, c.of)
			column.Detail = c.detail
			columns = append(columns, column)
		}
	}
	return columns
}

// Attempts is the table of requests, attempts and releases that went wrong, if
// any did. An attempt that found the lock busy did not go wrong.
func Attempts(s *result.Summary) []Table {
	rows := underLoad(s, func(g group) bool {
		return g.Attempts != result.Attempts{Busy: g.Attempts.Busy, NotHeld: g.Attempts.NotHeld}
	})
	columns := append([]column[group]{titleColumn}, whereCounted(rows, []counter{
		{"gave up", false, func(g group) int64 { return g.Attempts.GaveUp }},
		{"never started", false, func(g group) int64 { return g.Attempts.NeverStarted }},
		{"busy", true, func(g group) int64 { return g.Attempts.Busy }},
		{"timeout", false, func(g group) int64 { return g.Attempts.Timeout }},
		{"no quorum", false, func(g group) int64 { return g.Attempts.NoQuorum }},
		{"error", false, func(g group) int64 { return g.Attempts.ServerError }},
		{"unknown", false, func(g group) int64 { return g.Attempts.Unknown }},
		{"not held", true, func(g group) int64 { return g.Attempts.NotHeld }},
		{"bad release", false, func(g group) int64 { return g.Attempts.ReleaseFailed }},
	})...)
	return build("requests and attempts that failed", rows, columns)
}

// Outages is the table of the loads that had faults or outages, if any did.
func Outages(s *result.Summary) []Table {
	watched := func(name string, ms func(group) float64) column[group] {
		return figure(name, func(g group) string {
			if !slices.ContainsFunc(g.Trials, (*result.Trial).Watched) {
				return absent
			}
			return result.Span(ms(g))
		})
	}
	return build("availability", underLoad(s, group.Disturbed), []column[group]{
		titleColumn,
		words("faults", func(g group) Cell { return Cell{Text: faultNames(g)} }),
		watched("unavailable", func(g group) float64 { return g.UnavailableMS }),
		watched("to recover", func(g group) float64 { return g.RecoveryMS }),
	}, "Each time is the worst of the repetitions.")
}

func faultNames(g group) string {
	var names []string
	for _, t := range g.Trials {
		for _, f := range t.Faults {
			names = append(names, f.Name())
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
		words("fault", func(f fault) Cell { return Cell{Text: f.String()} }),
		figure("at", func(f fault) string { return result.Span(f.AtMS) }),
		count("holds hit", func(f fault) int64 { return f.HoldsHit }),
		figure("to recover", func(f fault) string { return result.Span(f.RecoveryMS) }),
		words("evidence", func(f fault) Cell { return Cell{Text: result.Printable(f.Evidence)} }),
	})
}

// TradeOff is the table of speed beside survival, if any probe ran.
func TradeOff(t result.TradeOff) []Table {
	type row = result.TradeOffRow
	speed := func(c column[group]) column[row] {
		return column[row]{c.Column, func(r row) Cell { return c.cell(r.Speed) }}
	}
	p99 := speed(p99Column.detail())
	p99.Name = "p99 ms"
	columns := []column[row]{
		words("lock", func(r row) Cell {
			text := strings.TrimSpace(r.Label.Place + " " + r.Label.Rest)
			if r.Load != "" {
				text += " (" + r.Load + ")"
			}
			return Cell{Text: text}
		}),
		words("fsync", func(r row) Cell { return Cell{Text: r.Label.Fsync} }),
		speed(rateColumn), speed(rangeColumn), p99,
	}
	for i, fault := range result.ProbeFaults {
		columns = append(columns, words(fault, func(r row) Cell {
			if r.Probes[i] == nil {
				return Cell{Text: absent}
			}
			cell := Verdict(*r.Probes[i])
			cell.Hint = r.Probes[i].Seen()
			return cell
		}))
	}
	load := ""
	if t.Load != "" {
		load = "Speed is without faults: " + t.Load + "."
	}
	notes := []string{
		"Each fault strikes a node that has the key while one client holds the lock (RedLock on a bare majority), " +
			"and a second client tries to get in. Held means that it was refused at every timing. " +
			"The clock jump is emulated; n/a was not run.", load,
	}
	return build("the trade-off", t.Rows, columns, append(notes, t.TimingNotes()...)...)
}
