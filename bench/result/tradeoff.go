package result

import (
	"fmt"
	"slices"
)

// ProbeFaults are the trade-off table's columns: the variants of ProbeScenario.
var ProbeFaults = []string{"kill", "power-loss", "failover", "clock-jump"}

// FaultName is a kind of fault as reports call it. No real clock is moved, so
// a clock jump is always called emulated.
func FaultName(kind string) string {
	return Printable(kind) + when(kind == "clock-jump", " (emulated)")
}

// TradeOff sets each probed lock's speed beside what each fault did to it.
type TradeOff struct {
	Rows []TradeOffRow
	// Load has the load settings that the rows' speeds share.
	Load string
}

// TradeOffRow is one combination of the settings that probes take.
type TradeOffRow struct {
	Label Label
	// Speed is the matching load without faults, or nil. Load has those of its
	// settings in which it departs from the other rows'.
	Speed *Group
	Load  string
	// Probes follow ProbeFaults, with nil where none ran.
	Probes []*Safety
}

func (g *Group) probe() bool {
	return g.Params.Scenario == ProbeScenario && slices.Contains(ProbeFaults, g.Params.Variant)
}

var (
	// loadSettings have no bearing on a probe, whose script sets its own. Any other
	// setting makes a row of its own, so a new one cannot be forgotten.
	loadSettings = []string{
		"scenario", "variant", "clients", "instances", "keys", "skew", "hold", "ttl", "rate", "arrivals",
		"slo", "fault", "retry-delay", "timeout", "duration", "warmup",
	}
	// looseSettings can differ between a probe and the load that gives its speed.
	looseSettings = []string{"name", "seed", "waiting", "node-timeout"}
	// featureSettings are named in each row that has them, and speedSettings for
	// each speed, even where they do not vary.
	featureSettings = []string{"options", "renew", "fence", "ack", "replicas"}
	speedSettings   = []string{"clients", "instances", "keys", "skew", "hold", "rate", "transport", "rtt", "disk-latency", "runtime"}
)

// design keeps the settings that decide what a lock survives.
func (g *Group) design() Params {
	p := g.Params.only(func(name string) bool { return !slices.Contains(loadSettings, name) })
	p.Ack, p.Waiting = when(p.Ack != "none", p.Ack), when(p.Waiting == "queue", p.Waiting)
	return p
}

func tradeOff(groups []*Group) TradeOff {
	designs := partition(filter(groups, (*Group).probe), (*Group).design)
	inRows := slices.Concat(featureSettings, axes(each(designs, func(probes []*Group) Params { return probes[0].design() })))
	candidates := filter(groups, func(g *Group) bool { return g.plainLoad() && !g.Faulted() && g.Rate.N > 0 })
	var table TradeOff
	var loads, rivals []Params
	for _, probes := range designs {
		design := probes[0].design()
		row := TradeOffRow{Label: design.Label()}
		row.Label.Rest = design.spell(inRows)
		for _, fault := range ProbeFaults {
			row.Probes = append(row.Probes, safetyOfGroups(filter(probes, func(g *Group) bool { return g.Params.Variant == fault })))
		}
		if best := speedsOf(design, candidates); len(best) > 0 {
			row.Speed, loads, rivals = best[0], append(loads, best[0].Params), append(rivals, each(best, (*Group).params)...)
		}
		table.Rows = append(table.Rows, row)
	}
	shown := slices.Concat(speedSettings, axes(rivals))
	named, shared := labels(each(loads, func(p Params) Params {
		return p.only(func(name string) bool {
			return name == "lock" || slices.Contains(shown, name) && !slices.Contains(inRows, name)
		})
	}))
	table.Load = describe(filter(shared, func(s Setting) bool { return s.Name != "seed" }))
	for i := range table.Rows {
		if row := &table.Rows[i]; row.Speed != nil {
			row.Load, named = named[0].Rest, named[1:]
		}
	}
	if slices.ContainsFunc(loads, func(p Params) bool { return !p.Open() }) {
		table.Load = join(", ", "closed loop"+when(slices.ContainsFunc(loads, Params.Open), " unless a rate is given"), table.Load)
	}
	return table
}

func safetyOfGroups(groups []*Group) *Safety {
	if len(groups) == 0 {
		return nil
	}
	s := SafetyOf(slices.Concat(each(groups, func(g *Group) []*Trial { return g.Trials })...)...)
	return &s
}

// speedsOf picks the loads that best show the design's own speed: those with own
// keys, then a closed loop, then the fewest other settings apart from the design.
// It never picks by the result.
func speedsOf(design Params, loads []*Group) []*Group {
	strict := func(name string) bool { return !slices.Contains(looseSettings, name) }
	matching := filter(loads, func(g *Group) bool { return g.design().only(strict) == design.only(strict) })
	if len(matching) == 0 {
		return nil
	}
	rank := func(g *Group) int {
		n := len(varying([]Params{g.design(), design}))
		if g.Params.Keys != "own" {
			n += 100
		}
		if g.Params.Open() {
			n += 10
		}
		return n
	}
	best := slices.Min(each(matching, rank))
	return filter(matching, func(g *Group) bool { return rank(g) == best })
}

// findings says, for each fault, how many designs it broke.
func (t TradeOff) findings() []Finding {
	var parts []string
	for i, fault := range ProbeFaults {
		probed := filter(t.Rows, func(r TradeOffRow) bool { return r.Probes[i] != nil })
		broken := filter(probed, func(r TradeOffRow) bool { return r.Probes[i].Verdict == Violated })
		unjudged := filter(probed, func(r TradeOffRow) bool { return r.Probes[i].Verdict == Inconclusive || r.Probes[i].Uncontended() })
		if len(probed) > 0 {
			parts = append(parts, fmt.Sprintf("%s broke %d of %d", FaultName(fault), len(broken), len(probed))+
				when(len(unjudged) > 0, fmt.Sprintf(" (%d not judged)", len(unjudged))))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []Finding{{TopicFaults, "Of the combinations that a fault struck at the worst moment, " + list(parts, len(parts)) + "."}}
}
