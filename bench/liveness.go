package bench

import (
	"context"
	"errors"
	"net"
	"time"
)

const (
	// hangTime is about how long the servers may be silent before the trial ends.
	hangTime = 10 * time.Second
	// externalHangTime is that for a user's servers, which may be failing over. By
	// default Sentinels wait 30 s before they begin.
	externalHangTime = 90 * time.Second
	// livenessPeriod is how often silent servers are asked, and how long they get to answer.
	livenessPeriod = hangTime / 5
)

// abortIfServersFail ends the run if a server dies, or hangs, with no fault to blame.
func (r *run) abortIfServersFail() {
	tick := time.NewTicker(livenessPeriod)
	defer tick.Stop()
	lastGranted, silentTicks, limit := int64(-1), 0, 3
	if r.servers.External() {
		limit = int(externalHangTime / livenessPeriod)
	}
	for {
		select {
		case err := <-r.servers.Died():
			r.abort(err)
		case <-r.ctx.Done():
			return
		case <-tick.C:
			// Ask only when no lock is being granted, so as to add nothing to a load.
			granted, _ := r.holdCounts()
			if granted == lastGranted && r.serversHang() {
				silentTicks++
			} else {
				lastGranted, silentTicks = granted, 0
			}
			if silentTicks == limit {
				r.abort(errors.New("the servers do not answer, and no fault explains it: one of them hangs, or is out of reach"))
			}
		}
	}
}

// serversHang leaves out the nodes that a fault has down.
func (r *run) serversHang() bool {
	ctx, cancel := context.WithTimeout(r.ctx, livenessPeriod)
	defer cancel()
	_, err := r.servers.Usage(ctx)
	var network net.Error
	return errors.As(err, &network)
}
