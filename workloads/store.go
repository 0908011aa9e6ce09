package workloads

import (
	"context"
	"errors"
	"slices"
)

// Store is what the locks protect: one item for each key. A sale reads how many
// units are left, works, and writes back one fewer, so two sales at once lose an
// update and the item is oversold. To test your own work, implement a Store.
//
// Many goroutines use it at once. Any error but ErrSoldOut and ErrStale ends the
// trial, which is then never held. Each ctx bounds its call only.
type Store interface {
	// Begin is called while the order's locks are held. It does the holder's work,
	// all but the commit. It returns ErrSoldOut if there is nothing to sell, and
	// may return a nil Transaction if the work needs no commit. It is not called
	// in the warm-up of a finite stock.
	Begin(ctx context.Context, order *Order) (Transaction, error)
	// Audit checks the store's own records, once the clients have stopped.
	Audit(ctx context.Context) (Audit, error)
	// Close removes all that the trial put in the store, in bounded time. It is
	// called even if the trial fails or is interrupted.
	Close() error
}

// StoreOpener makes a freshly stocked Store for one trial.
type StoreOpener func(ctx context.Context, inventory Inventory) (Store, error)

// Inventory is what a trial needs of its store.
type Inventory struct {
	// Items is the number of keys, which count from 0.
	Items int
	// Units is the stock of each item. 0 is unlimited: the count then goes down from 0.
	Units int64
	// Clients is the most calls that are made at once.
	Clients int
}

// Lacks reports whether an item with so many units left is sold out.
func (i Inventory) Lacks(left int64) bool { return i.Units > 0 && left <= 0 }

// Order is one unit each of some items. It is valid until its Transaction has ended.
type Order struct {
	// Items are in the order in which they were locked. No key comes twice.
	Items []Item
}

// Fenced reports whether any item comes with a fencing token.
func (o *Order) Fenced() bool {
	return slices.ContainsFunc(o.Items, func(item Item) bool { return item.Fence > 0 })
}

// Item is one line of an order.
type Item struct {
	Key int
	// Fence is the holder's fencing token, or 0.
	Fence uint64
	// Left is for Begin to set to the count that it read. A store that does not
	// is checked just as well, but has more sales listed as made on a stale count.
	Left int64

	shelf *shelf // in the memory store
}

// Transaction is a sale that waits for its commit. One of its methods is called,
// once. A pgx.Tx is a Transaction.
type Transaction interface {
	// Commit makes the sale. It returns ErrStale if the store refuses it.
	Commit(ctx context.Context) error
	// Rollback is for a holder that crashed or lost its lease.
	Rollback(ctx context.Context) error
}

// Decrementer is a Store that can sell with no lock, as the lock "atomic" does.
type Decrementer interface {
	// Decrement checks the stock and makes the sale in one step, or returns ErrSoldOut.
	Decrement(ctx context.Context, order *Order) error
}

// Instant is a Store whose commits take no time to speak of. A commit after the
// release is then put off, for as long as a database would take over it.
type Instant interface {
	CommitsInstantly()
}

// Audit is what a store's records show at the end of a trial. Oversold above 0, or
// any Broken, makes the trial violated.
type Audit struct {
	// Sold is the units in all orders, and Oversold how many more that is than left
	// the stock.
	Sold, Oversold int64
	// Unsold is the units of a finite stock that are left.
	Unsold int64
	// Broken says how an invariant of your own was broken. It is empty if all hold.
	Broken string
}

// Count adds one item: the units that were sold of it, and its count at the end.
func (a *Audit) Count(inventory Inventory, sold, left int64) {
	a.Sold += sold
	a.Oversold += max(0, sold+left-inventory.Units)
	if inventory.Units > 0 {
		a.Unsold += left
	}
}

// The ways in which a store in working order declines a sale.
var (
	// ErrSoldOut means that some item of the order has no units left.
	ErrSoldOut = errors.New("sold out")
	// ErrStale means that the store has seen a higher fencing token, or found some
	// other conflict, and sold nothing.
	ErrStale = errors.New("stale sale")
)

// Commit is when a holder commits its sale.
type Commit string

// The orders of commit and release.
const (
	BeforeRelease Commit = "before-release"
	// AfterRelease is the bug of a lock that is taken and released inside a transaction.
	AfterRelease Commit = "after-release"
)

// AllCommits lists them.
var AllCommits = []Commit{BeforeRelease, AfterRelease}
