package advise

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// headline is the choice in one sentence.
func (c *Choice) headline() string {
	d, l := c.Design, c.Lease
	parts := lists.Filter([]string{
		"fsync " + string(d.Fsync), when(d.Wait, "WAIT"), when(d.Fence, "fencing"),
		"a " + when(l.Renew, "renewed ") + "TTL of " + span(l.TTL), when(d.Delay, "a restart delay of "+delayText(d, l.RestartDelay)),
	}, func(part string) bool { return part != "" })
	return fmt.Sprintf("Use %s on %s: %s.", c.lockName(), d.servers(), wording.List(parts, len(parts)))
}

// lockName calls an exec: lock by the name that its adapter gave.
func (c *Choice) lockName() string {
	if library := c.Confirmation().Trial.Library["library"]; library != "" && c.Design.lock.label == loneExec {
		return wording.Printable(library)
	}
	return c.Design.lockName()
}

// facts has each setting that bears on the choice, with its reason.
func (a *Adviser) facts(c *Choice) []Fact {
	d, l := c.Design, c.Lease
	facts := []Fact{{"lock", c.lockName(), c.whyLock()}, {"topology", d.topology(), a.whyTopology(d)}}
	if d.replicated() {
		facts = append(facts, Fact{"replicas", strconv.Itoa(d.replicas()), a.whyReplicas(d)})
	}
	if d.Wait {
		facts = append(facts, Fact{"ack", "wait", ackwait.Gap + ", so " + ackwait.Cure})
	}
	facts = append(facts, Fact{"fsync", string(d.Fsync), a.whyFsync(d)})
	facts = append(facts, a.leaseFacts(d, l)...)
	if l.NodeTimeout > 0 {
		facts = append(facts, Fact{"node timeout", span(l.NodeTimeout),
			fmt.Sprintf("at least %s, and twice the slowest round of commands, which took %s", span(leastNodeTimeout), about(l.costs.round))})
	}
	if d.Delay {
		facts = append(facts, Fact{"restart delay", span(l.RestartDelay), whyDelay(d) + a.delayCondition(d, l) +
			". If a provider restarts your nodes, you cannot have this: run again with --" + noRestartDelay})
	}
	if d.Fence {
		facts = append(facts, Fact{"fencing", "on", "no TTL stops a holder that has lost its key unawares, so whatever the lock guards must refuse a token " +
			"older than one that it has seen. Never delete, evict, flush or restore the tokens' counter: it would issue old tokens again"})
	}
	return facts
}

func (c *Choice) whyLock() string {
	d, library := c.Design, c.Confirmation().Trial.Library
	switch {
	case d.lock.outside:
		return "you named it, and the trials behind this answer ran it" + when(library["version"] != "", " (version "+wording.Printable(library["version"])+")")
	case d.isRedLock():
		return "it takes the key on a majority of the masters, so one can be down"
	case d.Lock == lockimpl.Lua:
		return "one master grants each key, so the simplest sound lock will do: SET NX PX, and a release script that checks the token"
	case d.Lock == lockimpl.Del || d.Lock == lockimpl.GetDel:
		return "you named it, though its release can delete another holder's key once a lease has run out"
	}
	return "you named it"
}

func (a *Adviser) whyTopology(d Design) string {
	why := "the fewest that met your demands"
	if slices.Contains(a.demands.Survive, containers.Failover) {
		why = "the fewest that went on granting with a master lost"
	}
	if len(a.demands.Settings["topology"]) == 1 {
		why = "the only topology that you allow"
	}
	processes := fmt.Sprintf("%d Redis process%s", d.Processes(), when(d.Processes() > 1, "es"))
	return processes + ", " + why + when(!d.replicated(), ". It has no replicas, since "+ackwait.Gap)
}

func (a *Adviser) whyReplicas(d Design) string {
	switch {
	case !d.Wait:
		return "the fewest that you allow; your faults need no more"
	case d.replicas() >= ackwait.ReplicasToGoOn:
		return "when one is promoted, another is left to confirm grants"
	case a.limits.replicasToWaitFor() > d.replicas():
		return "a second would need a restart delay, since " + ackwait.ElectionGap + ". " + wording.Capitalize(ackwait.Limit(d.replicas()))
	case d.hasSpare():
		return "all that you can have; after a failover, the other masters make up the majority"
	}
	return "all that you can have. " + wording.Capitalize(ackwait.Limit(d.replicas()))
}

func whyDelay(d Design) string {
	why := "a node that died may have forgotten locks, so it stays down until they have all expired"
	if d.delaysForElection() {
		why = ackwait.ElectionGap + ", so it stays down until every lock has expired"
	}
	return why + when(d.replicated(), " and a replica has replaced it; add your "+d.failureTimeout())
}

func (a *Adviser) whyFsync(d Design) string {
	required := d.mustSurvive(a.demands.Survive)
	least := "the least disk work"
	if len(a.limits.fsyncs) == 1 {
		least = "the only mode that you can have"
	} else if a.limits.fsyncs[0] != containers.FsyncOff {
		least += " that you allow"
	}
	kept := "lock" + when(d.Fence, " and no fencing token")
	switch {
	case len(required) == 0 && d.Fsync == a.limits.fsyncs[0]:
		return least + "; you named no fault that a file would help with"
	case len(required) == 0:
		return "the modes with less disk work did not pass their trials"
	case d.delaysForElection() && !d.Fence:
		return least + "; it still needs the restart delay, since " + ackwait.ElectionGap
	case d.Delay && !d.Fence:
		return least + "; the restart delay makes up for the locks that a node forgets"
	case d.Fsync == containers.FsyncNo:
		return "each grant reaches the kernel before its reply, so a killed server forgets no " + kept + "; only a power loss needs always"
	case slices.Contains(required, containers.PowerLoss):
		return "each grant reaches the disk before its reply, so a power loss forgets no " + kept + "; in any other mode it can"
	}
	return "each grant reaches the disk before its reply, so a killed server forgets no " + kept + "; under everysec it can"
}

// leaseFacts are the TTL and the renewal.
func (a *Adviser) leaseFacts(d Design, l Lease) []Fact {
	need := a.need()
	limit := "a crashed holder may block others for " + span(a.demands.MaxBlocked)
	if l.Renew {
		how := "renew every third of the TTL"
		if d.lock.renews {
			how = "the lock renews by itself"
		}
		return []Fact{{"ttl", span(l.TTL), "short, since " + limit}, {"renewal", "on", need + ", which no TTL within that limit covers; " + how}}
	}
	why := fmt.Sprintf("%s; this is twice that, plus %s for round trips and pauses, rounded up", need, about(l.costs.total()+l.NodeTimeout))
	switch wanted := a.wantedTTL(l); {
	case l.TTL < max(wanted, comfortableTTL):
		why = need + "; this leaves all the margin that it can, since " + limit
	case roundUp(wanted) < l.TTL:
		why = need + "; the rest is for slow round trips, and for pauses such as garbage collection"
	}
	renewal := Fact{"renewal", "off", "the TTL covers the work"}
	if d.lock.renews {
		renewal = Fact{"renewal", "not needed", "the TTL covers the work. The lock kept a key past its TTL, so it renews by itself or takes a longer TTL than it is given"}
	}
	return []Fact{{"ttl", span(l.TTL), why}, renewal}
}

// need says how long the work takes, at the accepted overrun risk.
func (a *Adviser) need() string {
	risk := a.demands.OverrunRisk
	return fmt.Sprintf("only %s of your holds take over %s%s", Odds(risk), upToMS(result.MS(a.neededTime())), when(1-risk > a.work.known, " (extrapolated)"))
}
