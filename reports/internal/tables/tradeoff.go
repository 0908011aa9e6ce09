package tables

import (
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// TradeOffTitle heads the table of speed beside survival.
const TradeOffTitle = "What each design costs, and what breaks it"

// notRun is short enough for the narrowest column.
const notRun = "-"

// word is a cell's text, and what it means.
type word struct {
	Cell
	meaning string
}

// survivals are in the order of the legend.
var survivals = []word{
	summary.NotProbed:         {Cell{Text: notRun, Tone: Quiet}, "not run"},
	summary.Held:              {Cell{Text: "held", Tone: Good}, "a second client was kept out"},
	summary.Fenced:            {Cell{Text: "fenced", Tone: Good}, "violated, but the stale write was refused"},
	summary.Outage:            {Cell{Text: "outage", Tone: Doubtful}, "nobody could lock"},
	summary.BrokeBareMajority: {Cell{Text: "bare", Tone: Bad}, "violated only if the holder had a bare majority of votes"},
	summary.BrokeOutright:     {Cell{Text: "broke", Tone: Bad}, "it got in (violated)"},
	summary.NotJudged:         {Cell{Text: "?", Tone: Doubtful}, "inconclusive"},
}

var legendOrder = []summary.Survival{
	summary.Held, summary.BrokeOutright, summary.BrokeBareMajority, summary.Fenced, summary.Outage, summary.NotJudged, summary.NotProbed,
}

var grantings = map[result.Granting]Cell{
	result.GrantsGoOn:          {Text: "yes", Tone: Good},
	result.GrantsAfterElection: {Text: "later", Tone: Doubtful},
	result.GrantsStop:          {Text: "no", Tone: Bad},
}

type design = summary.TradeOffRow

// TradeOff is the table of speed beside survival, if any probe ran. Its first two columns
// are a design's Family and Member. It has no column that no trial fills.
func TradeOff(t summary.TradeOff) []Table {
	columns := []column[design]{
		words("lock and servers", func(r design) Cell { return Cell{Text: r.Family(), Hint: r.FamilyMeaning()} }),
		words("fsync", func(r design) Cell { return Cell{Text: r.Member()} }),
	}
	return build(TradeOffTitle, t.Rows, slices.Concat(columns, designSpeeds(t), designFaults(t)), speedNote(t), faultNote(t))
}

func hasPooled(t summary.TradeOff) bool {
	return slices.ContainsFunc(t.Rows, func(r design) bool { return r.Pooled != nil })
}

func designSpeeds(t summary.TradeOff) []column[design] {
	if len(t.Ranked()) == 0 {
		return nil
	}
	of := func(name string, c column[group], load func(design) group) column[design] {
		c.Name = name
		return column[design]{c.Column, func(r design) Cell { return c.cell(load(r)) }}
	}
	own := func(r design) group { return r.Speed }
	pooled := func(r design) group { return r.Pooled }
	if !hasPooled(t) {
		return []column[design]{of("grants a second", rateColumn, own), of("p99 ms", p99Column, own)}
	}
	return []column[design]{of("grants/s pipelined", rateColumn, own), of("p99 ms", p99Column, own), of("on a pool", rateColumn, pooled)}
}

func designFaults(t summary.TradeOff) (columns []column[design]) {
	if slices.ContainsFunc(t.Rows, func(r design) bool { return r.Probes[cardrow.NodeDown] != nil }) {
		columns = append(columns, words("node down", grantingCell))
	}
	for _, fault := range probedFaults(t) {
		columns = append(columns, words(cardrow.Title(fault), func(r design) Cell {
			cell := survivals[r.Survival(fault)].Cell
			if probe := r.ProbeOf(fault); probe != nil {
				cell.Hint = wording.Join(". ", lists.Map(probe.Timings, func(t result.Timing) string { return wording.Printable(t.String()) })...)
				cell.Text += wording.When(probe.Outcome == result.Unexpected, surpriseMark)
			}
			return cell
		}))
	}
	return columns
}

func probedFaults(t summary.TradeOff) []string {
	return lists.Filter(cardrow.FaultProbes, func(fault string) bool {
		return slices.ContainsFunc(t.Rows, func(r design) bool { return r.ProbeOf(fault) != nil })
	})
}

func grantingCell(r design) Cell {
	probe := r.Probes[cardrow.NodeDown]
	cell, seen := grantings[r.Granting()]
	switch {
	case probe == nil:
		return survivals[summary.NotProbed].Cell
	case probe.Verdict == result.Violated:
		return survivals[summary.BrokeOutright].Cell
	case !seen:
		return survivals[summary.NotJudged].Cell
	}
	return cell
}

// speedNote says what the speeds are: in words, if they all have the plainest load.
func speedNote(t summary.TradeOff) string {
	if t.Load == "" {
		return ""
	}
	load := t.Load
	if p := t.Ranked()[0].Speed.Params; t.Answer != nil && p.Keys == "own" && p.Hold == "0" {
		load = wording.Join(", ", wording.Count(p.Clients, "client")+" in a closed loop", "private keys", "no work",
			wording.When(p.RTT != "", "rtt "+p.RTT), wording.When(p.DiskLatency != "", "disk-latency "+p.DiskLatency),
			wording.When(p.Transport == string(lockimpl.Pipelined) && !hasPooled(t), "pipelined"))
	}
	return "Speed: " + wording.Printable(load) + "." +
		wording.When(hasPooled(t), " Pipelined, they share round trips. On a pool, each has its own connection, as in most services.")
}

// faultNote explains the words that the table has.
func faultNote(t summary.TradeOff) string {
	var used []summary.Survival
	downs := false
	for _, r := range t.Rows {
		used = append(used, lists.Map(probedFaults(t), r.Survival)...)
		downs = downs || r.Probes[cardrow.NodeDown] != nil
	}
	sentences := []string{wording.When(downs, "Node down: does it still grant? (later: after an election.)")}
	if len(used) > 0 {
		sentences = append(sentences, "Faults strike at the worst moment.")
	}
	for _, survival := range legendOrder {
		if slices.Contains(used, survival) {
			sentences = append(sentences, survivals[survival].Text+": "+survivals[survival].meaning+".")
		}
	}
	return wording.Join(" ", sentences...)
}
