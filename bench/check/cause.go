package check

import (
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// staleRelease is the last release of a key that removed something although
// the key may no longer have been the releaser's.
type staleRelease struct {
	at time.Duration
	by result.Hold
}

// isStale reports whether h may have lost its key before its release ran: its
// lease had ended, someone else had been granted the key, or another stale
// release had struck in its time. The last is how one overrun cascades.
func (h *Hold) isStale(now time.Duration) bool {
	stale := h.key.stale
	return h.leaseEnd <= now || h.displaced || stale != nil && stale.at >= h.asked
}

// explain finds why later was granted while another hold was open. The key's
// mutex is held.
func (c *Checker) explain(later *Hold, now time.Duration) {
	k := later.key
	// One open hold with a good lease is enough to blame the lock, even if
	// others have overrun.
	earlier := k.open
	for earlier != nil && earlier.currentLeaseEnd() <= now {
		earlier = earlier.next
	}
	// A grant can also come after its own lease has ended.
	if earlier == nil || later.currentLeaseEnd() <= now {
		if earlier == nil {
			earlier = k.open
		}
		c.ledger.add(violation{earlier: earlier, later: later, cause: result.LeaseOverrun, at: now})
		return
	}
	// Either reply may have been the slower, so the key can have been lost at
	// any time since the first of the two was asked for.
	v := violation{earlier: earlier, later: later, cause: result.Unexplained, at: now, since: min(earlier.asked, later.asked)}
	if k.stale != nil && k.stale.at >= v.since {
		v.cause, v.released = result.ForeignRelease, &k.stale.by
	}
	for h := k.releasing; h != nil && v.cause == result.Unexplained; h = h.next {
		if h.isStale(now) {
			v.cause, v.releasing = result.ForeignRelease, h
		}
	}
	// An overlap with no known cause must not breed explanations for the next.
	if faulted := c.ledger.add(v); faulted || v.cause == result.ForeignRelease {
		earlier.displaced = true
	}
}
