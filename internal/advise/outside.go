package advise

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/summary"
)

// meetingTTL is short, so that a hold of two TTLs is soon over, and long enough for a
// lock to renew on a busy machine.
const meetingTTL = 800 * time.Millisecond

// meetOutsideLocks finds out by a trial what each outside lock does by itself, since no
// setting says whether it renews or fences. A lock whose trial shows nothing is undecided,
// and is left out of the limits.
func (l *lab) meetOutsideLocks() (undecided []Option) {
	var known []Design
	for _, placements := range lists.Partition(l.limits.placements, Design.lockSetting) {
		if !placements[0].lock.outside {
			known = append(known, placements...)
			continue
		}
		// An exec: lock says only when it is opened that it cannot run on a topology.
		slices.SortStableFunc(placements, func(a, b Design) int { return a.Processes() - b.Processes() })
		for i, d := range placements {
			d.Fsync = l.limits.fsyncs[0]
			f := l.run(l.meeting(d))
			if f.unsupported && i+1 < len(placements) {
				l.limits.refused = append(l.limits.refused, d)
				continue
			}
			if f.outcome != passed {
				undecided = append(undecided, Option{Design: d, Status: Undecided, Reason: f.text, Trial: f.trial})
				break
			}
			for _, d := range placements[i:] {
				d.lock.renews, d.lock.fences = renewed(f.trial), f.trial.Exposure.Tokens > 0
				known = append(known, d)
			}
			break
		}
	}
	l.limits.placements = known
	return undecided
}

// longerThanTTL holds a key for two TTLs, with a rival waiting.
func (a *Adviser) longerThanTTL(name string, d Design, l Lease) experiment {
	return experiment{
		settings: a.common(d, l).with(settings{
			"name": name, "keys": "1", "clients": "2", "instances": "2", "hold": (2 * l.TTL).String(),
			"warmup": "0s", "duration": l.TTL.String(), "timeout": wholeSeconds(4*l.TTL + leastTimeout).String(),
		}),
		lasts: 4 * l.TTL,
	}
}

// keptItsKey reports whether, in such a trial, every hold had its key to the end.
func keptItsKey(t *result.Trial) bool {
	return t.Verdict == result.Held && t.Attempts.NotHeld == 0 && t.LeasesLost == 0
}

// renewed also asks that the leases reported it. A lock that renews in silence cannot
// tell a holder that a restart has taken its key.
func renewed(t *result.Trial) bool { return keptItsKey(t) && t.Exposure.Renewed > 0 }

// reliesOnOwnRenewal reports whether only an outside lock's renewal covers the work.
func (d Design) reliesOnOwnRenewal(l Lease) bool { return l.Renew && d.lock.outside }

func (a *Adviser) meeting(d Design) experiment {
	e := a.longerThanTTL("an overrun on purpose, to see if it renews", d, Lease{TTL: roundUp(max(meetingTTL, 8*a.addedCosts(d).round))})
	e.settings["expect"] = string(result.Any)
	e.judge = func(t *result.Trial) finding {
		if len(t.Doubts) > 0 {
			return inconclusive(t)
		}
		return finding{outcome: passed, noisy: t.LeasesLost > 0}
	}
	return e
}

// renewal shows that an outside lock renews a lease of the recommended TTL.
func (a *Adviser) renewal(d Design, l Lease) experiment {
	e := a.longerThanTTL("renewal", d, l)
	e.purpose = "The lock keeps its key through work that outlasts the TTL."
	e.judge = func(t *result.Trial) finding {
		switch {
		case renewed(t):
			return found(passed, "the lock kept its key for %s, with a rival waiting", span(2*l.TTL))
		case keptItsKey(t):
			return found(failed, "the lock kept its key for %s, but reported no renewal", span(2*l.TTL))
		case t.Verdict == result.Inconclusive:
			return inconclusive(t)
		}
		f := found(failed, "the lock did not keep its key for %s: %s", span(2*l.TTL), summary.SafetyOf(t).Observed())
		f.noisy = t.Verdict != result.Violated
		return f
	}
	return e
}
