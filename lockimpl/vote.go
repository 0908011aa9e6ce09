package lockimpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// This file is the locks' algorithm: how the nodes' answers become a grant or
// a release.

// tally is the nodes' answers to a round.
type tally struct {
	yes, no int
	err     error // of a node that gave neither
}

func count(round *driver.Round) (t tally) {
	for i := range round.Calls {
		call := &round.Calls[i]
		switch err := call.Err(); {
		case err != nil:
			t.err = err
		case agreed(call.Cmd):
			t.yes++
		default:
			t.no++
		}
	}
	return t
}

var errSharedMaster = errors.New("a resharding has put several of the lock's keys on one master, which has only one vote")

// countVotes is count for a grant or a renewal. A master that agrees for two keys
// counts once, or its failure alone could lose a majority.
func countVotes(round *driver.Round) tally {
	t := count(round)
	yes := func(call *driver.Call) bool { return call.Err() == nil && agreed(call.Cmd) }
	for i := 1; i < len(round.Calls); i++ {
		for j := range i {
			if a, b := &round.Calls[i], &round.Calls[j]; yes(a) && yes(b) && a.Node == b.Node {
				t.yes--
				t.err = cmp.Or(t.err, errSharedMaster)
				break
			}
		}
	}
	return t
}

func agreed(cmd redis.Cmder) bool {
	if set, ok := cmd.(*redis.BoolCmd); ok {
		return set.Val()
	}
	return cmd.(*redis.IntCmd).Val() > 0
}

// attempt tries once to take the key.
func (c *claim) attempt(ctx context.Context) error {
	l := c.lock
	start := time.Now()
	c.run(ctx, &c.take, l.NodeTimeout)
	c.until = c.validFrom(start)
	t := countVotes(&c.take)
	if t.err == nil && c.take.Script != nil {
		c.reply = c.take.Calls[0].Cmd.(*redis.IntCmd).Val()
	}
	switch {
	case t.yes >= l.quorum():
		// The plain locks trust SET, however late its reply comes.
		checksValidity := (l.Algorithm == RedLock || l.acks()) && l.Flaw != NoValidityCheck
		if checksValidity && time.Until(c.until) <= 0 {
			return fmt.Errorf("%w: the lease ran out while it was being acquired", ErrNoQuorum)
		}
		return nil
	case t.no > l.votes-l.quorum():
		// Busy only if the refusals alone decide, not a node that failed.
		return ErrBusy
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case l.Algorithm == RedLock:
		return fmt.Errorf("%w: %d of %d nodes agreed: %w", ErrNoQuorum, t.yes, l.votes, t.err)
	}
	return outcome(t.err)
}

// validFrom is the end of a lease that was asked for at start. RedLock allows
// for clocks that differ in rate by 1%, and for Redis's coarse expiry.
func (c *claim) validFrom(start time.Time) time.Time {
	if c.lock.Algorithm == RedLock {
		return start.Add(c.ttl - c.ttl/100 - 2*time.Millisecond)
	}
	return start.Add(c.ttl)
}

// mayHold reports whether a failed attempt may have left the key on some node.
func (c *claim) mayHold() bool {
	for i := range c.take.Calls {
		call := &c.take.Calls[i]
		err := call.Err()
		took := err == nil && agreed(call.Cmd)
		unknown := err != nil && !driver.Refused(err) && !errors.Is(err, driver.ErrNotSent)
		if took || unknown {
			return true
		}
	}
	return false
}

func (c *claim) Until() time.Time { return c.until }

func (c *claim) Fence() uint64 {
	if !c.lock.Fence {
		return 0
	}
	return uint64(c.reply)
}

// Release is sent even if ctx has ended.
func (c *claim) Release(ctx context.Context) error {
	defer c.recycle()
	return c.release(ctx)
}

func (c *claim) release(ctx context.Context) error {
	l := c.lock
	timeout := l.NodeTimeout
	if _, bounded := ctx.Deadline(); !bounded || ctx.Err() != nil {
		ctx, timeout = context.WithoutCancel(ctx), cmp.Or(timeout, releaseTimeout)
	}
	if l.Algorithm == GetDel {
		c.run(ctx, &c.look, timeout)
		call := &c.look.Calls[0]
		switch err := call.Err(); {
		case errors.Is(err, redis.Nil):
			return ErrNotHeld
		case err != nil:
			return outcome(err)
		case call.Cmd.(*redis.StringCmd).Val() != string(c.token[:]):
			return ErrNotHeld
		}
	}
	c.run(ctx, &c.give, timeout)
	if c.take.Abandoned() {
		// A slow node may run the acquire after this release, which went on
		// another connection. So release again once it has.
		l.inBackground(func() {
			c.take.Drain()
			again := new(driver.Round)
			c.fillRelease(again)
			c.run(l.closed, again, releaseTimeout)
		})
	}
	return c.verdict(count(&c.give))
}

// verdict is the result of a release or a renewal.
func (c *claim) verdict(t tally) error {
	switch {
	case t.yes >= c.lock.quorum():
		return nil
	case t.no > c.lock.votes-c.lock.quorum():
		return ErrNotHeld
	}
	return outcome(t.err)
}

// recycle lets another Acquire use the claim, unless a call still points at it.
func (c *claim) recycle() {
	if !c.take.Abandoned() && !c.look.Abandoned() && !c.give.Abandoned() {
		c.lock.spare.Put(c)
	}
}
