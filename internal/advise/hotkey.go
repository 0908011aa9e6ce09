package advise

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// WayOutTitle heads a WayOut.
const WayOutTitle = "An atomic update, in place of a lock"

// WayOut is what became of the user's load with no lock, where a key is too hot for one.
type WayOut struct {
	// Works means that it met the objective and oversold nothing.
	Works bool
	// Facts say what it is, what was measured, and when it applies.
	Facts []Fact
	Trial *result.Trial // nil if it never ran
}

// isHot reports whether it is the queue for a key that stopped an option, which
// would otherwise have survived the faults.
func (a *Adviser) isHot(o Option) bool {
	queued := o.demand == demandRate || a.waitedForRivals(o) && a.busyShare(o.Design) >= 0.25
	return queued && o.Design.survivesAll(a.demands.Survive)
}

// busyShare is the least share of the time for which the busiest key is held.
func (a *Adviser) busyShare(d Design) float64 { return a.hottestKeyRate * a.timePerGrant(d).Seconds() }

// wayOut measures the atomic lock, if a hot key left no design to recommend.
func (l *lab) wayOut(advice *Advice) *WayOut {
	if advice.Choice != nil || !slices.ContainsFunc(advice.Options, l.isHot) {
		return nil
	}
	f := l.run(l.atomic())
	way := &WayOut{Works: f.outcome == passed, Trial: f.trial}
	outcome := map[outcome]string{passed: "measured", failed: "it failed", unclear: "not judged"}[f.outcome]
	way.Facts = []Fact{
		{Name: "what", Value: "the store checks the stock and takes from it in one step, as UPDATE stock SET units = units - 1 WHERE units > 0 does. " +
			"The work comes afterwards, so no request waits for another's"},
		{Name: outcome, Value: f.text},
		{Name: "it applies", Value: "only if the lock guards one count or row, and the work does not depend on its value. " +
			"If later work fails, you must put the unit back"},
		{Name: "not tried", Value: "faults, --rtt and --disk-latency; a store that loses writes loses sales" +
			when(l.storeIsRedis(), ". To measure your own database, add --store postgres://USER@HOST/DATABASE")},
	}
	return way
}

func (a *Adviser) storeIsRedis() bool { return a.givenText("store") == Defaults["store"] }

// atomic is the user's load with no lock. The busiest key sells out near the end, since
// only then could the store oversell.
func (a *Adviser) atomic() experiment {
	e := a.underLoad("no lock", simplest, Lease{}, a.load.Duration)
	stock := max(1, significant(math.Floor(0.85*a.hottestKeyRate*a.load.Duration.Seconds()), 2, math.Floor))
	e.settings = e.settings.with(settings{
		"lock": string(lockimpl.Atomic), "store": a.givenText("store"), "stock": strconv.FormatFloat(stock, 'f', 0, 64),
		"ttl": "", "waiting": "", "rtt": "", "disk-latency": "",
	})
	e.judge = func(t *result.Trial) finding {
		store := "a Redis node with no append-only file"
		if !a.storeIsRedis() {
			store = t.Params.Store
		}
		f := a.judgeLoad(t)
		if t.Verdict == result.Violated {
			f = found(failed, "%s", summary.SafetyOf(t).Observed())
		}
		if f.outcome == passed {
			f.text = fmt.Sprintf("%s requests a second waited %s at p50 and %s at p99. It sold %s, turned %s away once their item had sold out, and oversold none",
				About(stats.Ratio(float64(t.Acquire.Count), t.Seconds)), AboutMS(t.Acquire.P50), AboutMS(t.Acquire.P99),
				wording.Count(t.Sold, "unit"), wording.Count(t.TurnedAway, "buyer"))
		}
		f.text = "with the stock in " + wording.Printable(store) + ", " + f.text
		return f
	}
	return e
}
