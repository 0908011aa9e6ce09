package result

import (
	"slices"
	"testing"
)

func TestTimingNotesSayWhichTimingBrokeWhichRow(t *testing.T) {
	row := func(fsync string, timings ...Timing) TradeOffRow {
		trial := &Trial{Checks: append(each(timings, func(timing Timing) Check { return Check{Met: true, Timing: timing} }), Check{Claim: "oversold=0", Met: true})}
		probes := make([]*Safety, len(ProbeFaults))
		probes[0] = new(SafetyOf(trial, trial))
		return TradeOffRow{Label: Label{Place: "lua/sentinel", Fsync: fsync}, Probes: probes}
	}
	got := TradeOff{Rows: []TradeOffRow{
		row("off", Timing{"early", false}, Timing{"late", true}),
		row("always", Timing{"early", false}, Timing{"late", false}),
	}}.TimingNotes()
	want := []string{
		"kill (early) spared every row.",
		"kill (late) broke lua/sentinel off; spared lua/sentinel always.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
