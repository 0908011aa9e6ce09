package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/lockimpl"
)

const (
	// controlCycles is how many free keys an instance must grant while a rival waits,
	// before the wait counts as a refusal.
	controlCycles = 3
	// A trial has maxRaces races, or as many as begin within raceTime. In each,
	// racers witnesses ask for one free key.
	maxRaces = 8
	raceTime = 50 * time.Millisecond
	racers   = 4
)

// testExclusion has witnesses contend for spare keys, within one instance and
// across two. It runs after the load, so it takes nothing from its speed.
func (r *run) testExclusion() {
	if r.ctx.Err() != nil || !r.locks() || !r.profile.works && !r.granted() {
		return
	}
	r.supervise(func() {
		if err := r.contend(); err != nil && r.witnesses.challenges.Load() == 0 {
			r.doubt(fmt.Sprintf("exclusion between instances was not tested: %v", err))
		}
	}, 2*choreTimeout+time.Duration(2*maxRaces+16)*r.profile.patience())
}

// contend challenges one holder from both instances, and then runs the races.
func (r *run) contend() error {
	// The holder is on near, and far is another instance.
	near, far := r.instances[0], r.instances[len(r.instances)-1]
	if far == near {
		if err := r.openRival(); err != nil {
			return fmt.Errorf("a second instance could not be opened: %w", err)
		}
		far = r.witnesses.rival
	}
	ttl, key := max(r.Load.TTL, longTTL), r.keys.newSpare(anyName)
	holder := r.newWitness(1, near, key, ttl)
	if err := holder.obtain(releaseTimeout + r.profile.patience()); err != nil {
		return fmt.Errorf("a witness could not lock a free key: %w", err)
	}
	var rivals rivals
	err := r.challenge(r.newWitness(2, far, key, ttl), &rivals)
	if err == nil {
		r.witnesses.challenges.Add(1)
		_ = r.challenge(r.newWitness(3, near, key, ttl), &rivals) // that instance has just granted the holder's key
	}
	holder.leave(rivals.intruded.Load())
	rivals.asking.Wait() // one that ignores its context returns only once the key is free
	for n, began := 0, time.Now(); err == nil && n < maxRaces && time.Since(began) < raceTime; n++ {
		r.race(near, far, ttl)
	}
	return err
}

// rivals are those that have challenged one holder.
type rivals struct {
	asking   sync.WaitGroup
	intruded atomic.Bool
}

// challenge has a rival try for a key that is held. It returns nil once the rival is
// in, or was refused while its instance was in working order. A lock that waits by
// itself never says busy, so its wait counts once the instance has granted other keys.
func (r *run) challenge(rival *witness, all *rivals) (err error) {
	limit := releaseTimeout + r.profile.patience()
	ctx, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	decided := make(chan struct{})
	all.asking.Go(r.abortOnPanic(func() {
		for ctx.Err() == nil {
			err := rival.Try(ctx)
			if rival.intruded() {
				all.intruded.Store(true)
			}
			rival.leave(rival.intruded())
			if err == nil || errors.Is(err, lockimpl.ErrBusy) && ctx.Err() == nil {
				close(decided)
				return
			}
			time.Sleep(time.Millisecond)
		}
	}))
	for controls := 0; controls < controlCycles; {
		select {
		case <-decided:
			return nil
		case <-ctx.Done():
			return fmt.Errorf("a second instance could not lock even a free key: %w", errors.Join(err, ctx.Err()))
		case <-time.After(pollPeriod / 2):
		}
		err = r.cycleFresh(rival.client.instance, r.keys.newFresh(anyName), r.Load.TTL, limit, func() {})
		if err == nil {
			controls++
		}
	}
	return nil
}

// race has witnesses ask for a free key at the same moment, which finds a lock that
// looks and then writes. The winner keeps it until the others have had their answers.
func (r *run) race(near, far *instance, ttl time.Duration) {
	ctx, cancel := context.WithTimeout(r.ctx, pollPeriod+2*r.profile.usual)
	defer cancel()
	key := r.keys.newSpare(anyName)
	all := make([]*witness, racers)
	var asking, leaving sync.WaitGroup
	start, over := make(chan struct{}), make(chan struct{})
	for i := range all {
		all[i] = r.newWitness(i+1, []*instance{near, far}[i%2], key, ttl)
		asking.Add(1)
		leaving.Go(r.abortOnPanic(func() {
			<-start
			_ = all[i].Try(ctx)
			asking.Done()
			<-over
			all[i].leave(true)
		}))
	}
	close(start)
	finishes(ctx, asking.Wait, afterAll)
	close(over)
	leaving.Wait()
}
