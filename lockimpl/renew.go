package lockimpl

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// renewedLease extends a claim each third of its TTL. A renewal that fails is
// tried again until a tenth of the TTL is left; the holder is then told that the
// lease is lost, while it still has time to stop.
type renewedLease struct {
	claim *claim // never recycled, since a renewal may still be reading it
	until atomic.Pointer[time.Time]
	lost  chan struct{}

	mu      sync.Mutex // held while the renewer works, and by a stall
	timer   *time.Timer
	stopped atomic.Bool
}

func renew(c *claim) *renewedLease {
	r := &renewedLease{claim: c, lost: make(chan struct{})}
	until := c.until
	r.until.Store(&until)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.timer = time.AfterFunc(r.nextRenewal(), r.extend)
	return r
}

func (r *renewedLease) nextRenewal() time.Duration { return time.Until(r.Until()) - r.claim.ttl*2/3 }

func (r *renewedLease) extend() {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := r.claim
	if r.stopped.Load() {
		return
	}
	ctx, cancel := context.WithDeadline(c.lock.closed, r.Until().Add(-c.ttl/10))
	defer cancel()
	if ctx.Err() != nil {
		close(r.lost)
		return
	}
	round := &driver.Round{Ack: c.take.Ack}
	c.script(round, renewScript, nil, c.ttlMS)
	start := time.Now()
	c.run(ctx, round, c.lock.NodeTimeout)
	switch err := c.verdict(countVotes(round)); {
	case err == nil:
		until := c.validFrom(start)
		r.until.Store(&until)
		r.timer.Reset(r.nextRenewal())
	case errors.Is(err, ErrNotHeld) || ctx.Err() != nil:
		close(r.lost)
	default:
		r.timer.Reset(c.ttl / 50)
	}
}

func (r *renewedLease) Until() time.Time      { return *r.until.Load() }
func (r *renewedLease) Lost() <-chan struct{} { return r.lost }
func (r *renewedLease) Fence() uint64         { return r.claim.Fence() }

func (r *renewedLease) Stall() (resume func()) {
	r.mu.Lock()
	return r.mu.Unlock
}

func (r *renewedLease) Crash() {
	r.stopped.Store(true)
	r.timer.Stop()
}

// Release does not wait for a renewal in flight, which cannot bring back a key
// that is gone.
func (r *renewedLease) Release(ctx context.Context) error {
	r.Crash()
	return r.claim.release(ctx)
}
