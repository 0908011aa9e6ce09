package bench

import (
	"context"
	"errors"
	"time"

	"github.com/lockbench/lockbench/internal/check"
	"github.com/lockbench/lockbench/workloads"
)

// commitTime is how long a commit after the release is put off in a
// workloads.Instant store. It is about what a database on a fast disk takes.
const commitTime = time.Millisecond

// till is a client's side of the store.
type till struct {
	store workloads.Store
	// firstKey is the key of the store's item 0.
	firstKey int
	// lateCommits is nil if the client commits before it releases.
	lateCommits *check.LateCommits
	calling     deadline
	// beforeLateCommit, if set, is a script's step between the release and the commit.
	beforeLateCommit func()

	order workloads.Order
	// onlyItem backs an order of one, so that clients share no cache line for it.
	onlyItem [1]workloads.Item
	// sale is nil if there is nothing to commit.
	sale workloads.Transaction
	// late follows each of the order's items.
	late []*check.Sale
}

// storeContext bounds one call. The store in memory needs no bound, and so no look
// at the clock.
func (c *client) storeContext() context.Context {
	if c.run.Store == nil {
		return c.run.ctx
	}
	return c.boundedContext()
}

func (c *client) boundedContext() context.Context {
	return c.run.shop.calls.at(c.run.now()+c.run.storeTimeout, &c.calling)
}

// begin reads the stock, once the client has all the locks of its request.
func (c *client) begin() {
	for i, holder := range c.holders {
		item := &c.order.Items[i]
		item.Key, item.Fence, item.Left = holder.key-c.firstKey, holder.fence, 0
		if c.lateCommits != nil {
			c.late[i] = c.lateCommits.Begin(&holder.checked)
		}
	}
	if !c.saleIsOpen(c.sample.at) {
		c.sale = nothingToCommit{} // work that needs no commit could not be rolled back
		return
	}
	sale, err := c.store.Begin(c.storeContext(), &c.order)
	switch {
	case err != nil:
		c.countDeclined(err)
	case sale == nil:
		c.sale = nothingToCommit{}
	default:
		c.sale = sale
	}
}

// nothingToCommit lets a holder work although it has no transaction.
type nothingToCommit struct{}

func (nothingToCommit) Commit(context.Context) error   { return nil }
func (nothingToCommit) Rollback(context.Context) error { return nil }

func (c *client) countDeclined(err error) {
	switch {
	case errors.Is(err, workloads.ErrSoldOut):
		c.journal.turnedAway++
	case errors.Is(err, workloads.ErrStale):
		c.journal.fencedOff++
	default:
		c.run.failStore(err)
	}
}

// saleIsOpen reports whether a holder may sell at a time. The warm-up would use up a
// finite stock before anything was measured.
func (c *client) saleIsOpen(now time.Duration) bool { return now >= 0 || c.run.Load.Stock == 0 }

// settle commits the sale or rolls it back, if there is one, and reports whether it sold.
func (c *client) settle(sell bool) bool {
	sale := c.sale
	if sale == nil {
		return false
	}
	c.sale = nil
	ctx := c.storeContext()
	var err error
	if sell {
		err = sale.Commit(ctx)
	} else {
		err = sale.Rollback(ctx)
	}
	if err != nil {
		c.countDeclined(err)
	}
	return sell && err == nil
}

// putOffCommit is called before a release that comes ahead of the commit.
func (c *client) putOffCommit() {
	for i, holder := range c.holders {
		c.lateCommits.Release(c.late[i], &holder.checked, c.order.Items[i].Left)
	}
}

// commitLate commits after a release that returned at a time, and returns when it is done.
func (c *client) commitLate(released time.Duration) time.Duration {
	if c.beforeLateCommit != nil {
		c.beforeLateCommit()
	}
	if _, instant := c.store.(workloads.Instant); instant {
		c.sleepUntil(released+commitTime, nil)
	}
	sold := c.settle(true)
	for _, sale := range c.late {
		c.lateCommits.End(sale, released, sold)
	}
	now := c.run.now()
	if sold {
		c.journal.lastSale = now
	}
	return now
}
