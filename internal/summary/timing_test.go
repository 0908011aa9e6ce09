package summary

import (
	"slices"
	"testing"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
)

func TestTimingNotesSayWhichTimingBrokeWhichRow(t *testing.T) {
	row := func(fsync string, timings ...result.Timing) TradeOffRow {
		checks := lists.Map(timings, func(timing result.Timing) result.Check { return result.Check{Met: true, Timing: timing} })
		trial := &result.Trial{Checks: append(checks, result.Check{Claim: "oversold=0", Met: true})}
		probes := map[string]*Safety{cardrow.Kill: new(SafetyOf(trial, trial))}
		return TradeOffRow{Label: label.Label{Place: "lua/sentinel", Fsync: fsync}, Probes: probes}
	}
	got := TradeOff{Rows: []TradeOffRow{
		row("off", result.Timing{Name: "early", Broke: false}, result.Timing{Name: "late", Broke: true}),
		row("always", result.Timing{Name: "early", Broke: false}, result.Timing{Name: "late", Broke: false}),
	}}.TimingNotes()
	want := []string{
		"kill (early) spared every row.",
		"kill (late) broke lua/sentinel off; spared lua/sentinel always.",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
