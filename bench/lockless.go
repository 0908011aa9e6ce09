package bench

import (
	"runtime"
	"time"
)

// cycleLockless is cycle for a client that takes no lock. The store's answer stands
// for the grant, so any wait for a row is in the latency. The work comes after it.
func (c *client) cycleLockless(arrived, now, lag time.Duration) time.Duration {
	r := c.run
	c.pickKeys()
	work := r.Load.Hold.Sample(c.work)
	for i, holder := range c.holders {
		holder.key, c.order.Items[i].Key = c.keys[i], c.keys[i]
		if contended := r.checker.Want(&holder.checked, c.keys[i]); contended {
			c.journal.contended++
		}
	}
	sold := c.decrement(now)
	c.sample = sample{arrived: arrived, started: now, at: r.now(), lag: lag, release: -1, granted: true}
	for _, holder := range c.holders {
		r.checker.GiveUp(&holder.checked)
		holder.opened.Add(1)
		holder.closed.Add(1)
	}
	now = c.sample.at
	if sold {
		c.journal.lastSale = now
	}
	if sold && work > 0 {
		c.sleepUntil(min(now+work, r.Load.Duration+r.Load.Timeout), nil)
		now = r.now()
	}
	c.sample.hold = now - c.sample.at
	if r.ctx.Err() == nil {
		c.journal.add(&c.sample)
	}
	return now
}

// decrement reports whether it sold.
func (c *client) decrement(now time.Duration) bool {
	if !c.saleIsOpen(now) {
		runtime.Gosched() // or a closed loop would never let the others start
		return false
	}
	err := c.run.shop.decrementer.Decrement(c.storeContext(), &c.order)
	if err != nil {
		c.countDeclined(err)
	}
	return err == nil
}
