package scenario

import (
	"errors"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// The scripts in this file are about leases that run out.

// What can become of the replies to the holder.
var (
	blockedReplies = containers.Fault{Kind: containers.Partition, Cut: containers.CutReplies, Instances: []int{1}}
	lostReplies    = containers.Fault{Kind: containers.LostReply, Instances: []int{1}}
)

// overrun has the holder work for two and a half TTLs.
func overrun() script {
	return script{ttl: shortTTL, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		d.work(time.Now().Add(shortTTL * 5 / 2))
		return nil
	}}
}

// expireHolder freezes the holder until its key has expired and the rival has it.
func (d *director) expireHolder() error {
	if err := d.holdOn(d.nodes); err != nil {
		return err
	}
	d.holder.Stall()
	if err := d.awaitExpiry(); err != nil {
		return err
	}
	return d.rival.Acquire()
}

// foreignRelease has a holder release after its key has passed on, and a third client try.
func foreignRelease() script {
	return script{ttl: shortTTL, steps: func(d *director) error {
		if err := d.expireHolder(); err != nil {
			return err
		}
		_ = d.holder.Release()
		return d.challenge(d.third, d.rival)
	}}
}

// pausedHolder has a frozen holder wake up and write, after the next holder has
// written.
func pausedHolder() script {
	return script{ttl: shortTTL, steps: func(d *director) error {
		if err := d.expireHolder(); err != nil {
			return err
		}
		_ = d.rival.Release()
		_ = d.holder.Release()
		return nil
	}}
}

// checkThenDelete blocks the reply to the first command of a release until
// the key has passed to the rival, and then has a third client try.
func checkThenDelete() script {
	return script{ttl: shortTTL, faults: []containers.FaultKind{containers.Partition}, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		blocked, err := d.StrikeEach(blockedReplies, d.nodes)
		if err != nil {
			return err
		}
		released := inBackground(d.holder.Release)
		err = d.awaitExpiry()
		if err == nil {
			err = d.rival.Acquire()
		}
		err = errors.Join(err, blocked.Heal())
		_ = released() // a sound release fails, since the key has passed on
		if err != nil {
			return err
		}
		return d.challenge(d.third, d.rival)
	}}
}
