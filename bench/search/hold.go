package search

import (
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

// hold is one client's time with the key. A time that is zero has not come.
type hold struct {
	client client
	lease  lockimpl.Lease
	fence  uint64
	lost   <-chan struct{} // nil if the lease is not renewed

	asked, granted time.Time
	// until is the end of the lease, as last read. It is the lock's own word if stated,
	// and else the earliest at which the lease can end.
	until  time.Time
	stated bool

	// told is when the lock said that the lease was lost.
	told time.Time
	// ended is when the holder began to release, or crashed.
	ended time.Time
	// excused is when the schedule took its key away.
	excused time.Time
	// displaced is when another client, successor, got the lock after it.
	displaced time.Time
	successor client
}

// newHold takes the earliest moment at which the lock can have been taken.
func newHold(c client, lease lockimpl.Lease, earliest, granted time.Time, ttl time.Duration) *hold {
	h := &hold{client: c, lease: lease, granted: granted, until: earliest.Add(ttl)}
	_, h.stated = lease.(lockimpl.Expiring)
	if subprocess, ok := lease.(interface{ Guessed() bool }); ok && subprocess.Guessed() {
		h.stated = false
	}
	if renewing, ok := lease.(lockimpl.Renewing); ok {
		h.lost = renewing.Lost()
	}
	if fenced, ok := lease.(lockimpl.Fenced); ok {
		h.fence = fenced.Fence()
	}
	h.refresh(granted)
	return h
}

// refresh reads what the lease now says. One that is being released is not asked, since
// its lock may have put it to another use.
func (h *hold) refresh(now time.Time) {
	if !h.open() {
		return
	}
	if h.stated {
		h.until = h.lease.(lockimpl.Expiring).Until()
	}
	select {
	case <-h.lost:
		h.told = now
	default:
	}
}

// open reports whether the holder is still at work.
func (h *hold) open() bool { return h.ended.IsZero() && h.told.IsZero() }

// goodAt reports whether the holder has every reason to count on its lease.
func (h *hold) goodAt(t time.Time) bool { return h.open() && h.excused.IsZero() && h.until.After(t) }

// over is the moment from which another client may rightly have the lock.
func (h *hold) over() time.Time {
	over := h.until
	for _, t := range []time.Time{h.told, h.ended, h.excused} {
		if !t.IsZero() && t.Before(over) {
			over = t
		}
	}
	return over
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
