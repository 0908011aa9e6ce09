package scenario

import (
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/containers"
)

// The scripts in this file are about servers that forget a good lease.

// delayedRestart keeps the node down for one TTL, while the holder cannot reach the
// nodes that did not vote for it.
func delayedRestart() script {
	return script{ttl: restartTTL, faults: []containers.FaultKind{containers.Partition, containers.PowerLoss}, steps: func(d *director) error {
		voters, err := d.isolate()
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		_, err = d.delayRestart(containers.Fault{Kind: containers.PowerLoss, Node: voters[0]})
		return err
	}}
}

// eviction fills the memory of a node that has the lock, under a
// maxmemory-policy. A lock that spans nodes has a bare majority.
func eviction(policy string) script {
	return script{ttl: longTTL, faults: []containers.FaultKind{containers.Partition, containers.Evict}, steps: func(d *director) error {
		voters, err := d.isolate()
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
