package bench

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	// scoutPeriod is how often the servers are checked while no lock is granted.
	scoutPeriod = 40 * time.Millisecond
	// alertTime is how long a suspicion lasts after its last sign.
	alertTime = 200 * time.Millisecond
	// sampledClients bounds the clients that are looked at for a slow request.
	sampledClients = 1024
)

// suspicion decides when witnesses should ask for locks. Their writes would delay
// the load's, above all on a slow disk, so they ask only on a sign of trouble: a
// server fault, a failed request, a slow one for a free key, or a master that takes
// no writes.
type suspicion struct {
	// since is when the trouble can have begun, and until when witnesses ask.
	since, until time.Duration

	// The scout checks that the masters take writes, by deleting one of scoutKeys on
	// each. The keys never exist, so nothing is synced or replicated.
	scoutKeys []string
	// scout delivers the outcome of the check that began at scoutedAt.
	scout     chan error
	scoutedAt time.Duration
	// cleared is when the latest check that passed began.
	cleared time.Duration
	// checks counts those that the scout has made, and checkCost is what each costs.
	checks    atomic.Int64
	checkCost counters
}

func (r *run) prepareSuspicion() {
	s := &r.availability.suspicion
	s.until, s.scoutedAt, s.cleared = beforeAll, -r.Load.Warmup, -r.Load.Warmup
	for i := range r.servers.Facts().Masters {
		s.scoutKeys = append(s.scoutKeys, r.keys.newFresh(func(name string) bool {
			return i >= len(r.profile.slots) || inSlots(name, r.profile.slots[i])
		}))
	}
	check := func() { _ = r.checkMasters() } // a failure shows again during the load
	allocs := min(countAllocations(check), countAllocations(check))
	s.checkCost = counters{allocs: allocs, serverCommands: int64(len(s.scoutKeys))}
}

// suspects looks for trouble, and reports whether there is or lately was any. Call
// it only while some monitor sees no grants.
func (r *run) suspects(now time.Duration) bool {
	s := &r.availability.suspicion
	slow := r.profile.patience()/2 + r.profile.usual
	since := r.serversTroubledSince(now, slow)
	if r.Script != nil || r.faults.inForce.Load() > 0 {
		since = min(since, s.cleared)
	}
	for _, worker := range r.clients[:min(r.Load.Clients, sampledClients)] {
		for _, c := range worker.holders {
			if asked := time.Duration(c.unansweredSince.Load()); asked < now-slow {
				since = min(since, asked)
			}
		}
	}
	if since == afterAll {
		return now < s.until
	}
	if now >= s.until {
		s.since = since
	}
	s.until = now + alertTime
	return true
}

// serversTroubledSince keeps the scout going. It returns afterAll if all is well.
func (r *run) serversTroubledSince(now, slow time.Duration) time.Duration {
	s := &r.availability.suspicion
	select {
	case err := <-s.scout:
		s.scout = nil
		if err != nil {
			return s.cleared
		}
		s.cleared = s.scoutedAt
	default:
	}
	switch {
	case s.scout != nil && now-s.scoutedAt > slow:
		return s.cleared
	case s.scout == nil && now-s.scoutedAt >= scoutPeriod && r.faults.inForce.Load() == 0:
		s.scout, s.scoutedAt = make(chan error, 1), now
		s.checks.Add(1)
		go func(outcome chan<- error) { outcome <- r.checkMasters() }(s.scout)
	}
	return afterAll
}

// checkMasters asks the nodes that were masters at the start. After a failover it
// always fails, so witnesses then ask whenever the load gets no grant.
func (r *run) checkMasters() error {
	s := &r.availability.suspicion
	ctx, cancel := context.WithTimeout(r.ctx, grace)
	defer cancel()
	for i, key := range s.scoutKeys {
		if err := r.servers.Node(i+1).Del(ctx, key).Err(); err != nil {
			return err
		}
	}
	return nil
}
