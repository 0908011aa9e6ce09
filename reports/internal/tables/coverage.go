package tables

import (
	"maps"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/wording"
)

// Coverage is the table of which of a lock's commands met which faults in a search.
func Coverage(s *result.Schedules) []Table {
	var faults []string
	for _, c := range s.Coverage {
		faults = slices.AppendSeq(faults, maps.Keys(c.Met))
	}
	slices.Sort(faults)
	columns := []column[result.Coverage]{
		words("command", func(c result.Coverage) Cell { return Cell{Text: wording.Printable(c.During + ": " + c.Command)} }),
		count("sent", func(c result.Coverage) int64 { return c.Sent }).detail(),
	}
	for _, fault := range slices.Compact(faults) {
		columns = append(columns, count(wording.Printable(fault), func(c result.Coverage) int64 { return c.Met[fault] }))
	}
	return build("", s.Coverage, columns, "How often each of the lock's commands met each fault, by the call that sent it.")
}
