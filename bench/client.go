package bench

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/alarm"
	"github.com/lockbench/lockbench/internal/check"
	"github.com/lockbench/lockbench/lockimpl"
)

// yieldEvery is how often a holder of a shared key lets others run although it
// sees no rival.
const yieldEvery = 64

// client is one worker. Loads and scripts both go through it, so both are
// checked and recorded alike. It allocates nothing for a cycle.
type client struct {
	run      *run
	index    int
	instance *instance
	ttl      time.Duration
	// work and jitter are apart so that a seed gives the same keys and hold
	// times, however many retries there are.
	work, jitter *rand.Rand
	alarm        alarm.Alarm

	acquiring, releasing deadline
	till
	basket

	// The request in progress.
	checked  check.Request
	key      int
	asked    time.Duration // start of the attempt that was granted
	lease    lockimpl.Lease
	expiring lockimpl.Expiring // nil if the lease does not know its end
	lost     <-chan struct{}
	fence    uint64
	frozen   atomic.Bool // by a stall
	rivals   bool        // others wanted the key when it was granted
	sample   sample

	journal journal
	// unansweredSince is when the client began to ask for a key that nobody else
	// wants, or to get errors. It is afterAll once the lock has said yes or busy.
	unansweredSince atomic.Int64
	// opened and closed count holds. Faults read them.
	opened, closed atomic.Int64
}

func newClient(r *run, index int, in *instance) *client {
	c := &client{
		run: r, index: index, instance: in, ttl: r.Load.TTL,
		work: r.Load.Source(2 * index), jitter: r.Load.Source(2*index + 1),
		checked: check.Request{Client: index + 1, Instance: in.number},
		journal: journal{recorder: r.recorder, client: index},
	}
	c.store, c.lateCommits = r.shop.store, r.shop.lateCommits
	c.setKeysPerRequest(1)
	c.unansweredSince.Store(int64(afterAll))
	return c
}

// cycle serves one request that arrived at a time and starts now, and returns
// when it ended. lag is negative if there is none to record.
func (c *client) cycle(arrived, now, lag time.Duration) time.Duration {
	switch {
	case c.run.shop.decrementer != nil:
		return c.cycleLockless(arrived, now, lag)
	case len(c.parts) > 0:
		return c.cycleSeveral(arrived, now, lag)
	}
	load := &c.run.Load
	key, work := c.run.picker.Pick(c.index, c.work), load.Hold.Sample(c.work)
	c.request(key, arrived, now, lag)
	deadline := arrived + load.Timeout
	if c.acquire(c.run.acquiring.at(deadline, &c.acquiring), now, deadline) != nil {
		return c.giveUp()
	}
	c.begin()
	return c.finish(work, c.lost)
}

// finish works, unless there is nothing to sell, and then sells and releases.
func (c *client) finish(work time.Duration, lost <-chan struct{}) time.Duration {
	switch {
	case work > 0 && c.sale != nil:
		c.holdUntil(c.workStart()+work, lost)
	case !c.run.Load.Keys.Own && !c.sample.violation && (c.rivals || c.opened.Load()%yieldEvery == 1):
		// A hold of no time would end before a rival's grant could be seen.
		runtime.Gosched()
	}
	sell := c.stillHolds()
	for _, part := range c.parts {
		sell = sell && part.stillHolds()
	}
	if strike := c.run.faults.takeOffer(); strike != nil && strike.hit(c) {
		return c.run.now()
	}
	now, _ := c.release(sell && c.saleIsOpen(c.sample.at), c.lease)
	return now
}

// workStart is when the stock had been read, which in memory is at the grant.
func (c *client) workStart() time.Duration {
	if c.run.Store == nil {
		return c.sample.at
	}
	return c.run.now()
}

// holdUntil keeps the lock until t, or until lost is closed. It is cut short when
// the last request has timed out, so that the trial ends.
func (c *client) holdUntil(t time.Duration, lost <-chan struct{}) {
	load := &c.run.Load
	limit := load.Duration + load.Timeout
	undisturbed := c.sleepUntil(min(t, limit), lost)
	if !undisturbed || t <= limit {
		return
	}
	c.journal.cutShort++
	leaseEnd := c.End(c.sample.started, c.sample.at)
	wouldOverrun := lost == nil && limit < leaseEnd && leaseEnd < t
	if wouldOverrun && !load.Keys.Own {
		c.journal.overrunsCut++
	}
}

