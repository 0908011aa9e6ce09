package advise

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// noRestartDelay names the one limit that is not a setting.
const noRestartDelay = "no-restart-delay"

// relaxations says what stopped the options that came nearest, and what would open others.
func (a *Adviser) relaxations(options []Option) []string {
	texts := a.demandsToRelax(options)
	opened := slices.Concat(a.limitsToRelax(options), a.faultsToDrop(options))
	refused := lists.Filter(options, func(o Option) bool { return o.demand == demandTopology })
	if len(refused) > 0 {
		texts = append(texts, fmt.Sprintf("%v could survive your faults, but %s.", refused[0].Design, refused[0].Reason))
	}
	if len(texts) == 0 {
		texts = append(texts, a.nearestMiss(options))
	}
	texts = append(texts, opened...)
	if len(opened) > 0 {
		texts = append(texts, "What a change would get follows from the design alone. Run again with the change to measure it, and to get its TTL.")
	}
	return texts
}

// waitedForRivals reports whether an option was too slow only because requests queued for
// their keys. A release is a round trip with no rival to wait for, so it is the yardstick.
func (a *Adviser) waitedForRivals(o Option) bool {
	return o.demand == demandSLO && o.Status == Rejected && o.Trial.Exposure.Contended > 0 && a.wouldMeetObjective(o.Trial.Release)
}

func (a *Adviser) demandsToRelax(options []Option) (texts []string) {
	stoppedBy := func(d demand) []Option {
		return lists.Filter(options, func(o Option) bool { return o.demand == d && o.gap.why == "" })
	}
	say := func(format string, args ...any) { texts = append(texts, fmt.Sprintf(format, args...)) }
	if out := lists.Filter(stoppedBy(demandRate), a.isHot); len(out) > 0 {
		busy := a.busyShare(out[0].Design)
		say("%s. To keep a lock, relax --rate, --keys or --hold: go well below %s a second, shorten the work, or spread it over %s.",
			wording.Capitalize(out[0].bareReason()), About(a.given.Load.Rate/busy), a.moreKeys(busy))
	}
	if slow := lists.Filter(stoppedBy(demandSLO), func(o Option) bool { return o.Trial != nil }); len(slow) > 0 {
		best := slices.MinFunc(slow, func(x, y Option) int { return cmp.Compare(x.Trial.Acquire.P99, y.Trial.Acquire.P99) })
		say("Relax --slo. Of the designs that could survive your faults, %v had the lowest p99; there %s.", best.Design, best.Reason)
		if a.waitedForRivals(best) {
			say("Or relax --keys, --rate or --hold: %s of its grants had a rival for their key, and no Redis setting shortens that wait.%s",
				Percent(Share{best.Trial.Exposure.Contended, best.Trial.Exposure.Grants}.Value()),
				when(best.Design.lock.outside, " A shorter pause between the lock's own tries may."))
		}
	}
	if out := stoppedBy(demandExclusion); len(out) > 0 {
		say("Mend the lock, or name another with --lock. %v failed a trial: %s. lockbench verify looks for the cause.", out[0].Design, out[0].Reason)
	}
	for _, d := range []demand{demandBlocked, demandSurvive} {
		if out := stoppedBy(d); len(out) > 0 {
			say("Relax %s. For %v, %s.", d, out[0].Design, out[0].bareReason())
		}
	}
	if out := stoppedBy(demandWaiting); len(out) > 0 && len(texts) == 0 {
		say("Relax %s: %s.", demandWaiting, out[0].Reason)
	}
	return texts
}

// nearestMiss says why the design that survives the most of the faults is not enough. Of
// equals it takes the simplest topology, with the most cures.
func (a *Adviser) nearestMiss(options []Option) string {
	nearness := func(o Option) []int {
		d := o.Design
		survived := lists.Filter(implied(a.demands.Survive), d.Survives)
		return []int{oneIf(o.gap.why != ""), len(survived), -d.Topology.Processes(d.Nodes, 1), oneIf(d.Wait) + oneIf(d.Delay) + oneIf(d.Fence), d.diskWork()}
	}
	best := slices.MaxFunc(options, func(x, y Option) int { return slices.Compare(nearness(x), nearness(y)) })
	d := best.Design
	var lacks []string
	if d.replicated() && !d.canWait() {
		lacks = append(lacks, "make "+d.lockName()+" send WAIT")
	}
	if slices.ContainsFunc(a.demands.Survive, needsFence) && !d.canFence() {
		lacks = append(lacks, "get a fencing token from "+d.lockName()+when(d.lock.fences, " that it can trust on a majority of nodes"))
	}
	return fmt.Sprintf("The nearest is %v. But %s.%s", d, best.bareReason(), when(len(lacks) > 0, " lockbench cannot "+strings.Join(lacks, ", or ")+"."))
}

