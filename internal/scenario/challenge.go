package scenario

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/internal/admin"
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

// contest has the rival try to get in after the fault has struck the target's replica
// set, and reports whether it did.
func (r striker) contest() (broke bool, err error) {
	r.followMasters()
	kept, err := r.hasKey(r.target())
	if err != nil {
		return false, err
	}
	if kept {
		err = r.challenge(r.rival, r.holder)
	} else {
		err = r.challengeAfterLoss()
	}
	return r.breached(), err
}

// challengeAfterLoss is challenge when the target has lost the key. The rival may
// then get in, so nothing but the holder's keys may keep it out: not a slow
// recovery, nor a key that one of its own failed attempts has left.
func (r striker) challengeAfterLoss() error {
	var empty []int
	for _, node := range r.nodes {
		kept, err := r.hasKey(node)
		if err != nil {
			return err
		}
		if !kept {
			empty = append(empty, node)
		}
	}
	outvoted := 0
	for start := time.Now(); r.ctx.Err() == nil; r.pause(retryPeriod) {
		if err := r.clearOn(empty); err != nil {
			return err
		}
		before := r.writesOnTarget()
		err := r.try(r.rival)
		busy := errors.Is(err, lockimpl.ErrBusy)
		// In a replay only the rival writes, so a write shows that it had the target's vote.
		if busy && r.isReplay() && before >= 0 && r.writesOnTarget() > before {
			outvoted++
		}
		switch {
		case err == nil, outvoted == refusals, busy && time.Since(start) > challengeTime:
			return nil
		case time.Since(start) > r.Load.Timeout:
			return fmt.Errorf("the key was lost, and the second client was neither let in nor refused: %w", err)
		}
	}
	return r.ctx.Err()
}

// writesOnTarget counts them so far. It is -1 if the target does not say.
func (r striker) writesOnTarget() float64 {
	state, err := admin.ReadInfo(r.ctx, r.Servers.Node(r.target()))
	if err != nil {
		return -1
	}
	return state.Number("rdb_changes_since_last_save")
}
