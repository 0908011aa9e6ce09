package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// family is groups that differ in one setting alone, the axis.
type family struct {
	axis   string
	groups []*Group
}

// families finds every set of groups that can fairly be compared, fsync's first.
func families(sections []Section) []family {
	axes := lists.Filter(lists.Map(result.Params{}.Settings(), func(s result.Setting) string { return s.Name }), func(name string) bool {
		return !slices.Contains([]string{"name", "seed", "fsync"}, name)
	})
	var all []family
	for _, axis := range append([]string{"fsync"}, axes...) {
		for _, section := range sections {
			groups := lists.Filter(section.Groups, func(g *Group) bool { return g.Rate.N > 0 && g.Verdict != result.Inconclusive })
			if len(lists.Partition(groups, func(g *Group) result.Setting { return label.Find(g.Params, axis) })) < 2 {
				continue
			}
			for _, alike := range lists.Partition(groups, func(g *Group) string { return g.apartFrom(axis) }) {
				if len(alike) > 1 && (axis != "lock" || sameWhereTheyApply(alike)) {
					all = append(all, family{axis, alike})
				}
			}
		}
	}
	return all
}

// apartFrom spells out every setting but the axis, and those that come with it.
func (g *Group) apartFrom(axis string) string {
	return label.Describe(lists.Filter(g.Params.Settings(), func(s result.Setting) bool {
		return s.Value != "" && s.Name != axis && (axis != "lock" || !slices.Contains(label.LockSettings, s.Name))
	}))
}

// sameWhereTheyApply reports whether the groups have a lock each, and agree on
// every setting that more than one of those locks has.
func sameWhereTheyApply(groups []*Group) bool {
	for _, name := range label.LockSettings {
		values := lists.Filter(lists.Map(groups, func(g *Group) string { return label.Find(g.Params, name).Value }), func(v string) bool { return v != "" })
		if len(slices.Compact(values)) > 1 {
			return false
		}
	}
	return len(lists.Partition(groups, func(g *Group) string { return g.Params.Lock })) == len(groups)
}

// unstated has the defaults that results leave out, where "no" and the setting's name would mislead.
var unstated = map[string]string{"store": "memory", "stock": "unlimited", "commit": "before-release", "keys-per-request": "1"}

// mostCompared bounds the groups that one sentence names besides its base.
const mostCompared = 4

// sentence compares each group with the first, or with fsync=off. A closed loop
// is compared by its rate; an open loop, whose rate is given, by its p99.
func (f family) sentence() string {
	base := f.groups[0]
	if off := slices.IndexFunc(f.groups, func(g *Group) bool { return g.Params.Fsync == "off" }); f.axis == "fsync" && off >= 0 {
		base = f.groups[off]
	}
	open := base.Params.Open()
	figure := func(g *Group) (stats.Spread, string) {
		if open {
			return g.spread(func(t *result.Trial) float64 { return t.Acquire.P99 }), wording.Span(g.Acquire.P99)
		}
		return g.Rate, wording.Short(g.Rate.Median)
	}
	from, shown := figure(base)
	var distinct, within, unrepeated []string
	for _, g := range lists.Filter(f.groups, func(g *Group) bool { return g != base }) {
		to, shown := figure(g)
		setting := label.Find(g.Params, f.axis)
		setting.Value = cmp.Or(setting.Value, unstated[f.axis])
		name := cmp.Or(wording.When(setting.Value == "", "no "+f.axis), setting.String())
		shown += wording.When(g.Verdict == result.Violated, ", violated")
		switch {
		case min(from.N, to.N) < stats.EnoughRepetitions:
			unrepeated = append(unrepeated, fmt.Sprintf("%s (%s)", name, shown))
		case !from.Apart(to):
			within = append(within, fmt.Sprintf("%s (%s)", name, shown))
		default:
			distinct = append(distinct, fmt.Sprintf("%s %s (%s)", name, change(from.Median, to.Median, open), shown))
		}
	}
	opening := fmt.Sprintf("%s made %s grants a second in a closed loop", base.Title, shown)
	if open {
		opening = fmt.Sprintf("%s had a p99 of %s in an open loop", base.Title, shown)
	}
	return opening + wording.When(base.Verdict == result.Violated, ", and was violated") + ". Beside that, " + wording.Join("; ",
		wording.List(distinct, mostCompared),
		wording.When(len(within) > 0, wording.List(within, mostCompared)+" fell within the spread of the repetitions"),
		wording.When(len(unrepeated) > 0, fmt.Sprintf("%s cannot be told from noise with under %d repetitions", wording.List(unrepeated, mostCompared), stats.EnoughRepetitions)),
	) + "."
}

func change(from, to float64, latency bool) string {
	switch {
	case latency && to > from:
		return "raised it"
	case latency:
		return "lowered it"
	case to < from:
		return fmt.Sprintf("cost %.0f%%", 100*(from-to)/from)
	case from == 0:
		return "made more"
	case to < 2*from:
		return fmt.Sprintf("gained %.0f%%", 100*(to-from)/from)
	}
	return fmt.Sprintf("made %.1f times as many", to/from)
}
