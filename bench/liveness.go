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
)

// guardServers ends the run if a server dies, or hangs, with no fault to blame.
func (r *run) guardServers() {
	tick := time.NewTicker(hangTime / 5)
	defer tick.Stop()
	progress, hung, limit := int64(-1), 0, 3
	if r.servers.External() {
		limit = int(externalHangTime / (hangTime / 5))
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
			if granted == progress && r.serversHang() {
				hung++
			} else {
				progress, hung = granted, 0
			}
			if hung == limit {
				r.abort(errors.New("the servers do not answer, and no fault explains it: one of them hangs, or is out of reach"))
			}
		}
	}
}

// serversHang leaves out the nodes that a fault has down.
func (r *run) serversHang() bool {
	ctx, cancel := context.WithTimeout(r.ctx, hangTime/5)
	defer cancel()
	_, err := r.servers.Usage(ctx)
	var network net.Error
	return errors.As(err, &network)
}

// supervise waits for the clients' work, but never for ever: a lock may ignore
// its deadlines.
func (r *run) supervise(work func(), limit time.Duration) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.guarded(work)()
	}()
	wait := func() { <-done }
	if finishes(r.ctx, wait, limit) {
		return
	}
	r.abort(errors.New("a client is stuck: the lock did not return by its context's deadline"))
	if !finishes(context.Background(), wait, grace) {
		_ = r.lockers.close() // the run has its error
		finishes(context.Background(), wait, grace)
	}
}

// finishes reports whether wait returns within limit, and before ctx ends.
func finishes(ctx context.Context, wait func(), limit time.Duration) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}
