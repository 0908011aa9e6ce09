package bench

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// Actor is a client under a script's direction. One goroutine uses it at a time.
type Actor struct {
	client  *client
	key     int
	holding bool
	resume  func() // set during a stall
	// sawGoodLease means that the holder checked its lease just before it stalled.
	sawGoodLease bool
}

// Acquire waits for the lock, as under a load, for up to the load's timeout.
func (a *Actor) Acquire() error {
	c := a.client
	return a.ask(func(now time.Duration) error {
		deadline := now + c.run.Load.Timeout
		return c.acquire(c.run.acquiring.at(deadline, &c.acquiring), now, deadline)
	})
}

// Try calls the lock once, with ctx.
func (a *Actor) Try(ctx context.Context) error {
	return a.ask(func(now time.Duration) error { return a.client.attempt(ctx, now) })
}

func (a *Actor) ask(acquire func(now time.Duration) error) error {
	c := a.client
	if a.holding {
		return fmt.Errorf("client %d already holds the lock", c.index+1)
	}
	now := c.run.now()
	c.request(a.key, now, now, -1)
	if err := acquire(now); err != nil {
		c.giveUp()
		return err
	}
	c.begin()
	a.holding, a.sawGoodLease = true, false
	return nil
}

// SetTTL replaces the load's TTL for the client's later requests. Call it
// between holds.
func (a *Actor) SetTTL(ttl time.Duration) { a.client.ttl = ttl }

// Holding reports whether the client believes that it has the lock.
func (a *Actor) Holding() bool { return a.holding }

// LeaseEnd is when the current hold's lease ends, as far as is known.
func (a *Actor) LeaseEnd() time.Time {
	c := a.client
	return c.run.epoch.Add(c.End(c.sample.started, c.sample.at))
}

// Lost is closed when the lock tells the holder that its lease is lost. It is
// nil for a lock that never does.
func (a *Actor) Lost() <-chan struct{} { return a.client.lost }

// Release makes the holder's sale and releases the lock, if it is held.
func (a *Actor) Release() error { return a.release(a.client.lease) }

// ReleaseWith is Release with the lock's release given ctx.
func (a *Actor) ReleaseWith(ctx context.Context) error {
	lease := a.client.lease
	return a.release(lockimpl.ReleaseFunc(func(context.Context) error { return lease.Release(ctx) }))
}

// ReleaseThen is Release, and calls next as soon as the lock is released. That is
// before the commit, if the load commits after the release.
func (a *Actor) ReleaseThen(next func()) error {
	next = sync.OnceFunc(next)
	a.client.beforeLateCommit = next
	err := a.Release()
	a.client.beforeLateCommit = nil
	next()
	return err
}

func (a *Actor) release(lease lockimpl.Lease) error {
	if !a.holding {
		return nil
	}
	a.thaw()
	a.holding = false
	_, err := a.client.release(a.sawGoodLease || a.client.stillHolds(), lease)
	return err
}

// Stall freezes the holder, just after it has checked its lease, and whatever
// works for it, until Release.
func (a *Actor) Stall() {
	c := a.client
	a.sawGoodLease = c.stillHolds()
	a.resume = c.run.stall(c, timedNow(c.run, containers.Fault{Kind: containers.Stall}))
}

// thaw ends a stall.
func (a *Actor) thaw() {
	if a.resume != nil {
		a.resume()
	}
}

// Crash ends the hold without a release.
func (a *Actor) Crash() {
	c := a.client
	a.holding = false
	c.run.crash(c, timedNow(c.run, containers.Fault{Kind: containers.Crash}))
}

func (a *Actor) leave() {
	_ = a.Release() // a failure is counted
	a.client.journal.close()
}
