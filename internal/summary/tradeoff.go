package summary

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// FaultName is a kind of fault as reports call it: "kill", "clock-jump (emulated)".
func FaultName(kind string) string {
	return wording.Printable(kind) + wording.When(containers.FaultKind(kind).Emulated(), " (emulated)")
}

// TradeOff sets each probed lock's speed beside what each fault did to it.
type TradeOff struct {
	Rows []TradeOffRow
	// Load has the load settings that the rows' speeds share.
	Load string
	// Answer is nil unless there are designs to choose from.
	Answer *Answer
}

// TradeOffRow is one combination of the settings that probes take.
type TradeOffRow struct {
	Label  label.Label
	Design result.Params
	// Speed is the matching load without faults, or nil. Load has those of its
	// settings in which it departs from the other rows'.
	Speed *Group
	Load  string
	// Pooled is the load of a pipelined Speed on a pool of connections, or nil.
	Pooled *Group
	// Probes has those of cardrow.Probes that ran.
	Probes map[string]*Safety
}

func (g *Group) probe() bool {
	return g.Params.Scenario == result.ProbeScenario && slices.Contains(cardrow.Probes, g.Params.Variant)
}

var (
	// loadSettings have no bearing on a probe, whose script sets its own. Any other
	// setting makes a row of its own, so a new one cannot be forgotten.
	loadSettings = []string{
		"scenario", "variant", "clients", "instances", "keys", "skew", "hold", "ttl", "rate", "arrivals",
		"slo", "fault", "retry-delay", "timeout", "duration", "warmup",
	}
	// looseSettings can differ between a probe and the load that gives its speed.
	looseSettings = []string{"name", "seed", "waiting", "node-timeout", "restart-delay"}
	// featureSettings are named in each row that has them, and speedSettings for
	// each speed, even where they do not vary.
	featureSettings = []string{"options", "renew", "fence", "ack", "replicas", "restart-delay"}
	speedSettings   = []string{"clients", "instances", "keys", "skew", "hold", "rate", "transport", "rtt", "disk-latency", "runtime"}
)

// design keeps the settings that decide what a lock survives.
func (g *Group) design() result.Params {
	p := label.Only(g.Params, func(name string) bool { return !slices.Contains(loadSettings, name) })
	p.Ack = wording.When(p.Ack != "none", p.Ack)
	// Only the queue changes the lock itself. The other ways to wait are the load's.
	p.Waiting = wording.When(p.Waiting == "queue", p.Waiting)
	return p
}

func tradeOff(groups []*Group) TradeOff {
	designs := lists.Partition(lists.Filter(groups, (*Group).probe), (*Group).design)
	inRows := slices.Concat(featureSettings, label.Axes(lists.Map(designs, func(probes []*Group) result.Params { return probes[0].design() })))
	candidates := lists.Filter(groups, func(g *Group) bool { return g.plainLoad() && !g.faulted() && g.Rate.N > 0 })
	var table TradeOff
	// loads has the load that each row shows, and ties also those that suited it as well.
	var loads, ties []result.Params
	for _, probes := range designs {
		design := probes[0].design()
		row := TradeOffRow{Label: label.Of(design), Design: design, Probes: map[string]*Safety{}}
		row.Label.Rest = label.Spell(design, inRows)
		for _, same := range lists.Partition(probes, func(g *Group) string { return g.Params.Variant }) {
			row.Probes[same[0].Params.Variant] = safetyOfGroups(same)
		}
		if best := speedsOf(design, candidates); len(best) > 0 {
			row.Speed, row.Pooled = best[0], pooledTwin(best[0], candidates)
			loads = append(loads, best[0].Params)
			ties = append(ties, lists.Map(best, (*Group).params)...)
		}
		table.Rows = append(table.Rows, row)
	}
	shown := slices.Concat(speedSettings, label.Axes(ties))
	named, shared := label.Among(lists.Map(loads, func(p result.Params) result.Params {
		return label.Only(p, func(name string) bool {
			return name == "lock" || slices.Contains(shown, name) && !slices.Contains(inRows, name)
		})
	}))
	table.Load = label.Describe(lists.Filter(shared, func(s result.Setting) bool { return s.Name != "seed" }))
	for i := range table.Rows {
		if row := &table.Rows[i]; row.Speed != nil {
			row.Load = named[0].Rest
			named = named[1:]
		}
	}
	if slices.ContainsFunc(loads, func(p result.Params) bool { return !p.Open() }) {
		table.Load = wording.Join(", ", "closed loop"+wording.When(slices.ContainsFunc(loads, result.Params.Open), " unless a rate is given"), table.Load)
	}
	return table
}

// pooledTwin is the load that does the work of a pipelined one on a pool, or nil.
func pooledTwin(pipelined *Group, loads []*Group) *Group {
	work := func(g *Group) result.Params {
		return label.Only(g.Params, func(name string) bool { return !slices.Contains([]string{"name", "transport", "duration"}, name) })
	}
	for _, g := range loads {
		if g.Params.Transport == string(lockimpl.Pool) && g.Params.Transport != pipelined.Params.Transport && work(g) == work(pipelined) {
			return g
		}
	}
	return nil
}

func safetyOfGroups(groups []*Group) *Safety {
	if len(groups) == 0 {
		return nil
	}
	s := SafetyOf(slices.Concat(lists.Map(groups, func(g *Group) []*result.Trial { return g.Trials })...)...)
	return &s
}

// speedsOf picks the loads that best show the design's own speed: those with own
// keys, then a closed loop, then the fewest other settings apart from the design.
// It never picks by the result.
func speedsOf(design result.Params, loads []*Group) []*Group {
	strict := func(name string) bool { return !slices.Contains(looseSettings, name) }
	matching := lists.Filter(loads, func(g *Group) bool { return label.Only(g.design(), strict) == label.Only(design, strict) })
	if len(matching) == 0 {
		return nil
	}
	rank := func(g *Group) int {
		n := len(label.Varying([]result.Params{g.design(), design}))
		if g.Params.Keys != "own" {
			n += 100
		}
		if g.Params.Open() {
			n += 10
		}
		return n
	}
	best := slices.Min(lists.Map(matching, rank))
	return lists.Filter(matching, func(g *Group) bool { return rank(g) == best })
}

// findings says, for each fault, how many designs it broke.
func (t TradeOff) findings() []Finding {
	var parts []string
	for _, fault := range cardrow.Probes {
		probed := lists.Filter(t.Rows, func(r TradeOffRow) bool { return r.Probes[fault] != nil })
		broken := lists.Filter(probed, func(r TradeOffRow) bool { return r.Probes[fault].Verdict == result.Violated })
		unjudged := lists.Filter(probed, func(r TradeOffRow) bool {
			return r.Probes[fault].Verdict == result.Inconclusive || r.Probes[fault].Uncontended()
		})
		if len(probed) > 0 {
			parts = append(parts, fmt.Sprintf("%s broke %d of %d", FaultName(fault), len(broken), len(probed))+
				wording.When(len(unjudged) > 0, fmt.Sprintf(" (%d not judged)", len(unjudged))))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []Finding{{TopicFaults, "Of the combinations that a fault struck at the worst moment, " + wording.List(parts, len(parts)) + "."}}
}
