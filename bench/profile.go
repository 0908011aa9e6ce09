package bench

import (
	"context"
	"fmt"
	"slices"
	"time"
)

const (
	// minPatience is how much longer than twice its usual cycle the lock may take
	// over a free key before it counts as unavailable.
	minPatience = 100 * time.Millisecond
	// A profile times profileCycles, or as many as begin within profileTime.
	profileCycles = 4
	profileTime   = 200 * time.Millisecond
	// longTTL is for holds that no slow moment must outlast.
	longTTL = 10 * time.Second
	// scanTime bounds the search for the lock's keys in a large database.
	scanTime = 3 * time.Second
)

// profile is what a few cycles before the load showed about the lock.
type profile struct {
	footprint
	// homes are the values of footprint.home that keys can have.
	homes []int
	// usual is the time of its quickest cycle, and cost that of an average one.
	usual time.Duration
	cost  counters
	// works means that it granted the free keys.
	works bool
	// bypassed is a replica set, from 1, that it reached without the proxy; or 0.
	bypassed int
}

// patience is how long the lock may take over a free key.
func (p *profile) patience() time.Duration { return minPatience + 2*p.usual }

// freshKeyAt returns a key that has never been used, with a given home.
func (r *run) freshKeyAt(home int) string {
	return r.keys.newFresh(func(name string) bool { return r.profile.home(name) == home })
}

// cycleFresh locks a key that nobody else wants, calls whileHeld, and releases it.
func (r *run) cycleFresh(in *instance, key string, ttl, limit time.Duration, whileHeld func()) error {
	acquiring, cancel := context.WithTimeout(r.ctx, limit)
	defer cancel()
	lease, err := acquireOnce(acquiring, in, key, ttl)
	if err != nil {
		r.abortIfFatal(err)
		return err
	}
	whileHeld()
	_ = r.releaseAsWitness(lease)
	return nil
}

// takeProfile leaves works false if the lock grants nothing; the load then shows why.
func (r *run) takeProfile() {
	p := &r.profile
	p.homes = []int{0}
	bypassed, stopTracing := r.servers.Trace(r.keys.prefix + freshKey)
	defer stopTracing()
	if r.findFootprint() != nil {
		return
	}
	for _, home := range p.homes {
		key, err := r.cycleUntilGranted(home, r.Load.TTL, func(string) {})
		if err != nil {
			return
		}
		for replicaSet := 1; replicaSet <= r.servers.Facts().Masters; replicaSet++ {
			if p.isOn(key, replicaSet) && bypassed(replicaSet) {
				p.bypassed = replicaSet
			}
		}
	}
	p.works = r.timeCycles() == nil
}

// cycleUntilGranted tries fresh keys for as long as a request of the load would.
func (r *run) cycleUntilGranted(home int, ttl time.Duration, whileHeld func(key string)) (key string, err error) {
	limit := max(r.Load.Timeout, grace)
	for giveUp := time.Now().Add(min(limit, releaseTimeout)); ; time.Sleep(pollPeriod) {
		key = r.freshKeyAt(home)
		err = r.cycleFresh(r.instances[0], key, ttl, limit, func() { whileHeld(key) })
		if err == nil || r.ctx.Err() != nil || time.Now().After(giveUp) {
			return key, err
		}
	}
}

func (r *run) findFootprint() error {
	p := &r.profile
	// This cycle connects, so that the next one reaches all of the lock's nodes.
	began := time.Now()
	if _, err := r.cycleUntilGranted(0, r.Load.TTL, func(string) {}); err != nil {
		return err
	}
	firstCycle := time.Since(began)
	_, err := r.cycleUntilGranted(0, max(r.Load.TTL, longTTL), func(key string) {
		time.Sleep(min(firstCycle, minPatience)) // a lock may take its last votes after it has returned
		ctx, cancel := context.WithTimeout(r.ctx, scanTime)
		defer cancel()
		slots, _ := r.servers.Slots(ctx) // if the servers will not tell, the scan fails too
		found, err := r.servers.Keys(ctx, "*"+key+"*")
		if err != nil {
			r.warn(fmt.Sprintf("the search for the lock's keys did not finish, so it is taken to use the names that it is given: %v", err))
			found = make([][]string, r.servers.Facts().Masters)
			for i := range found {
				found[i] = []string{key}
			}
		}
		p.footprint = newFootprint(key, found, slots)
	})
	if p.slots != nil {
		p.homes = nil
		for range 64 * len(p.slots) { // enough keys to hit every replica set
			p.homes = append(p.homes, p.home(r.keys.newFresh(anyName)))
		}
		slices.Sort(p.homes)
		p.homes = slices.Compact(p.homes)
	}
	return err
}

// timeCycles takes the quickest cycle as the usual, lest one slow moment hide outages.
func (r *run) timeCycles() error {
	p := &r.profile
	first := r.readCounters()
	var times []time.Duration
	var err error
	allocs := countAllocations(func() {
		for began := time.Now(); err == nil && len(times) < profileCycles; {
			start := time.Now()
			_, err = r.cycleUntilGranted(p.homes[0], r.Load.TTL, func(string) {})
			times = append(times, time.Since(start))
			if time.Since(began) >= profileTime {
				break
			}
		}
	})
	if err != nil {
		return err
	}
	spent := r.readCounters().minus(first.counters)
	spent.allocs = allocs
	spent.serverCommands -= int64(r.servers.Facts().Masters) // the first reading's own INFO
	p.usual, p.cost = slices.Min(times), spent.each(int64(len(times)))
	return nil
}
