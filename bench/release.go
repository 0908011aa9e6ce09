package bench

import (
	"errors"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

// stillHolds is the holder's last look at its lease before it writes.
func (c *client) stillHolds() bool {
	if c.lost != nil && isClosed(c.lost) {
		c.journal.leasesLost++
		return false
	}
	return true
}

// release settles the sale and ends the request's holds, in the load's order, and
// returns when it is done. lease is that of the last key, and the error is its own.
func (c *client) release(sell bool, lease lockimpl.Lease) (time.Duration, error) {
	late, sold := c.lateCommits != nil && sell && c.sale != nil, false
	if late {
		c.putOffCommit()
	} else {
		sold = c.settle(sell)
	}
	// Every hold ends first, or a slow release would make the others overrun.
	for _, part := range c.parts {
		part.end()
	}
	ended := c.end()
	if sold {
		c.journal.lastSale = ended
	}
	now, err := c.unlock(ended, lease)
	if len(c.parts) > 0 {
		now = unlockAll(c.parts, now)
	}
	c.sample.release = now - ended
	c.journal.add(&c.sample)
	if late {
		now = c.commitLate(now)
	}
	return now, err
}

func (c *client) end() time.Duration {
	ended, contended := c.run.checker.End(&c.checked)
	c.closed.Add(1)
	if contended {
		c.journal.contended++
	}
	c.sample.hold = ended - c.sample.at
	if c.sample.hold > c.ttl && !c.checked.Witness && c.Renewal(c.sample.at).Renews {
		c.journal.renewed++
	}
	return ended
}

// unlock releases the lease of a hold that has ended, and returns when that did.
func (c *client) unlock(now time.Duration, lease lockimpl.Lease) (time.Duration, error) {
	err := releaseOnce(c.run.releasing.at(now+releaseTimeout, &c.releasing), lease)
	notHeld := err != nil && errors.Is(err, lockimpl.ErrNotHeld)
	now = c.run.checker.Released(&c.checked, !notHeld)
	switch {
	case err == nil:
	case errors.Is(err, lockimpl.ErrBroken):
		c.run.abort(err)
	case now < 0: // in the warm-up
	case notHeld:
		c.journal.attempts.NotHeld++
	default:
		c.journal.attempts.ReleaseFailed++
		c.noteError(err)
	}
	return now, err
}

// crash ends the request's holds with no sale and no release.
func (c *client) crash() {
	for _, holder := range c.holders {
		holder.end()
	}
	for _, lease := range c.backgroundWork() {
		c.instance.noteStopped(c.run.now() + overdue)
		lease.Crash()
	}
	for _, holder := range c.holders {
		c.run.checker.Released(&holder.checked, false)
	}
	c.settle(false)
	c.sample.release = -1
	c.journal.add(&c.sample)
}

// stall freezes whatever works for the holder in the background.
func (c *client) stall() (resume func()) {
	for _, holder := range c.holders {
		holder.frozen.Store(true)
	}
	var thaws []func()
	for _, lease := range c.backgroundWork() {
		c.instance.noteStopped(afterAll)
		thaws = append(thaws, lease.Stall())
	}
	return func() {
		for _, thaw := range thaws {
			thaw()
			c.instance.noteStopped(c.run.now())
		}
	}
}

// backgroundWork is the leases that must suffer a fault with their holder. Where the
// fault strikes a whole process, one stands for all.
func (c *client) backgroundWork() (leases []lockimpl.Faultable) {
	for _, holder := range c.holders {
		if lease, ok := holder.lease.(lockimpl.Faultable); ok && (holder == c || !c.instance.ownProcess) {
			leases = append(leases, lease)
		}
	}
	return leases
}
