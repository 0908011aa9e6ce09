package advise

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/wording"
)

// risks says what the choice leaves open.
func (a *Adviser) risks(advice *Advice) (risks []string) {
	say := func(format string, args ...any) { risks = append(risks, fmt.Sprintf(format, args...)) }
	d, l, confirmed := advice.Choice.Design, advice.Choice.Lease, advice.Choice.Confirmation().Trial

	say("The trial under contention gives a bound, not a proof, and only for the timings that it met.")
	if l.Renew {
		say("The share of holds that outlast the TTL, and so rely on renewal, is %v. A holder that is told of a lost lease must stop at once.", l.Overrun)
	} else {
		say("The share of holds that outlast their lease is predicted to be %v%s.", l.Overrun, a.howOften(l.Overrun.Share))
	}
	switch n := int64(len(a.work.samples)); {
	case n > 0:
		say("Your samples end at %s, and %s only show that longer work is rarer than %s (95%% confidence). Past that, the tail is extrapolated as log-normal.",
			span(a.work.hold.Quantile(1)), wording.Count(n, "sample"), atMost(zeroBound(n)))
	case a.work.known < 1:
		say("You described the work up to %s. Past that, the tail is extrapolated as log-normal; timeouts and retries often make real tails longer.",
			about(a.work.Quantile(a.work.known)))
	default:
		say("You gave the work as always taking %s. Real work has a tail; measure it, and give it with --hold-file.", span(a.work.mean))
	}
	if slices.ContainsFunc(advice.Overruns, func(o Overrun) bool { return !o.Agrees() }) {
		say("A measured overrun rate fell outside its prediction, so trust the prediction less.")
	}

	if d.Fence {
		say("Fencing does not keep two holders apart after a stall or a clock jump. It stops the harm only where the token is checked.")
	}
	switch {
	case d.Delay && !d.hasSpare():
		say("The restart delay costs availability: after any restart, nothing can be locked for at least %s%s. A restart that skips the delay can admit a second holder.",
			delayText(d, l.RestartDelay), a.delayCondition(d, l))
	case d.Delay:
		say("While a node sits out its restart delay, no other can be spared. A restart that skips the delay can admit a second holder.")
	}
	if d.isRedLock() {
		say("While a node is silent, an acquire can take the whole node timeout, %s.", span(l.NodeTimeout))
	}
	if d.Wait && (d.replicas() >= ackwait.ReplicasToGoOn || !d.hasSpare()) {
		say("WAIT has a limit: %s.", ackwait.Limit(d.replicas()))
	}
	if d.replicated() {
		say("Trials notice a dead master far sooner than Redis's defaults do. Your outage will be longer by your %s.", d.failureTimeout())
	}
	if d.Fsync == containers.FsyncAlways {
		say("fsync always relies on a disk that does not lie about a sync. Here a sync took %s%s; give your own disk's with --disk-latency.",
			AboutMS(confirmed.Deployment.FsyncMS), when(a.given.Servers.DiskLatency > 0, ", and "+span(a.given.Servers.DiskLatency)+" was added"))
	}
	if busy := a.busyShare(d); busy > 0.5 {
		say("The busiest key is held %s of the time, so a little more load, or a longer run, will show far longer waits.", Percent(busy))
	}
	say("Each fault was tried alone, on one node. Speeds are those of this machine, which ran clients and servers together%s.",
		when(a.given.Servers.RTT == 0, " with no network between them; add yours with --rtt"))
	return risks
}

// howOften turns a share of the holds into a period at the user's rate.
func (a *Adviser) howOften(share float64) string {
	hours := 1 / (share * a.given.Load.Rate) / time.Hour.Seconds()
	switch {
	case share <= 1.01*leastRisk:
		return ""
	case hours < 1:
		return fmt.Sprintf(": about %s times an hour at your rate", About(1/hours))
	case hours < 48:
		return fmt.Sprintf(": about once in %s hours at your rate", About(hours))
	}
	return fmt.Sprintf(": about once in %s days at your rate", About(hours/24))
}
