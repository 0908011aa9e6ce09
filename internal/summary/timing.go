package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// TimingNotes has a sentence for each timing of each fault, with the rows that
// it broke and those that held.
func (t TradeOff) TimingNotes() (notes []string) {
	type play struct {
		result.Timing
		row string
	}
	for _, fault := range cardrow.Probes {
		var plays []play
		for _, row := range lists.Filter(t.Rows, func(r TradeOffRow) bool { return r.Probes[fault] != nil }) {
			for _, timing := range row.Probes[fault].Timings {
				plays = append(plays, play{timing, wording.Join(" ", row.Label.Place, row.Label.Rest, row.Label.Fsync)})
			}
		}
		for _, alike := range lists.Partition(plays, func(p play) string { return p.Title() }) {
			rows := func(lead string, broke bool) string {
				names := lists.Map(lists.Filter(alike, func(p play) bool { return p.Broke == broke }), func(p play) string { return p.row })
				names = slices.Compact(names) // repetitions
				if len(names) > 1 && len(names) == len(t.Rows) {
					return lead + "every row"
				}
				return wording.When(len(names) > 0, lead+strings.Join(names, ", "))
			}
			outcomes := wording.Join("; ", rows("broke ", true), rows("spared ", false))
			notes = append(notes, wording.Printable(fmt.Sprintf("%s (%s) %s.", fault, alike[0].Title(), outcomes)))
		}
	}
	return notes
}
