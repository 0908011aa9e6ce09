package advise

import (
	"fmt"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	// comfortableTTL is the shortest, unless --max-blocked needs less. It leaves room for the
	// pauses, such as garbage collection, that a short trial does not meet.
	comfortableTTL = time.Second
	// renewedTTL is the same for a renewed lease. It is longer, since part of it has
	// always been used when a pause begins.
	renewedTTL = 3 * time.Second
	// leastNodeTimeout and leastTTL are far above the jitter of a scheduler.
	leastNodeTimeout = lockimpl.DefaultNodeTimeout
	leastTTL         = 50 * time.Millisecond
	// longestBackoff is how late a waiter can be for a key that has expired.
	longestBackoff = 64 * time.Millisecond
)

// Lease is the times that go with a Design.
type Lease struct {
	TTL   time.Duration
	Renew bool
	// NodeTimeout is 0 for any lock but the built-in RedLock, and RestartDelay for
	// a design that needs none.
	NodeTimeout, RestartDelay time.Duration
	// Overrun is the share of holds that would outlast TTL if it were not renewed.
	Overrun Estimate

	costs costs
}

// costs are what Redis and the machine take from a lease, besides the work.
type costs struct {
	// round is the slowest round of commands, and pause the most by which a timer
	// was late.
	round, pause time.Duration
}

// costsOf times a round by the releases, since an acquire also waits for other holders.
func costsOf(t *result.Trial) costs { return costs{fromMS(t.Release.Max), fromMS(t.Lag.Max)} }

func (c costs) total() time.Duration { return 2*c.round + c.pause }

// lease chooses the shortest TTL that is twice what the work needs at the
// accepted risk. If a crash would then block for too long it gives up the
// margin, and failing that it renews, if the lock can. The error says why no TTL will do.
func (a *Adviser) lease(d Design, c costs) (Lease, error) {
	l := Lease{costs: c}
	usable := func(ttl time.Duration) time.Duration { return ttl - c.total() }
	if d.isRedLock() {
		l.NodeTimeout = roundUp(max(leastNodeTimeout, 2*c.round))
	}
	if d.votes() {
		// One silent node costs a whole timeout, and the allowance for clock drift is 1%.
		usable = func(ttl time.Duration) time.Duration { return ttl - ttl/100 - l.NodeTimeout - c.total() }
	}
	least := roundUp(max(leastTTL, 3*(c.total()+l.NodeTimeout)))
	longest := roundDown(a.demands.MaxBlocked*9/10 - longestBackoff - 2*c.round)
	if longest < least {
		return l, fmt.Errorf("the shortest workable TTL, %s, needs --max-blocked %v", span(least), roundUp((least+longestBackoff+2*c.round)*10/9+1))
	}
	if d.Delay && !d.hasSpare() {
		// The delay blocks every key, so it has to fit as a crashed holder's lease does.
		longest = roundDown(longest * 10 / 11)
	}
	if d.Delay && !d.hasSpare() && (longest < least || a.restartDelay(d, least) > a.demands.MaxBlocked) {
		return l, fmt.Errorf("the shortest workable restart delay, %s, blocks every key for longer than --max-blocked allows", span(a.restartDelay(d, least)))
	}
	l.TTL = min(longest, roundUp(max(comfortableTTL, least, a.wantedTTL(l))))
	l.Renew = usable(l.TTL) < a.neededTime()
	if l.Renew && !d.canRenew() {
		return l, fmt.Errorf("%s, and %s does not renew%s, so the TTL must cover that; it needs --max-blocked %vs",
			a.need(), d.lockName(), when(d.lock.outside, ", or does not report it"), roundUp(roundUp(a.wantedTTL(l))*5/4+longestBackoff+2*c.round).Seconds())
	}
	if l.Renew {
		l.TTL = min(longest, max(renewedTTL, least))
	}
	l.Overrun = a.work.shareOver(usable(l.TTL))
	if d.Delay {
		l.RestartDelay = a.restartDelay(d, l.TTL)
	}
	return l, nil
}

// neededTime is how long the work takes, at the accepted overrun risk.
func (a *Adviser) neededTime() time.Duration { return a.work.Quantile(1 - a.demands.OverrunRisk) }

// wantedTTL has the full margin, before any rounding or limit.
func (a *Adviser) wantedTTL(l Lease) time.Duration {
	return 2*a.neededTime() + l.costs.total() + l.NodeTimeout
}

// restartDelay outlasts every lease, and any election.
func (a *Adviser) restartDelay(d Design, ttl time.Duration) time.Duration {
	delay := ttl + ttl/10
	if d.replicated() {
		delay = max(delay, a.electionTime())
	}
	return roundUp(delay)
}

// delayCondition is what the user's servers must do for a restart delay that blocks
// every key to fit MaxBlocked, or "".
func (a *Adviser) delayCondition(d Design, l Lease) string {
	return when(d.replicated() && !d.hasSpare(),
		fmt.Sprintf(". That fits --max-blocked only if your %s is at most %s", d.failureTimeout(), span(a.demands.MaxBlocked-l.RestartDelay)))
}

// delayText adds to a restart delay the time that the user's servers take to
// notice a dead master, which trials cut short.
func delayText(d Design, delay time.Duration) string {
	return span(delay) + when(d.replicated(), " plus your "+d.failureTimeout())
}
