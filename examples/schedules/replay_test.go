// Package schedules keeps a finding as a regression test.
package schedules

import (
	"testing"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestALateReleaseBreaksDelAndNotLua(t *testing.T) {
	file, err := search.Load("late-release.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for algorithm, want := range map[lockimpl.Algorithm]result.Verdict{lockimpl.Del: "violated", lockimpl.Lua: "held"} {
		open := lockimpl.Config{Algorithm: algorithm}.Open
		run, err := search.Replay(t.Context(), search.Config{On: containerstest.Single(t), Open: open}, file.Schedule)
		if err != nil || run.Verdict != want {
			t.Errorf("%s: %s, want %s: %v\n%s", algorithm, run.Verdict, want, err, run.Surprise())
		}
	}
}
