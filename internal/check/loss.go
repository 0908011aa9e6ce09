package check

import (
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// Loss bounds the keys that the servers can have lost in one event.
type Loss struct {
	Cause result.Cause
	// Fault is the number of the fault, from 1.
	Fault int
	// The lost writes were made between From and To.
	From, To time.Duration
	// Visible is the earliest time at which a server that lacked them can have answered.
	Visible time.Duration
	// Early, if not 0, means that the keys only expired that much too soon.
	Early time.Duration
	// Took reports whether the loss took a key that was written at one time and
	// granted again at another. It is called only once the other bounds are met,
	// so it may use the loss up.
	Took func(key int, written, regranted time.Duration) bool
}

// ExpectLosses makes the checker put off naming causes, since what a fault lost
// is known only once it has healed. Call it before the first Grant.
func (c *Checker) ExpectLosses() { c.tally.expectsLosses = true }

// Lose records a loss.
func (c *Checker) Lose(loss Loss) {
	c.tally.mu.Lock()
	defer c.tally.mu.Unlock()
	c.tally.losses = append(c.tally.losses, loss)
}

// side is one of the two holds of an overlap, as far as a loss can bear on it.
type side struct {
	// The holder's key was written between firstWrite and lastWrite.
	firstWrite, lastWrite time.Duration
	granted, leaseEnd     time.Duration
}

func (h *Request) side(now time.Duration) side {
	c := side{firstWrite: h.asked, lastWrite: now, granted: h.granted, leaseEnd: h.currentLeaseEnd()}
	if !h.lease.Renewal(h.granted).Renews {
		// A lock that waits by itself writes the key long after it was asked for.
		c.firstWrite = min(max(h.asked, c.leaseEnd-h.lease.TTL()), h.granted)
		c.lastWrite = h.granted
	}
	return c
}

// displaced reports whether the loss can have taken the victim's key, and so let
// the other in.
func (l Loss) displaced(key int, victim, other side) bool {
	inSpan := victim.firstWrite <= l.To && victim.lastWrite >= l.From
	expired := l.Early == 0 || other.granted >= victim.leaseEnd-l.Early
	return inSpan && expired && other.granted >= l.Visible && l.Took(key, victim.firstWrite, max(other.granted, victim.granted))
}
