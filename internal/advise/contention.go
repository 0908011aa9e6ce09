package advise

import (
	"math"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// leastContended grants with no violation bound the rate of violations at 1%.
const leastContended = 300

// contention has four clients fight for each key, without a pause. The user's load may
// have a rival for only a handful of its grants, and no other grant tests exclusion.
func (a *Adviser) contention(d Design, l Lease) experiment {
	const (
		hold, window   = time.Millisecond, 2 * time.Second
		wanted, rivals = 3000, 4
	)
	// Where a turn with a key is slow, more keys make up the count.
	turn := hold + 2*a.addedCosts(d).round
	keys := min(300, max(8, roundCount(wanted*turn.Seconds()/window.Seconds())))
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": "contention", "keys": strconv.Itoa(keys), "clients": strconv.Itoa(rivals * keys), "instances": "2",
			"hold": hold.String(), "duration": window.String(), "seed": a.freshSeed(),
		}),
		purpose: "Clients fight for a few keys, and no two hold one at once.",
		lasts:   leastWarmup + window + rivals*turn, judge: judgeContention,
	}
}

func judgeContention(t *result.Trial) finding {
	contended := t.Exposure.Contended
	switch {
	case t.Verdict != result.Held:
		return notHeld(t, "under contention: "+summary.SafetyOf(t).Observed())
	case contended < leastContended:
		return found(unclear, "only %s had a rival, and it takes %d to test exclusion", wording.Count(contended, "grant"), leastContended)
	}
	return found(passed, "no two holders at once in %s grants that each had a rival, so fewer than %s would overlap (95%% confidence)",
		wording.Digits(significant(float64(contended), 2, math.Floor)), atMost(zeroBound(contended)))
}
