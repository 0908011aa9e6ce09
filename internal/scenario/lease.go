package scenario

import (
	"errors"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// The plays in this file are about leases that run out.

// What can become of the replies to the holder.
var (
	heldReplies = containers.Fault{Kind: containers.Partition, Cut: containers.CutReplies, Instances: []int{1}}
	lostReplies = containers.Fault{Kind: containers.LostReply, Instances: []int{1}}
)

// Overrun has the holder work for two and a half TTLs.
func Overrun() Play {
	return Play{TTL: shortTTL, Script: direct(func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		d.work(time.Now().Add(shortTTL * 5 / 2))
		return nil
	})}
}

// displace freezes the holder until its key has expired and the rival has it.
func (d *director) displace() error {
	if err := d.holdOn(d.nodes); err != nil {
		return err
	}
	d.holder.Stall()
	if err := d.awaitExpiry(); err != nil {
		return err
	}
	return d.rival.Acquire()
}

// ForeignRelease has a displaced holder release, and a third client try.
func ForeignRelease() Play {
	return Play{TTL: shortTTL, Script: direct(func(d *director) error {
		if err := d.displace(); err != nil {
			return err
		}
		_ = d.holder.Release()
		return d.challenge(d.third, d.rival)
	})}
}

// pausedHolder has a displaced holder wake up and write, after the next holder
// has.
func pausedHolder() Play {
	return Play{TTL: shortTTL, Script: direct(func(d *director) error {
		if err := d.displace(); err != nil {
			return err
		}
		_ = d.rival.Release()
		_ = d.holder.Release()
		return nil
	})}
}

// checkThenDelete holds back the reply to the first command of a release until
// the key has passed to the rival, and then has a third client try.
func checkThenDelete() Play {
	return Play{TTL: shortTTL, Faults: []containers.FaultKind{containers.Partition}, Script: direct(func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		held, err := d.StrikeEach(heldReplies, d.nodes)
		if err != nil {
			return err
		}
		released := inBackground(d.holder.Release)
		if err = d.awaitExpiry(); err == nil {
			err = d.rival.Acquire()
		}
		err = errors.Join(err, held.Heal())
		if _ = released(); err != nil {
			return err
		}
		return d.challenge(d.third, d.rival)
	})}
}
