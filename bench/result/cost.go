package result

import (
	"cmp"
	"fmt"
	"slices"
)

// family is groups that differ in one setting alone, the axis.
type family struct {
	axis   string
	groups []*Group
}

// families finds every set of groups that can fairly be compared, fsync's first.
func families(sections []Section) []family {
	axes := filter(each(Params{}.Settings(), func(s Setting) string { return s.Name }), func(name string) bool {
		return !slices.Contains([]string{"name", "seed", "fsync"}, name)
	})
	var all []family
	for _, axis := range append([]string{"fsync"}, axes...) {
		for _, section := range sections {
			groups := filter(section.Groups, func(g *Group) bool { return g.Rate.N > 0 && g.Verdict != Inconclusive })
			if len(partition(groups, func(g *Group) Setting { return g.Params.setting(axis) })) < 2 {
				continue
			}
			for _, kin := range partition(groups, func(g *Group) string { return g.apartFrom(axis) }) {
				if len(kin) > 1 && (axis != "lock" || sameWhereTheyApply(kin)) {
					all = append(all, family{axis, kin})
				}
			}
		}
	}
	return all
}

// apartFrom spells out every setting but the axis, and those that come with it.
func (g *Group) apartFrom(axis string) string {
	return describe(filter(g.Params.Settings(), func(s Setting) bool {
		return s.Value != "" && s.Name != axis && (axis != "lock" || !slices.Contains(lockSettings, s.Name))
	}))
}

// sameWhereTheyApply reports whether the groups have a lock each, and agree on
// every setting that more than one of those locks has.
func sameWhereTheyApply(groups []*Group) bool {
	for _, name := range lockSettings {
		values := filter(each(groups, func(g *Group) string { return g.Params.setting(name).Value }), func(v string) bool { return v != "" })
		if len(slices.Compact(values)) > 1 {
			return false
		}
	}
	return len(partition(groups, func(g *Group) string { return g.Params.Lock })) == len(groups)
}

// mostCompared bounds the groups that one sentence names besides its base.
const mostCompared = 4

// sentence compares each group with the first, or with fsync=off. A closed loop
// is compared by its rate; an open loop, whose rate is given, by its p99.
func (f family) sentence() string {
	base := f.groups[max(0, slices.IndexFunc(f.groups, func(g *Group) bool { return f.axis == "fsync" && g.Params.Fsync == "off" }))]
	open := base.Params.Open()
	figure := func(g *Group) (Spread, string) {
		if open {
			return g.spread(func(t *Trial) float64 { return t.Acquire.P99 }), Span(g.Acquire.P99)
		}
		return g.Rate, Short(g.Rate.Median)
	}
	from, shown := figure(base)
	var distinct, within, unrepeated []string
	for _, g := range filter(f.groups, func(g *Group) bool { return g != base }) {
		to, shown := figure(g)
		setting := g.Params.setting(f.axis)
		name := cmp.Or(when(setting.Value == "", "no "+f.axis), setting.String())
		shown += when(g.Verdict == Violated, ", violated")
		switch {
		case min(from.N, to.N) < enoughRepetitions:
			unrepeated = append(unrepeated, fmt.Sprintf("%s (%s)", name, shown))
		case !from.apart(to):
			within = append(within, fmt.Sprintf("%s (%s)", name, shown))
		default:
			distinct = append(distinct, fmt.Sprintf("%s %s (%s)", name, change(from.Median, to.Median, open), shown))
		}
	}
	opening := fmt.Sprintf("%s made %s grants a second in a closed loop", base.Title, shown)
	if open {
		opening = fmt.Sprintf("%s had a p99 of %s in an open loop", base.Title, shown)
	}
	return opening + when(base.Verdict == Violated, ", and was violated") + ". Beside that, " + join("; ",
		list(distinct, mostCompared),
		when(len(within) > 0, list(within, mostCompared)+" fell within the spread of the repetitions"),
		when(len(unrepeated) > 0, fmt.Sprintf("%s cannot be told from noise with under %d repetitions", list(unrepeated, mostCompared), enoughRepetitions)),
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
