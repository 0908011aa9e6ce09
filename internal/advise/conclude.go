package advise

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// conclude puts the findings into words.
func (a *Adviser) conclude(advice *Advice) (err error) {
	advice.Curve = a.curve()
	if a.scale > 1 {
		advice.Notes = append(advice.Notes, fmt.Sprintf("To get enough requests, trials ran %d times your rate on %[1]d times your keys. "+
			"Each key had your load, and the servers had more.", a.scale))
	}
	if a.work.samples != nil {
		advice.Notes = append(advice.Notes, "Trials drew from your samples. Commands and the plan give them as percentiles, so that they need no file.")
	}
	undecided := slices.DeleteFunc(slices.Clone(advice.Options), func(o Option) bool { return o.Status != Undecided })
	switch choice := advice.Choice; {
	case choice != nil:
		advice.Headline = fmt.Sprintf("Use %v, and a TTL of %s%s.", choice.Design, span(choice.Lease.TTL), when(choice.Lease.Renew, ", renewed"))
		if len(undecided) > 0 {
			advice.Notes = append(advice.Notes, fmt.Sprintf("It may not be the cheapest: %v was left undecided (%s).", undecided[0].Design, undecided[0].Reason))
		}
		choice.Facts, choice.Config, advice.Risks = a.facts(choice), choice.config(), a.risks(advice)
		choice.Survives, choice.Uncovered = a.coverage(choice)
		choice.Plan, err = choice.plan()
	case len(undecided) > 0:
		advice.Outcome, advice.Headline = result.Undecided, "No decision: "+wording.Count(len(undecided), "option")+" could not be judged."
		advice.Next = []string{fmt.Sprintf("The cheapest of them is %v: %s.", undecided[0].Design, undecided[0].Reason)}
	default:
		advice.Outcome, advice.Headline, advice.Next = result.Unexpected, "Nothing meets these demands.", a.relaxations(advice.Options)
		if slices.ContainsFunc(advice.Options, func(o Option) bool {
			return o.Design.Fence && o.Design.Fsync != containers.FsyncOff && o.demand == demandSLO
		}) {
			advice.Next = append(advice.Next, "Or take fencing tokens from a sequence in the database that the lock guards, so that Redis keeps no counter. "+
				"That was not measured.")
		}
	}
	return err
}

// relaxations names the demands that stopped the options that came nearest.
func (a *Adviser) relaxations(options []Option) (texts []string) {
	stoppedBy := func(d demand) []Option {
		return slices.DeleteFunc(slices.Clone(options), func(o Option) bool { return o.demand != d || o.gap.why != "" })
	}
	say := func(format string, args ...any) { texts = append(texts, fmt.Sprintf(format, args...)) }
	if out := stoppedBy(demandRate); len(out) > 0 {
		busy := a.hottestKeyRate() * a.turn(out[0].Design).Seconds()
		say("Relax --rate, --keys or --hold. %v is out %s. Go well below %s a second, shorten the work, or spread it over %s.",
			out[0].Design, out[0].Reason, wording.Digits(a.given.Load.Rate/busy), a.moreKeys(busy))
	}
	slow := slices.DeleteFunc(stoppedBy(demandSLO), func(o Option) bool { return o.Trial == nil })
	if len(slow) > 0 {
		best := slices.MinFunc(slow, func(x, y Option) int { return cmp.Compare(x.Trial.Acquire.P99, y.Trial.Acquire.P99) })
		say("Relax --slo. Of the designs that could survive your faults, %v had the lowest p99; there %s.", best.Design, best.Reason)
		// A release is a round trip with no rival to wait for.
		if share := (Share{best.Trial.Exposure.Contended, best.Trial.Exposure.Grants}).Value(); share > 0 && a.wouldMeetObjective(best.Trial.Release) {
			say("Or relax --keys, --rate or --hold: %s of its grants had a rival for their key, and no Redis setting shortens that wait.", Percent(share))
		}
	}
	for _, d := range []demand{demandBlocked, demandSurvive} {
		if out := stoppedBy(d); len(out) > 0 {
			say("Relax %s. For %v, %s.", d, out[0].Design, strings.TrimPrefix(out[0].Reason, "by arithmetic: "))
		}
	}
	if len(texts) > 0 {
		return texts
	}
	if out := stoppedBy(demandWaiting); len(out) > 0 {
		say("Relax %s: %s.", demandWaiting, out[0].Reason)
	}
	for _, fault := range a.demands.Survive {
		if !slices.ContainsFunc(a.designs, func(d Design) bool { _, open := d.gap(fault); return !open }) {
			g, _ := a.designs[0].gap(fault)
			say("Drop %s from --survive, or allow another --topology: %s.", fault, g.why)
		}
	}
	if len(texts) == 0 {
		say("Relax --survive, or allow another --topology: no one design covers all these faults.")
	}
	return texts
}

// moreKeys is how many keys would keep each at most half busy.
func (a *Adviser) moreKeys(busy float64) string {
	if a.load.Keys.Skew > 0 {
		return "keys that are wanted more evenly"
	}
	return wording.Digits(math.Ceil(2*busy*float64(a.load.Keys.Count/a.scale))) + " keys or more"
}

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
