package reportstest

import (
	"fmt"
	"testing"

	"github.com/lockbench/lockbench/bench/result"
)

// Sale has a spike under a lock that sells its stock, one that commits late, and one
// that deadlocks. text is wherever a user's store or plan can put any.
func Sale(tb testing.TB, text string) *result.Results {
	sound := open(tb, 1000)
	sound.Params.Rate, sound.Params.Stages, sound.Params.Keys, sound.Params.Stock, sound.Params.Store = 0, "1000 for 1s", "5", 100, text
	sound.Sold, sound.SoldOutMS, sound.Exposure.Contended = 500, 640, 900
	sound.Stages = []result.Stage{{Rate: "1000 for 1s", EndMS: 1000, Acquire: sound.Acquire}}
	sound.Backlog = result.Backlog{Peak: 90, PeakMS: 900, DrainMS: 150, Undrained: true}
	for i := range sound.Intervals {
		sound.Intervals[i].Arrivals, sound.Intervals[i].Backlog = 110, int64(10*i)
	}

	late := sound
	late.Params.Commit, late.Sold, late.Oversold, late.Broken = "after-release", 580, 80, text
	late.Causes = map[result.Cause]int64{result.ReleaseBeforeCommit: 80}
	late.Evidence = []result.Violation{{
		Key: text, AtMS: 103, Cause: result.ReleaseBeforeCommit,
		Earlier: result.Hold{Client: 1, AskedMS: 99, GrantedMS: 100, EndedMS: 101, ReleasedMS: 102, CommittedMS: 105},
		Later:   result.Hold{Client: 2, AskedMS: 102.5, GrantedMS: 103, EndedMS: 104, ReleasedMS: 106, CommittedMS: 107},
	}}
	late.Judge()

	stuck := sound
	stuck.Params.KeysPerRequest, stuck.Params.KeyOrder = 2, "random"
	stuck.Deadlocks, stuck.Deadlock = 3, &result.Deadlock{AtMS: 10, BrokenMS: 310}
	for i := range 10 {
		stuck.Deadlock.Waits = append(stuck.Deadlock.Waits, result.Wait{Client: i + 1, Holds: fmt.Sprint("k", i+1), Wants: fmt.Sprint("k", (i+1)%10+1)})
	}
	stuck.Deadlock.Waits[0].Wants = text
	stuck.Judge()
	return run(sound, late, stuck)
}
