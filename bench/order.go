package bench

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/check"
	"github.com/lockbench/lockbench/workloads"
)

// errKeyLost ends the wait for an order's next key.
var errKeyLost = errors.New("the lease of an earlier key was lost")

// basket is the keys of a client's request. Each has a client of its own, so that
// each hold is checked as any other. The worker itself takes the last, so its grant
// is that of the whole request.
type basket struct {
	// holders has one for each key, and parts all of them but the worker.
	holders, parts []*client
	keys           []int
	waiter         check.Waiter
}

// setKeysPerRequest gives the client's requests a number of keys.
func (c *client) setKeysPerRequest(keys int) {
	c.parts = make([]*client, keys-1)
	for i := range c.parts {
		c.parts[i] = newClient(c.run, c.index, c.instance)
		c.parts[i].jitter = c.jitter
	}
	c.holders = append(slices.Clone(c.parts), c)
	c.keys, c.waiter.Client = make([]int, keys), c.index+1
	c.order.Items = append(c.onlyItem[:], make([]workloads.Item, keys-1)...)
	c.late = make([]*check.Sale, keys)
}

func (c *client) pickKeys() {
	if len(c.parts) == 0 {
		c.keys[0] = c.run.picker.Pick(c.index, c.work)
		return
	}
	c.run.picker.PickSeveral(c.keys, c.run.Load.KeyOrder, c.work)
}

// cycleSeveral is cycle for a request of several keys. It keeps those that it has
// while it waits for the next, and releases them all if it gives up.
func (c *client) cycleSeveral(arrived, started, lag time.Duration) time.Duration {
	r, deadlocks := c.run, c.run.shop.deadlocks
	c.pickKeys()
	work, deadline := r.Load.Hold.Sample(c.work), arrived+r.Load.Timeout
	watch := leaseWatch{acquiring: r.acquiring.at(deadline, &c.acquiring)}
	defer watch.stop()
	now, violation := started, false
	for i, holder := range c.holders {
		holder.request(c.keys[i], arrived, now, lag)
		holder.sample.started = started // the service time is that of the whole request
		deadlocks.Wait(&c.waiter, holder.key)
		if holder.acquire(watch.acquiring, now, deadline) != nil {
			return c.giveUpAt(i)
		}
		now, violation = holder.sample.at, violation || holder.sample.violation
		deadlocks.Granted(&c.waiter, holder.End(holder.asked, now))
		watch.add(holder.lost)
	}
	deadlocks.Leave(&c.waiter) // it waits for nothing more, so it is in no cycle
	c.sample.violation = violation
	c.begin()
	return c.finish(work, watch.lost)
}

// giveUpAt ends a request that did not get its nth key, counted from 0.
func (c *client) giveUpAt(n int) time.Duration {
	c.run.shop.deadlocks.Leave(&c.waiter)
	c.holders[n].stopWanting()
	c.sample = c.holders[n].sample
	now := c.recordGivingUp()
	for _, part := range c.parts[:n] {
		part.stillHolds() // counts a lost lease
		part.end()
	}
	return unlockAll(c.parts[:n], now)
}

// unlockAll releases holds that have ended, last first, and returns when it is done.
func unlockAll(holders []*client, now time.Duration) time.Duration {
	for _, holder := range slices.Backward(holders) {
		now, _ = holder.unlock(now, holder.lease) // a failure is counted
	}
	return now
}

// leave hands in the client's records, once it has made its last request.
func (c *client) leave() {
	for _, holder := range c.holders {
		holder.journal.close()
	}
}

// leaseWatch joins the Lost channels of a request's leases.
type leaseWatch struct {
	// acquiring also ends, with errKeyLost, once any of them is lost.
	acquiring context.Context
	// lost is then closed. It is nil while no lease has a channel.
	lost <-chan struct{}
	lose func()
}

func (w *leaseWatch) add(lost <-chan struct{}) {
	if lost == nil {
		return
	}
	if w.lost == nil {
		acquiring, stopAcquiring := context.WithCancelCause(w.acquiring)
		holding, stopHolding := context.WithCancel(context.Background())
		w.acquiring, w.lost = acquiring, holding.Done()
		w.lose = func() {
			stopAcquiring(errKeyLost)
			stopHolding()
		}
	}
	go func(over <-chan struct{}, lose func()) {
		select {
		case <-lost:
			lose()
		case <-over:
		}
	}(w.lost, w.lose)
}

func (w *leaseWatch) stop() {
	if w.lose != nil {
		w.lose()
	}
}
