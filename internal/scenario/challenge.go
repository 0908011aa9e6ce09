package scenario

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/lockimpl"
)

// The steps in this file have a second client try for a lock that is held.

// A challenger gives up after this many answers of "busy", or after challengeTime
// without them.
const (
	refusals      = 3
	challengeTime = 4 * time.Second
)

// challenge has a client try to get in beside the current holder. It is an error
// if the client is kept out by anything but the lock, since the verdict "held" would
// then prove nothing.
func (d *director) challenge(client, current *bench.Actor) error {
	busy, giveUp := 0, time.Now().Add(challengeTime)
	for ; busy < refusals && time.Now().Before(giveUp) && d.ctx.Err() == nil; time.Sleep(retryPeriod) {
		switch err := d.try(client); {
		case err == nil:
			return nil
		case errors.Is(err, lockimpl.ErrBusy):
			busy++
		}
	}
	if busy > 0 {
		return nil
	}
	// A lock that waits by itself may never say busy. Then it must get in once the
	// way is clear.
	_ = current.Release()
	if err := client.Acquire(); err != nil {
		return fmt.Errorf("the next client could not lock even a free key: %w", err)
	}
	return nil
}

// breached reports whether the rival is in beside the holder.
func (d *director) breached() bool { return d.holder.Holding() && d.rival.Holding() }

// contest has the rival try to get in after a fault has struck a node's replica set,
// and reports whether it did.
func (d *director) contest(struck int) (broke bool, err error) {
	d.followMasters()
	kept, err := d.hasKey(d.Servers.Master(d.ctx, struck))
	if err != nil {
		return false, err
	}
	if kept {
		err = d.challenge(d.rival, d.holder)
	} else {
		err = d.challengeAfterLoss()
	}
	return d.breached(), err
}

// challengeAfterLoss is challenge when a node has lost the key. The rival is
// then expected to get in, so nothing but the holder's keys may keep it out: not
// a slow recovery, nor a key that one of its own failed attempts has left.
func (d *director) challengeAfterLoss() error {
	var empty []int
	for _, node := range d.nodes {
		kept, err := d.hasKey(node)
		if err != nil {
			return err
		}
		if !kept {
			empty = append(empty, node)
		}
	}
	for start := time.Now(); d.ctx.Err() == nil; d.pause(retryPeriod) {
		if err := d.clearOn(empty); err != nil {
			return err
		}
		switch err := d.try(d.rival); {
		case err == nil, errors.Is(err, lockimpl.ErrBusy) && time.Since(start) > challengeTime:
			return nil
		case time.Since(start) > d.Load.Timeout:
			return fmt.Errorf("the key was lost, and the second client was neither let in nor refused: %w", err)
		}
	}
	return d.ctx.Err()
}
