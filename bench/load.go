package bench

import (
	"context"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/alarm"
)

// driveLoad runs the clients through the warm-up and the window, and then lets
// the requests in progress end, so that the longest waits are not left out.
func (r *run) driveLoad(meter *meter) {
	load := r.Load
	window, endWindow := context.WithDeadline(r.ctx, r.epoch.Add(load.Duration))
	defer endWindow()
	defer r.reportProgress()()
	var around sync.WaitGroup
	around.Go(func() { meter.measureWindow(window) })
	around.Go(func() { r.strikeOnSchedule(window) })

	var clients sync.WaitGroup
	if load.Open() {
		arrivals := make(chan arrival)
		clients.Go(func() { r.dispatch(arrivals) })
		for _, c := range r.workers() {
			clients.Go(r.abortOnPanic(func() { c.serve(arrivals) }))
		}
	} else {
		for _, c := range r.workers() {
			clients.Go(r.abortOnPanic(c.loop))
		}
	}
	lastRequest := load.Timeout + load.Timeout/100 + time.Duration(load.KeysPerRequest+1)*releaseTimeout
	if r.Store != nil {
		lastRequest += 2 * r.storeTimeout
	}
	r.supervise(clients.Wait, load.Warmup+load.Duration+lastRequest)
	around.Wait()
	r.supervise(r.witnesses.working.Wait, 2*maxWitnessWait+2*choreTimeout+8*r.profile.patience())
}

// loop is a closed loop: each request arrives as the last ends.
func (c *client) loop() {
	defer c.leave()
	r := c.run
	for now := r.now(); now < r.Load.Duration && r.ctx.Err() == nil; {
		now = c.cycle(now, now, -1)
	}
}

// arrival is one request of an open loop.
type arrival struct {
	at time.Duration
	// due is when the generator could have handed it over, if a client was free.
	due    time.Duration
	queued bool // none was
	// overslept is how far past at the generator slept, whatever the clients did.
	overslept time.Duration
}

// dispatch hands each arrival to a free client. While none is free it falls
// behind the schedule, which is the queue: arrivals keep their times, and take
// no memory.
func (r *run) dispatch(arrivals chan<- arrival) {
	defer close(arrivals)
	journal := journal{recorder: r.recorder, client: -1}
	defer journal.close()
	var clock alarm.Alarm
	unblocked, woke := -r.Load.Warmup, -r.Load.Warmup
	for at := range r.Load.Schedule() {
		now := r.now()
		if now < at {
			clock.Until(r.epoch.Add(at), r.ctx.Done(), nil)
			now = r.now()
			woke = now
		}
		if r.ctx.Err() != nil {
			return
		}
		if now >= at+r.Load.Timeout {
			if now >= 0 {
				journal.attempts.NeverStarted++
				journal.add(&sample{arrived: at, started: now, at: now, lag: -1, neverStarted: true})
			}
			continue
		}
		select {
		case arrivals <- arrival{at: at, due: max(at, unblocked), overslept: woke - at}:
			continue
		default:
		}
		select {
		case arrivals <- arrival{at: at, queued: true, overslept: woke - at}:
			unblocked = r.now()
		case <-r.ctx.Done():
		}
	}
}

func (c *client) serve(arrivals <-chan arrival) {
	defer c.leave()
	for a := range arrivals {
		now := c.run.now()
		lag := a.overslept // negative, and so not recorded, if it did not
		if !a.queued {
			lag = max(lag, now-a.due)
		}
		c.cycle(a.at, now, lag)
	}
}
