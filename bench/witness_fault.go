package bench

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

const (
	// refusals is how often a rival must be turned away once a fault has healed.
	refusals = 3
	// reconnectTime is how long a witness's instance gets to recover from a fault.
	reconnectTime = 10 * time.Second
	// maxWitnessWait bounds a wait for a key to expire.
	maxWitnessWait = 20 * time.Second
)

// faultWitnesses make one server fault strike a hold. A holder takes a key on the
// struck replica set just before, with the load's TTL, and keeps it for as long as its
// lease is good. A rival keeps trying for it until the fault has healed.
type faultWitnesses struct {
	run    *run
	fault  Fault
	holds  atomic.Int64
	healed chan struct{}
}

// witnessFault returns once the holders have their keys. Close healed afterwards.
func (r *run) witnessFault(fault Fault) *faultWitnesses {
	f := &faultWitnesses{run: r, fault: fault, healed: make(chan struct{})}
	// Under another fault the lock may be right to grant nothing.
	alone, limit := r.faults.inForce.Load() == 0, r.profile.patience()
	if alone {
		limit += grace
	}
	err := f.takeKeys(limit)
	if f.holds.Load() == 0 && alone && r.faults.inForce.Load() == 0 && r.ctx.Err() == nil {
		r.doubt(fmt.Sprintf("exclusion through %q was not tested: a witness could not lock a free key before it: %v", fault, err))
	}
	return f
}

// takeUnreplicatedKeys is for the lag of a failover. A lock that waits for its
// replicas refuses here, which is no failure.
func (f *faultWitnesses) takeUnreplicatedKeys() {
	_ = f.takeKeys(max(f.fault.Lag, f.run.profile.patience()))
}

func (f *faultWitnesses) takeKeys(limit time.Duration) error {
	r := f.run
	replicaSet := (f.fault.Node-1)%r.servers.Facts().Masters + 1
	errs := make([]error, len(r.witnesses.holders))
	var taking sync.WaitGroup
	for i, in := range r.witnesses.holders {
		key := r.keys.newSpare(func(name string) bool { return r.profile.empty() || r.profile.isOn(name, replicaSet) })
		holder, rival := r.newWitness(1, in, key, r.Load.TTL), r.newWitness(2, r.witnesses.rival, key, r.Load.TTL)
		taking.Add(1)
		r.witnesses.working.Go(r.abortOnPanic(func() {
			err := holder.obtain(limit)
			if err == nil {
				f.holds.Add(1)
			}
			errs[i] = err
			taking.Done()
			if err == nil {
				f.oppose(holder, rival)
			}
		}))
	}
	if !finishes(r.ctx, taking.Wait, limit+overdue) {
		return errors.New("the lock did not answer")
	}
	return errors.Join(errs...)
}

// oppose has the rival try until it is in, or is refused after the fault.
func (f *faultWitnesses) oppose(holder, rival *witness) {
	r := f.run
	giveUp, decisiveFrom := afterAll, f.decisiveFrom()
	for refused := 0; refused < refusals && r.ctx.Err() == nil; time.Sleep(pollPeriod) {
		healed := isClosed(f.healed) && r.now() >= decisiveFrom
		if healed {
			giveUp = min(giveUp, r.now()+reconnectTime+refusals*r.profile.patience())
		}
		err := rival.tryWithin(r.profile.patience())
		if err == nil {
			break
		}
		if healed && f.isRefusal(err, rival) {
			refused++
		} else if r.now() > giveUp {
			r.doubt(fmt.Sprintf("exclusion through %q was not tested: a witness could not reach the lock after it: %v", f.fault, err))
			holder.leave(false)
			return
		}
	}
	r.witnesses.challenges.Add(1)
	overlapped := rival.intruded()
	rival.leave(overlapped)
	holder.leave(overlapped)
	if holder.client.fence > 0 {
		f.testCounter(rival)
	}
}

// testCounter takes one more fencing token once the fault has healed, which shows
// whether the counter survived.
func (f *faultWitnesses) testCounter(rival *witness) {
	r := f.run
	<-f.healed
	err := rival.obtain(min(r.Load.TTL, maxWitnessWait) + grace + r.profile.patience())
	if err != nil && r.ctx.Err() == nil {
		r.doubt(fmt.Sprintf("the fencing counter was not tested after %q: a witness could not lock: %v", f.fault, err))
	}
	rival.leave(false)
}

// decisiveFrom is the time before which a refusal proves nothing. A clock jump that
// is shorter than the TTL takes the holder's key only near the end of its lease.
func (f *faultWitnesses) decisiveFrom() time.Duration {
	r := f.run
	left := r.Load.TTL - f.fault.By
	switch {
	case f.fault.By <= 0 || left <= 0:
		return beforeAll
	case left > maxWitnessWait:
		r.doubt(fmt.Sprintf("exclusion through %q was not tested: a key would take %v to expire after it; shorten ttl, or raise by", f.fault, left))
		return beforeAll
	}
	return r.now() + left
}

// isRefusal tells a lock that keeps the rival out from one that cannot reach its
// servers, by whether it grants a free key that has the same home.
func (f *faultWitnesses) isRefusal(err error, rival *witness) bool {
	r := f.run
	if errors.Is(err, lockimpl.ErrBusy) {
		return true
	}
	key := r.freshKeyAt(r.profile.home(r.keys.names[rival.key]))
	return r.cycleFresh(rival.client.instance, key, r.Load.TTL, grace+r.profile.patience(), func() {}) == nil
}

// witnessStall has a rival try for a stalled holder's key until stop is called, in
// case none of the load's clients wants it.
func (r *run) witnessStall(key int) (stop func()) {
	resumed := make(chan struct{})
	r.witnesses.working.Go(r.abortOnPanic(func() {
		rival := r.newWitness(1, r.witnesses.rival, key, r.Load.TTL)
		for !isClosed(resumed) && rival.tryWithin(r.profile.patience()) != nil {
			time.Sleep(pollPeriod)
		}
		rival.leave(rival.intruded())
	}))
	return func() { close(resumed) }
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
