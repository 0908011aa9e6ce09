package summary

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/lockimpl"
)

// Survival is what one fault did to a design.
type Survival int

// The values of Survival.
const (
	NotProbed Survival = iota
	// Held: the second client was refused at every timing.
	Held
	// Fenced: it got in, but the store refused the first one's write.
	Fenced
	// Outage: it was refused, and so was everyone else for as long as the master was down.
	Outage
	// BrokeBareMajority: it got in, but not once the holder had every node's vote.
	BrokeBareMajority
	// BrokeOutright: it got in.
	BrokeOutright
	// NotJudged: a timing could not be played.
	NotJudged
)

// ProbeOf returns the probe that shows what a fault does to the design, or nil. Where no
// replica can take over, the loss of a master leaves it down.
func (r TradeOffRow) ProbeOf(fault string) *Safety {
	topology, _, _ := strings.Cut(r.Design.Topology, ":")
	if fault == cardrow.Failover && !lockimpl.Topology(topology).Replicated() {
		return r.Probes[cardrow.NodeDown]
	}
	return r.Probes[fault]
}

// Survival says what one of cardrow.FaultProbes did to the design.
func (r TradeOffRow) Survival(fault string) Survival {
	probe := r.ProbeOf(fault)
	switch {
	case probe == nil:
		return NotProbed
	case probe.Verdict == result.Inconclusive || probe.Uncontended():
		return NotJudged
	case probe.Verdict == result.Held && fault == cardrow.Failover && r.Granting() == result.GrantsStop:
		return Outage
	case probe.Verdict == result.Held:
		return Held
	case fault == cardrow.ClockJump && probe.fencedOff():
		// The other faults have timings that were not played after the first breach,
		// and that can lose the tokens' counter.
		return Fenced
	case probe.heldWithAllVotes():
		return BrokeBareMajority
	}
	return BrokeOutright
}

func (s Safety) fencedOff() bool {
	return s.FencedOff > 0 && !s.Harmed() && s.FenceRegressions == 0 && s.Failed == 0
}

// heldWithAllVotes reports whether each breach was played again with all votes, and held then.
func (s Safety) heldWithAllVotes() bool {
	breaches := lists.Filter(s.Timings, func(t result.Timing) bool { return t.Broke })
	replays := lists.Filter(s.Timings, func(t result.Timing) bool { return t.AllVotes && !t.Broke })
	return len(breaches) > 0 && len(replays) == len(breaches) && s.Violations == int64(len(breaches))
}

// Granting is the worst that was seen with a node down. It is empty if nothing was.
func (r TradeOffRow) Granting() result.Granting {
	probe := r.Probes[cardrow.NodeDown]
	if probe == nil || probe.Verdict == result.Inconclusive {
		return ""
	}
	for _, granting := range []result.Granting{result.GrantsStop, result.GrantsAfterElection, result.GrantsGoOn} {
		if slices.ContainsFunc(probe.Timings, func(t result.Timing) bool { return t.Granting == granting }) {
			return granting
		}
	}
	return ""
}

// Survives counts the faults that did the design no harm, from the first of
// cardrow.FaultProbes up to one that did, or that was not judged. To survive a
// failover, it must also have held, and granted, with a node down.
func (r TradeOffRow) Survives() int {
	for i, fault := range cardrow.FaultProbes {
		if survival := r.Survival(fault); survival != Held && survival != Fenced {
			return i
		}
		if fault == cardrow.Failover && (r.Granting() == "" || r.Probes[cardrow.NodeDown].Verdict != result.Held) {
			return i
		}
	}
	return len(cardrow.FaultProbes)
}
