package advise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/wording"
)

// relaxations names the demands that stopped the options that came nearest.
func (a *Adviser) relaxations(options []Option) (texts []string) {
	stoppedBy := func(d demand) []Option {
		return slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return o.demand != d || o.gap.why != "" })
	}
	say := func(format string, args ...any) { texts = append(texts, fmt.Sprintf(format, args...)) }
	if out := stoppedBy(demandRate); len(out) > 0 {
		busy := a.hottestKeyRate() * a.timePerGrant(out[0].Design).Seconds()
		say("Relax --rate, --keys or --hold. %v is out %s. Go well below %s a second, shorten the work, or spread it over %s.",
			out[0].Design, out[0].Reason, wording.Digits(a.given.Load.Rate/busy), a.moreKeys(busy))
	}
	slow := slices.DeleteFunc(stoppedBy(demandSLO), func(o Option) bool { return o.Trial == nil })
	if len(slow) > 0 {
		best := slices.MinFunc(slow, func(x, y Option) int { return cmp.Compare(x.Trial.Acquire.P99, y.Trial.Acquire.P99) })
		say("Relax --slo. Of the designs that could survive your faults, %v had the lowest p99; there %s.", best.Design, best.Reason)
		// A release is a round trip with no rival to wait for. If releases are quick
		// enough, it is the rivals that make acquires too slow.
		if share := (Share{best.Trial.Exposure.Contended, best.Trial.Exposure.Grants}).Value(); share > 0 && a.wouldMeetObjective(best.Trial.Release) {
			say("Or relax --keys, --rate or --hold: %s of its grants had a rival for their key, and no Redis setting shortens that wait.", Percent(share))
		}
	}
	for _, d := range []demand{demandBlocked, demandSurvive} {
		if out := stoppedBy(d); len(out) > 0 {
			say("Relax %s. For %v, %s.", d, out[0].Design, strings.TrimPrefix(out[0].Reason, "by arithmetic: "))
		}
	}
	if len(texts) > 0 {
		return texts
	}
	if out := stoppedBy(demandWaiting); len(out) > 0 {
		say("Relax %s: %s.", demandWaiting, out[0].Reason)
	}
	for _, fault := range a.demands.Survive {
		if !slices.ContainsFunc(a.designs, func(d Design) bool { return d.Survives(fault) }) {
			g, _ := a.designs[0].gap(fault)
			say("Drop %s from --survive, or allow another --topology: %s.", fault, g.why)
		}
	}
	if len(texts) == 0 {
		say("Relax --survive, or allow another --topology: no one design covers all these faults.")
	}
	return texts
}

// moreKeys is how many keys would keep each at most half busy.
func (a *Adviser) moreKeys(busy float64) string {
	if a.load.Keys.Skew > 0 {
		return "keys that are wanted more evenly"
	}
	return wording.Digits(math.Ceil(2*busy*float64(a.load.Keys.Count/a.scale))) + " keys or more"
}
