package result

import (
	"fmt"
	"slices"
	"strings"
)

// A probe stores each of its timings as a check with this claim, whose Observed
// is the timing's name and one of these endings.
const (
	timingClaim = "this timing was played"
	timingHeld  = ": the second client was refused"
	timingBroke = ": the second client got in"
)

// Timing is one moment at which a probe struck its fault.
type Timing struct {
	Name string
	// Broke means that a second client got in.
	Broke bool
}

// Check is the timing as a trial stores it. It is met even if the timing broke
// the lock, which is for the verdict to say.
func (t Timing) Check() Check {
	ending := timingHeld
	if t.Broke {
		ending = timingBroke
	}
	return Check{Claim: timingClaim, Met: true, Observed: t.Name + ending}
}

// Timings are those that a probe played, in order.
func (t *Trial) Timings() []Timing {
	return each(filter(t.Checks, func(c Check) bool { return c.Claim == timingClaim }), func(c Check) Timing {
		name, broke := strings.CutSuffix(c.Observed, timingBroke)
		return Timing{Name: strings.TrimSuffix(name, timingHeld), Broke: broke}
	})
}

// TimingNotes has a sentence for each timing of each fault, with the rows that
// it broke and those that held.
func (t TradeOff) TimingNotes() (notes []string) {
	type play struct {
		Timing
		row string
	}
	for i, fault := range ProbeFaults {
		var plays []play
		for _, row := range filter(t.Rows, func(r TradeOffRow) bool { return r.Probes[i] != nil }) {
			for _, timing := range row.Probes[i].Timings {
				plays = append(plays, play{timing, join(" ", row.Label.Place, row.Label.Rest, row.Label.Fsync)})
			}
		}
		for _, alike := range partition(plays, func(p play) string { return p.Name }) {
			rows := func(lead string, broke bool) string {
				names := each(filter(alike, func(p play) bool { return p.Broke == broke }), func(p play) string { return p.row })
				names = slices.Compact(names) // repetitions
				if len(names) > 1 && len(names) == len(t.Rows) {
					return lead + "every row"
				}
				return when(len(names) > 0, lead+strings.Join(names, ", "))
			}
			outcomes := join("; ", rows("broke ", true), rows("spared ", false))
			notes = append(notes, Printable(fmt.Sprintf("%s (%s) %s.", fault, alike[0].Name, outcomes)))
		}
	}
	return notes
}
