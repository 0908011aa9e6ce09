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
	lost   <-chan struct{} // nil if the lease cannot tell its holder
	// renewed means that the lock has been seen to renew, and so must tell.
	renewed bool

	asked, granted time.Time
	// until is the end of the lease, as last read. It is the lock's own word if stated,
	// and else the earliest at which the lease can end.
	until  time.Time
	stated bool
	// reading is not nil while a call of Until has yet to return.
	reading chan reading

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
	h.readUntil()
	select {
	case <-h.lost:
		h.told = now
	default:
	}
}

func (h *hold) readUntil() {
	expiring, ok := h.lease.(lockimpl.Expiring)
	subprocess, isSubprocess := h.lease.(interface{ Guessed() bool })
	_, faultable := h.lease.(lockimpl.Faultable)
	switch {
	case !ok || isSubprocess && subprocess.Guessed():
	case isSubprocess || h.lost == nil && !faultable:
		h.until, h.stated = expiring.Until(), true
	default:
		h.awaitUntil(expiring)
	}
}

// reading is what a call of Until gave: a time, or its panic.
type reading struct {
	until time.Time
	err   error
}

// awaitUntil does not wait long, since Until may share a mutex with a renewal that hangs.
// The end of the lease then stays as it was last read.
func (h *hold) awaitUntil(lease lockimpl.Expiring) {
	const patience = 20 * time.Millisecond
	if h.reading != nil && len(h.reading) == 0 {
		return
	}
	h.reading = make(chan reading, 1)
	go func(done chan<- reading) {
		var r reading
		defer func() { done <- r }()
		defer catchPanic(&r.err)
		r.until = lease.Until()
	}(h.reading)
	select {
	case r := <-h.reading:
		if r.err != nil {
			panic(r.err) // The caller catches it, as it does a panic of a direct call.
		}
		h.until, h.stated, h.reading = r.until, true, nil
	case <-time.After(patience):
	}
}

// open reports whether the holder is still at work.
func (h *hold) open() bool { return h.ended.IsZero() && h.told.IsZero() }

// goodAt reports whether the holder has every reason to count on its lease.
func (h *hold) goodAt(t time.Time) bool { return h.open() && h.excused.IsZero() && h.until.After(t) }

// isChallengedBy reports whether a call is another client's try for the lock during the hold.
func (h *hold) isChallengedBy(c *call) bool {
	return c.verb == acquire && c.client != h.client && (c.ended.IsZero() || c.ended.After(h.granted))
}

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
