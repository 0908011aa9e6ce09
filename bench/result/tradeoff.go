package result

import (
	"cmp"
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

// TradeOffRow is one lock on one topology in one fsync mode.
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

// design keeps the settings that decide what a lock survives.
func (g *Group) design() Params {
	p := g.Params
	return Params{
		Lock: p.Lock, Options: p.Options, Renew: p.Renew, Fence: p.Fence, Ack: when(p.Ack != "none", p.Ack),
		Topology: p.Topology, Fsync: p.Fsync,
	}
}

// load keeps the settings, beyond the design, that decide its speed.
func (g *Group) load() Params {
	p := g.Params
	return Params{
		Clients: p.Clients, Instances: p.Instances, Keys: p.Keys, Skew: p.Skew, Hold: p.Hold, Rate: p.Rate,
		Transport: p.Transport, RTT: p.RTT, DiskLatency: p.DiskLatency, Runtime: p.Runtime,
	}
}

func tradeOff(groups []*Group) TradeOff {
	designs := partition(filter(groups, (*Group).probe), (*Group).design)
	named, shared := labels(each(designs, func(probes []*Group) Params { return probes[0].design() }))
	var table TradeOff
	var loads []Params
	for i, probes := range designs {
		row := TradeOffRow{Label: named[i], Speed: speedOf(probes[0].design(), groups)}
		for _, fault := range ProbeFaults {
			row.Probes = append(row.Probes, safetyOfGroups(filter(probes, func(g *Group) bool { return g.Params.Variant == fault })))
		}
		// The table has no caption for the design, so a row names all of its own.
		own := probes[0].design().Settings()
		row.Label.Rest = join(" ", describe(filter(shared, func(s Setting) bool { return s.Name != "seed" && slices.Contains(own, s) })), row.Label.Rest)
		if row.Speed != nil {
			loads = append(loads, row.Speed.load())
		}
		table.Rows = append(table.Rows, row)
	}
	named, shared = labels(loads)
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

// speedOf picks the load that best shows the design's own speed: own keys, then
// a closed loop, then the first to run. It never picks by the result.
func speedOf(design Params, groups []*Group) *Group {
	matching := filter(groups, func(g *Group) bool {
		return g.plainLoad() && !g.Faulted() && g.Rate.N > 0 && g.design() == design
	})
	if len(matching) == 0 {
		return nil
	}
	rank := func(g *Group) (n int) {
		if g.Params.Keys != "own" {
			n += 2
		}
		if g.Params.Open() {
			n++
		}
		return n
	}
	return slices.MinFunc(matching, func(a, b *Group) int { return cmp.Compare(rank(a), rank(b)) })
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
	return []Finding{{TopicFaults, "Of the combinations of lock, topology and fsync mode that a fault struck at the worst moment, " + list(parts, len(parts)) + "."}}
}
