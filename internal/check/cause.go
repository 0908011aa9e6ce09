package check

import (
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// staleRelease is a release that removed something although the key may no
// longer have been the releaser's.
type staleRelease struct {
	at time.Duration
	by result.Hold
	// onlyIf, if set, is the overlap that displaced the releaser. The release is
	// stale only if that overlap turns out to have a cause.
	onlyIf *overlap
}

// isStale reports whether h may have lost its key before its release ran: its
// lease had ended, it was displaced, or another stale release ran after h had asked
// for the key. The last is how one overrun cascades. onlyIf is as in staleRelease.
func (h *Request) isStale(now time.Duration) (stale bool, onlyIf *overlap) {
	before := h.key.stale
	switch {
	case h.leaseEnd <= now:
		return true, nil
	case before != nil && before.at >= h.asked:
		return true, before.onlyIf
	}
	return h.overlap != nil, h.overlap
}

// lapsed reports whether h is a witness's hold that is over although End has not
// been called. A witness stops at the very moment at which it could know that
// its lease is over, so a slow goroutine never makes it overrun.
func (h *Request) lapsed(now time.Duration) bool {
	if !h.Witness {
		return false
	}
	renewal := h.lease.Renewal(h.granted)
	return renewal.Lost || !renewal.Renews && h.currentLeaseEnd() <= now
}

// blame is what the state of h's lease alone says about an overlap with h. good
// means that the holder had every reason to trust its lease, so that a lost key
// or a foreign release may be the cause.
func (h *Request) blame(now time.Duration) (cause result.Cause, good bool) {
	end, renewal := h.currentLeaseEnd(), h.lease.Renewal(h.granted)
	switch {
	case end > now:
		return result.Unexplained, true
	case end <= h.granted:
		return result.ExpiredGrant, false
	case renewal.Renews && !renewal.Lost && !renewal.Frozen:
		return result.NotTold, renewal.EndUnknown
	}
	return result.LeaseOverrun, false
}

// findViolation picks, of the holds that later overlaps, the one that the lock
// has most to answer for: the newest with a good lease, and else any that did not
// simply overrun. Its earlier is nil if later overlaps none.
func findViolation(later *Request, now time.Duration) violation {
	v := violation{later: later, at: now}
	for h := later.key.open; h != nil && !v.goodLeases; h = h.next {
		if h.lapsed(now) {
			continue
		}
		cause, good := h.blame(now)
		if good || v.earlier == nil || v.cause == result.LeaseOverrun && cause != v.cause {
			v.earlier, v.cause, v.goodLeases = h, cause, good
		}
	}
	if v.goodLeases && later.currentLeaseEnd() <= now {
		v.cause, v.goodLeases = result.ExpiredGrant, false
	}
	if v.goodLeases {
		v.findStaleRelease()
	}
	return v
}

// findStaleRelease looks for a release that can have removed either holder's key.
// The grants may have been seen out of order, so any release counts that ran after
// the first of the two was asked for.
func (v *violation) findStaleRelease() {
	k := v.later.key
	if k.stale != nil && k.stale.at >= min(v.earlier.asked, v.later.asked) {
		v.released, v.onlyIf = &k.stale.by, k.stale.onlyIf
		return
	}
	for h := k.releasing; h != nil; h = h.next {
		if stale, onlyIf := h.isStale(v.at); stale {
			v.releasing, v.onlyIf = h, onlyIf
			return
		}
	}
}
