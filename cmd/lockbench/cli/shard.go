package cli

import (
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/internal/plan"
)

// takeSlots gives a shard's jobs their times, and says what it will wait for.
func (a *app) takeSlots(jobs []job) error {
	trials := make([]*bench.Trial, len(jobs))
	for i := range jobs {
		trials[i] = &jobs[i].trial
	}
	if err := plan.TakeSlots(trials); err != nil {
		return badInput(err)
	}
	if s := trials[0].Shard; s.Count > 0 {
		a.say("shard %d of %d starts at %s, in %v. Its figures are its share alone: '%s merge' gives the whole",
			s.Index, s.Count, s.Start.Format(time.RFC3339), max(0, time.Until(s.Start)).Round(time.Second), program())
	}
	return nil
}
