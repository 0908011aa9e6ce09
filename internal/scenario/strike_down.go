package scenario

import (
	"errors"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// nodeDown kills a master that has the lock, and keeps it down. The rival must be kept
// out while the holder holds. Then it tries for the free key.
func nodeDown() script {
	return script{
		ttl: longTTL, faults: []containers.FaultKind{containers.Kill}, configure: allowElections,
		steps: func(d *director) error { return striker{d, containers.Kill, bareMajority}.keepDown() },
	}
}

func (r striker) keepDown() error {
	if err := r.setScene(); err != nil {
		return err
	}
	if err := r.holdOn(r.voters()); err != nil {
		return err
	}
	if _, err := r.Strike(containers.Fault{Kind: r.kind, Node: r.target()}); err != nil {
		return err
	}
	if err := r.clearOn(r.others()); err != nil {
		return err
	}
	for try := 0; try < refusals && !r.rival.Holding(); try++ {
		_ = r.try(r.rival) // whatever keeps it out will do
	}
	played := result.Timing{Name: "a master stays down", Broke: r.breached()}
	_, _ = r.rival.Release(), r.holder.Release() // what they leave is removed before each try
	granting, err := r.granting()
	if err != nil {
		return err
	}
	played.Granting = granting
	r.record(played)
	if r.Servers.Facts().Masters > 1 {
		return r.unaimed(r.kind)
	}
	return nil
}

// granting finds out whether the lock needs the target, and if so whether a replica will do.
func (r striker) granting() (result.Granting, error) {
	granted, err := r.grantsFreeKey(r.nodes[1:])
	switch {
	case err != nil:
		return "", err
	case granted && r.Servers.Master(r.ctx, r.target()) != r.target():
		return "", errors.New("a replica was elected before the lock had been seen to grant without one")
	case granted:
		return result.GrantsGoOn, nil
	case !r.replicated():
		return result.GrantsStop, nil
	}
	if err := r.Servers.Elect(r.ctx, r.target()); err != nil {
		return "", err
	}
	r.followMasters()
	if granted, err = r.grantsFreeKey(r.nodes); granted {
		return result.GrantsAfterElection, nil
	}
	return result.GrantsStop, err
}

// grantsFreeKey has the rival try for challengeTime, with the key free on the nodes that are up.
func (r striker) grantsFreeKey(up []int) (bool, error) {
	for start := time.Now(); time.Since(start) < challengeTime; r.pause(retryPeriod) {
		if err := errors.Join(r.ctx.Err(), r.clearOn(up)); err != nil {
			return false, err
		}
		if r.try(r.rival) == nil {
			return true, nil
		}
	}
	return false, nil
}