// subsets lists those of a few items, the smallest first, without the empty one.
func subsets[T any](items []T) (all [][]T) {
	for size := 1; size <= len(items); size++ {
		for set := range uint(1) << len(items) {
			if bits.OnesCount(set) == size {
				members := lists.Filter(indexes(items), func(i int) bool { return set&(1<<i) != 0 })
				all = append(all, lists.Map(members, func(i int) T { return items[i] }))
			}
		}
	}
	return all
}

// firstOpen is the cheapest design that the rules leave open, and that has not failed a trial.
func (a *Adviser) firstOpen(options []Option) (Design, bool) {
	for _, d := range a.limits.designs(a.demands.Survive) {
		_, out := a.ruleOut(d, options)
		if !out && !slices.ContainsFunc(options, func(o Option) bool { return o.Design == d && o.gap.why == "" }) {
			return d, true
		}
	}
	return Design{}, false
}

// without is the adviser with some of the user's limits lifted.
func (a *Adviser) without(lifted []string) (*Adviser, error) {
	b := *a
	b.demands.Settings = maps.Clone(a.demands.Settings)
	for _, name := range lifted {
		if name == noRestartDelay {
			b.demands.NoRestartDelay = false
			continue
		}
		delete(b.demands.Settings, name)
		if err := b.demands.Settings.Add(name, Defaults[name], "the default"); err != nil {
			return nil, err
		}
	}
	var err error
	b.limits, err = b.demands.limits()
	b.limits.placements = slices.DeleteFunc(b.limits.placements, func(d Design) bool { return slices.ContainsFunc(a.limits.refused, d.isPlacedLike) })
	for i, d := range b.limits.placements {
		if met := slices.IndexFunc(a.limits.placements, func(p Design) bool { return p.lockSetting() == d.lockSetting() }); met >= 0 {
			b.limits.placements[i].lock = a.limits.placements[met].lock
		}
	}
	return &b, err
}

// limitsToRelax names each smallest set of limits whose lifting opens a design.
func (a *Adviser) limitsToRelax(options []Option) (texts []string) {
	narrowed := lists.Filter(limitSettings, func(name string) bool { return a.givenText(name) != Defaults[name] })
	if a.demands.NoRestartDelay {
		narrowed = append(narrowed, noRestartDelay)
	}
	var enough [][]string
	for _, lifted := range subsets(narrowed) {
		includes := func(smaller []string) bool {
			return !slices.ContainsFunc(smaller, func(name string) bool { return !slices.Contains(lifted, name) })
		}
		if slices.ContainsFunc(enough, includes) {
			continue
		}
		b, err := a.without(lifted)
		if err != nil {
			continue // the default locks do not run on the user's topology
		}
		if d, open := b.firstOpen(options); open {
			enough = append(enough, lifted)
			changes := lists.Map(lifted, d.allowedBy)
			texts = append(texts, fmt.Sprintf("Allow %s: that gets %v.", wording.List(changes, len(changes)), d))
		}
	}
	return texts
}

// allowedBy words the change to a limit that lets the design in.
func (d Design) allowedBy(limit string) string {
	if limit == noRestartDelay {
		return "a restart delay"
	}
	values := settings{"lock": d.lockName(), "topology": d.topology(), "fsync": string(d.Fsync), "replicas": strconv.Itoa(d.replicas())}
	return "--" + limit + " " + values[limit]
}

// faultsToDrop names the fewest faults to give up for a design within the limits, and the
// harm that the user would then accept.
func (a *Adviser) faultsToDrop(options []Option) []string {
	faults := implied(a.demands.Survive)
	for _, dropped := range subsets(faults) {
		b := *a
		b.demands.Survive = lists.Filter(faults, func(fault containers.FaultKind) bool { return !slices.Contains(dropped, fault) })
		d, open := b.firstOpen(options)
		if !open {
			continue
		}
		kept := strings.Join(lists.Map(b.demands.Survive, func(fault containers.FaultKind) string { return string(fault) }), ",")
		text := fmt.Sprintf("Keep your limits and accept a risk, with --survive %s: that gets %v.", cmp.Or(kept, "none"), d)
		for _, fault := range dropped {
			if g, harmed := d.gap(fault); harmed && !strings.Contains(text, g.why) {
				text += fmt.Sprintf(" It does not survive %s: %s.", fault, g.why)
			}
		}
		return []string{text}
	}
	return nil
}

// moreKeys is how many keys would keep each at most half busy.
func (a *Adviser) moreKeys(busy float64) string {
	if a.load.Keys.Skew > 0 {
		return "keys that are wanted more evenly"
	}
	return wording.Digits(significant(math.Ceil(2*busy*float64(a.load.Keys.Count/a.scale)), 2, math.Ceil)) + " keys or more"
}