func (c *client) sleepUntil(t time.Duration, orUntil <-chan struct{}) bool {
	return c.alarm.Until(c.run.epoch.Add(t), c.run.ctx.Done(), orUntil)
}

// request begins a request, which ends with giveUp, release or crash.
func (c *client) request(key int, arrived, now, lag time.Duration) {
	c.key, c.sample = key, sample{arrived: arrived, started: now, lag: lag}
	if contended := c.run.checker.Want(&c.checked, key); !contended {
		c.unansweredSince.Store(int64(now))
	}
}

// acquire makes attempts until one is granted, and else returns the last error. ctx
// ends at about the deadline, if not before.
func (c *client) acquire(ctx context.Context, now, deadline time.Duration) error {
	r := c.run
	for n := 1; ; n++ {
		err := c.attempt(ctx, now)
		if err == nil {
			return nil
		}
		// After an error a free key is waiting, so a longer pause would add the
		// client's own delay to the outage.
		if !errors.Is(err, lockimpl.ErrBusy) {
			n = min(n, 3)
		}
		if !c.sleepUntil(min(r.now()+r.Load.Delay(n, c.jitter), deadline), ctx.Done()) {
			return err
		}
		now = r.now()
		if now >= deadline || r.ctx.Err() != nil {
			return err
		}
	}
}

// attempt calls the lock once, at the time now.
func (c *client) attempt(ctx context.Context, now time.Duration) error {
	r := c.run
	lease, err := acquireOnce(ctx, c.instance, r.keys.names[c.key], c.ttl)
	if err != nil {
		if !errors.Is(err, context.Canceled) || !errors.Is(context.Cause(ctx), errKeyLost) {
			c.countFailure(err, now)
		}
		return err
	}
	c.unansweredSince.Store(int64(afterAll))
	c.lease, c.lost, c.asked = lease, nil, now
	if c.frozen.Load() {
		c.frozen.Store(false)
	}
	c.expiring, _ = lease.(lockimpl.Expiring)
	if renewing, ok := lease.(lockimpl.Renewing); ok {
		c.lost = renewing.Lost()
	}
	c.fence = 0
	if fenced, ok := lease.(lockimpl.Fenced); ok {
		c.fence = fenced.Fence()
	}
	if c.fence > 0 {
		c.journal.tokens++
	}
	seen := r.checker.Grant(&c.checked, now, c, c.fence)
	c.opened.Add(1)
	c.sample.at, c.sample.granted, c.sample.violation, c.rivals = seen.At, true, seen.Violation, seen.Rivals
	if !c.checked.Witness {
		r.faults.noteGrant(c.key, seen.At)
		r.noteAvailable(c.instance, c.key, seen.At)
	}
	return nil
}

func (c *client) countFailure(err error, asked time.Duration) {
	r, attempts := c.run, &c.journal.attempts
	r.abortIfFatal(err)
	busy := errors.Is(err, lockimpl.ErrBusy)
	if busy {
		c.unansweredSince.Store(int64(afterAll))
	} else {
		c.unansweredSince.CompareAndSwap(int64(afterAll), int64(asked))
	}
	if r.ctx.Err() != nil || asked < 0 && r.now() < 0 {
		return
	}
	if busy {
		attempts.Busy++
		return
	}
	c.noteError(err)
	var network net.Error
	switch {
	case errors.Is(err, lockimpl.ErrNoQuorum):
		attempts.NoQuorum++
	case errors.Is(err, lockimpl.ErrUnknown):
		attempts.Unknown++
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &network) && network.Timeout():
		attempts.Timeout++
	default:
		attempts.ServerError++
	}
}

func (c *client) noteError(err error) {
	c.journal.lastError = err
	if !c.checked.Witness {
		c.run.failures.Add(1)
	}
}

func (c *client) giveUp() time.Duration {
	c.stopWanting()
	return c.recordGivingUp()
}

func (c *client) stopWanting() {
	c.unansweredSince.Store(int64(afterAll))
	c.run.checker.GiveUp(&c.checked)
}

func (c *client) recordGivingUp() time.Duration {
	c.sample.at = c.run.now()
	if c.run.ctx.Err() == nil && c.sample.at >= 0 {
		c.journal.attempts.GaveUp++
		c.journal.add(&c.sample)
	}
	return c.sample.at
}
