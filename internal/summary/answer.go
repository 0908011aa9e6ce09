package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// Answer is what a trade-off says to someone who must choose a design and a TTL.
type Answer struct {
	// Choices go from the fewest faults to the most.
	Choices []Choice
	// TTL says what a short and a long one cost. It is empty if the run does not show that.
	TTL string
	// Next is the command that fits the answer to the reader's own load.
	Next string
}

// Choice is the fastest design that survives some faults, and those of the choices before it.
type Choice struct {
	Faults []string // of cardrow.FaultProbes
	// Fastest is nil if no design survived. Close is one whose repetitions were as
	// fast as some of its own, or nil.
	Fastest, Close *TradeOffRow
}

// FaultWords has some of cardrow.FaultProbes as a sentence does: "a power loss".
func FaultWords(faults []string) []string {
	return lists.Map(faults, func(fault string) string { return "a " + cardrow.Title(fault) })
}

// String names the design and its speed.
func (c Choice) String() string {
	if c.Fastest == nil {
		return "no design was seen to"
	}
	named := func(r *TradeOffRow) string {
		return fmt.Sprintf("%s (%s)", r.Name(), wording.Short(r.Speed.Rate.Median))
	}
	text := named(c.Fastest)
	if p := c.Fastest.Design; p.Ack == string(lockimpl.AckWait) && p.Replicas > 1 {
		text += ", if the replica that confirmed wins the election" // no probe can have another win
	}
	if c.Close != nil {
		text += "; or, as fast within the noise, " + named(c.Close)
	}
	return text
}

// Ranked are the rows that have a speed, the fastest first.
func (t TradeOff) Ranked() []TradeOffRow {
	rows := lists.Filter(t.Rows, func(r TradeOffRow) bool { return r.Speed != nil })
	slices.SortStableFunc(rows, func(a, b TradeOffRow) int { return cmp.Compare(b.Speed.Rate.Median, a.Speed.Rate.Median) })
	return rows
}

// answer is nil unless several designs were timed under the same closed loop, and met every probe.
func (s *Summary) answer() *Answer {
	ranked := s.TradeOff.Ranked()
	unlike := func(r TradeOffRow) bool { return r.Load != "" || r.Speed.Params.Open() }
	probedAll := func(r TradeOffRow) bool {
		return r.Probes[cardrow.NodeDown] != nil && r.Probes[cardrow.ClockJump] != nil
	}
	if len(ranked) < 2 || slices.ContainsFunc(ranked, unlike) || !slices.ContainsFunc(ranked, probedAll) {
		return nil
	}
	program, _, _ := strings.Cut(s.Command, " ")
	return &Answer{
		Choices: choices(ranked), TTL: ttlCost(s.Groups),
		Next: program + ` advise --hold "p50=5ms p99=50ms" --rate 500 --survive power-loss`,
	}
}

// choices joins the faults that have the same fastest design.
func choices(ranked []TradeOffRow) (all []Choice) {
	for i, fault := range cardrow.FaultProbes {
		survivors := lists.Filter(ranked, func(r TradeOffRow) bool { return r.Survives() > i && r.Speed.Verdict == result.Held })
		choice := Choice{Faults: []string{fault}}
		if len(survivors) > 0 {
			choice.Fastest = &survivors[0]
		}
		if len(survivors) > 1 && survivors[1].Speed.Rate.Max >= survivors[0].Speed.Rate.Min {
			choice.Close = &survivors[1]
		}
		if last := len(all) - 1; last >= 0 && all[last].String() == choice.String() {
			all[last].Faults = append(all[last].Faults, fault)
		} else {
			all = append(all, choice)
		}
	}
	return all
}

// ttlCost compares the shortest TTL with the longest, of the first loads that differ in
// nothing else and in which a holder crashed.
func ttlCost(groups []*Group) string {
	crashed := lists.Filter(groups, func(g *Group) bool { return g.plainLoad() && g.blockedMS() > 0 && g.Verdict != result.Inconclusive })
	for _, alike := range lists.Partition(crashed, func(g *Group) result.Params {
		return label.Only(g.Params, func(name string) bool { return name != "ttl" })
	}) {
		if len(alike) < 2 {
			continue
		}
		slices.SortFunc(alike, func(a, b *Group) int { return cmp.Compare(a.ttlMS(), b.ttlMS()) })
		short, long := alike[0], alike[len(alike)-1]
		return fmt.Sprintf("With work of %s, %s. But a crashed holder then blocked its key for %s, not %s.",
			wording.Printable(short.Params.Hold), short.overruns("a TTL of ")+", and "+long.overruns("one of "),
			wording.Span(long.blockedMS()), wording.Span(short.blockedMS()))
	}
	return ""
}

func (g *Group) ttlMS() float64 {
	ttl, _ := time.ParseDuration(g.Params.TTL) // a trial wrote it
	return result.MS(ttl)
}

// blockedMS is the longest that a crashed holder kept its key from the next, or 0.
func (g *Group) blockedMS() (longest float64) {
	for _, t := range g.Trials {
		for _, fault := range t.Faults {
			if fault.Kind == string(containers.Crash) && !t.Unrecovered {
				longest = max(longest, fault.RecoveryMS)
			}
		}
	}
	return longest
}

func (g *Group) overruns(lead string) string {
	lead += wording.Span(g.ttlMS())
	overruns := g.Causes[result.LeaseOverrun]
	if overruns == 0 {
		return lead + " let none in"
	}
	return fmt.Sprintf("%s let a second client in on %s%% of grants", lead, wording.Digits(100*stats.Ratio(float64(overruns), float64(g.Exposure.Grants))))
}
