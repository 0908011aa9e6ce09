package advise

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/wording"
)

// neverTried names the server faults that Demands cannot ask to survive.
func neverTried() Fact {
	var names []string
	for _, kind := range containers.FaultKinds() {
		if !slices.Contains(Faults, kind) && kind != containers.Crash {
			names = append(names, string(kind))
		}
	}
	return Fact{Name: "other faults", Value: wording.List(names, len(names)) + " were not tried, nor were two faults at once"}
}

// coverage lists every fault, as one that the choice survives or one that it may not.
func (a *Adviser) coverage(c *Choice) (survives, uncovered []Fact) {
	required := c.Design.mustSurvive(a.demands.Survive)
	for _, fault := range Faults {
		g, open := c.Design.gap(fault)
		switch {
		case slices.Contains(required, fault):
			survives = append(survives, Fact{Name: string(fault), Value: a.survival(fault, c)})
		case open:
			uncovered = append(uncovered, Fact{Name: string(fault), Value: g.why})
		default:
			uncovered = append(uncovered, Fact{Name: string(fault), Value: "not tried; add it to --survive"})
		}
	}
	if why := a.lostDisk(c); why != "" {
		uncovered = append(uncovered, Fact{Name: "a lost disk", Value: why})
	}
	if d := c.Design; d.Wait && d.replicas() >= ackwait.ReplicasToGoOn {
		uncovered = append(uncovered, Fact{Name: "a bad election", Value: ackwait.Limit(d.replicas())})
	}
	if c.Design.lock.outside && c.Design.votes() {
		uncovered = append(uncovered, Fact{Name: "a silent node", Value: "not tried; the lock's own timeouts decide how long a node that hangs holds up every request"})
	}
	if c.Design.lock.outside {
		uncovered = append(uncovered, Fact{Name: "the lock's bugs", Value: "lockbench verify, with the same --lock, searches for them"})
	}
	return survives, append(uncovered, neverTried())
}

// lostDisk says what harm an empty replacement does to a design that relies on
// a node's file, or is "".
func (a *Adviser) lostDisk(c *Choice) string {
	d := c.Design
	if !d.Survives(containers.Kill) || d.Delay {
		return ""
	}
	return "a master that comes back empty grants locks that are still held, unless it first stays down for " +
		delayText(d, a.restartDelay(d, c.Lease.TTL)) +
		when(d.Fence && !d.replicated(), "; its fencing counters must also be set above every token that was issued")
}

// survival says what the trials of a fault showed.
func (a *Adviser) survival(fault containers.FaultKind, c *Choice) string {
	d := c.Design
	switch fault {
	case containers.Stall:
		return "a rival gets the key when the frozen holder's lease ends, and the late write is fenced off or not made"
	case containers.ClockJump:
		return "a rival gets the key early, and the first holder's write is fenced off or not made"
	}
	drills := a.drills(fault, d, c.Lease)
	var outageMS float64
	for i, e := range c.experiments {
		if e.outageLimit > 0 && slices.ContainsFunc(drills, e.same) {
			outageMS = max(outageMS, c.Proofs[i].Trial.UnavailableMS)
		}
	}
	grants := "grants resume once the node is back"
	if d.hasSpare() {
		grants = "grants go on while the node is down"
	}
	return fmt.Sprintf("no second holder%s; %s (unavailable for %s, against a limit of %s)",
		when(d.Fence, ", and no token goes back"), grants, AboutMS(outageMS), span(a.outageLimit(d, c.Lease)))
}
