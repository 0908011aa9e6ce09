package scenario

import (
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// The scripts in this file are about servers that forget a good lease.

// restartTTL is the lease, and the delay, of delayedRestart.
const restartTTL = 4 * time.Second

// delayedRestart keeps the node down for one TTL, while the holder works for
// most of its lease.
func delayedRestart() script {
	return script{ttl: restartTTL, faults: []containers.FaultKind{containers.Partition, containers.PowerLoss}, steps: func(d *director) error {
		voters, err := d.isolate(bareMajority)
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		strike, err := d.Strike(containers.Fault{Kind: containers.PowerLoss, Node: voters[0]})
		if err != nil {
			return err
		}
		restarted := inBackground(func() error {
			d.pause(time.Until(strike.Effect().Struck.Add(restartTTL)))
			return strike.Heal()
		})
		d.work(d.holder.LeaseEnd().Add(-restartTTL / 4))
		if err := restarted(); err != nil || d.rival.Holding() {
			return err
		}
		return d.rival.Acquire()
	}}
}

// failover cuts replication, lets the holder lock, and has the replica take over.
func failover(v votes) script {
	return script{ttl: longTTL, faults: []containers.FaultKind{containers.Partition, containers.Failover}, steps: func(d *director) error {
		voters, err := d.isolate(v)
		if err != nil {
			return err
		}
		cut, err := d.holdAheadOfReplicas(voters)
		if err != nil {
			return err
		}
		election, err := d.Strike(containers.Fault{Kind: containers.Failover, Node: voters[0]})
		if err != nil {
			return err
		}
		if err := errors.Join(cut.Heal(), election.Heal()); err != nil {
			return err
		}
		if err := d.contest("a lagging replica is elected", voters[0]); err != nil {
			return err
		}
		if d.Servers.Facts().Masters > 1 {
			return d.unaimed(containers.Failover)
		}
		return nil
	}}
}

// clockJump expires the key of one voter, just after the grant.
func clockJump(v votes) script {
	return script{ttl: longTTL, faults: []containers.FaultKind{containers.Partition, containers.ClockJump}, steps: func(d *director) error {
		voters, err := d.isolate(v)
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		if err := d.strikeAndHeal(containers.Fault{Kind: containers.ClockJump, Node: voters[0], By: 2 * longTTL}); err != nil {
			return err
		}
		return d.contest("the clock jumps just after the grant", voters[0])
	}}
}

// eviction fills the memory of a node that has the lock, under a
// maxmemory-policy. A lock that spans nodes has a bare majority.
func eviction(policy string) script {
	return script{ttl: longTTL, faults: []containers.FaultKind{containers.Partition, containers.Evict}, steps: func(d *director) error {
		voters, err := d.isolate(bareMajority)
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		pressure, err := d.Strike(containers.Fault{Kind: containers.Evict, Node: voters[0], Policy: policy})
		if err != nil {
			return err
		}
		// The server evicts from a sample of its keys, so the lock's turn takes a while.
		err = d.Await("the server has evicted the lock, or refused a write", func() (bool, error) {
			n, err := d.countWithKey(voters[:1])
			return pressure.Effect().Took && (n == 0 || policy == "noeviction"), err
		})
		if err := errors.Join(err, pressure.Heal()); err != nil {
			return err
		}
		if err := d.challenge(d.rival, d.holder); err != nil {
			return err
		}
		return d.unaimed(containers.Evict)
	}}
}

// unaimed returns an error if the lock held, but the fault may have missed its key.
func (d *director) unaimed(kind containers.FaultKind) error {
	if len(d.keys) > 0 || d.breached() {
		return nil
	}
	return fmt.Errorf("%w, so the %s could not be aimed at it", errNoKey, kind)
}
