package advise

import (
	"fmt"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

func (a *Adviser) facts(c *Choice) []Fact {
	d, l := c.Design, c.Lease
	needed := a.work.Quantile(1 - a.demands.OverrunRisk)
	need := fmt.Sprintf("at your overrun risk the work needs %s%s", span(needed), when(1-a.demands.OverrunRisk > a.work.known, " (extrapolated)"))
	// either is the first fact if the condition holds, and else the second.
	either := func(name string, condition bool, yes, no [2]string) Fact {
		if condition {
			no = yes
		}
		return Fact{name, no[0], no[1]}
	}
	facts := []Fact{
		either("lock", d.Lock == lockimpl.Lua,
			[2]string{string(d.Lock), "SET NX PX, and a script that checks the token before it deletes"},
			[2]string{string(d.Lock), "the same token on a majority of the masters"}),
		{"topology", d.topology(), "Redis processes to run: " + fmt.Sprint(d.Processes())},
		{"fsync", string(d.Fsync), map[containers.Fsync]string{
			containers.FsyncOff: "no append-only file", containers.FsyncNo: "each write reaches the kernel before its reply",
			containers.FsyncEverySec: "one sync a second", containers.FsyncAlways: "each write reaches the disk before its reply",
		}[d.Fsync]},
		either("ack", d.Wait,
			[2]string{fmt.Sprintf("wait, with %d replicas for each master", d.replicas()),
				"WAIT 1 on the connection that took the lock; when one replica is promoted, the other is left to confirm grants"},
			[2]string{"none", "no replica confirms a grant"}),
		either("ttl", l.Renew,
			[2]string{span(l.TTL), "short enough for a crash, and renewed for the work"},
			[2]string{span(l.TTL), fmt.Sprintf("%s, and round trips and pauses took up to %s; the rest is margin, as far as a crash allows", need, span(l.costs.total()))}),
		either("renewal", l.Renew,
			[2]string{"on", fmt.Sprintf("every %s: %s, too long for any TTL that a crash allows", span(l.TTL/3), need)},
			[2]string{"off", "the TTL covers the work"}),
		either("per-node timeout", l.NodeTimeout > 0,
			[2]string{span(l.NodeTimeout), "the slowest round of commands took " + span(l.costs.round)},
			[2]string{"none", "there is no other node to turn to"}),
		either("restart delay", d.Delay,
			[2]string{delayText(d, l.RestartDelay), "a node that died stays down until every lease that it knew has ended" + when(d.replicated(), ", and a replica has replaced it")},
			[2]string{"none", "the faults that you named need none"}),
	}
	if d.Fence {
		facts = append(facts,
			Fact{"fencing", "on", "whatever the lock guards must refuse a token older than one that it has seen"},
			Fact{"fencing counter", "beside the lock's key, with no expiry, in the append-only file" + when(d.Wait, " and on the replicas"),
				"a counter that is lost issues old tokens again, so never delete, evict or flush it, or restore it from a backup"})
	}
	return facts
}
