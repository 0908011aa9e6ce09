package check

import (
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// Deadlocks finds the cycles among requests that hold some keys while they wait for
// another. A cycle counts only once it has stopped its requests for good: one of
// them gave up, or one of their leases ran out during it. So a lock that lets
// everyone in has none. It is safe for concurrent use.
type Deadlocks struct {
	config Config

	mu      sync.Mutex
	holders map[int]holding // by key
	count   int64
	longest *result.Deadlock
}

// Waiter is one client. Each of its requests is Wait and then Granted for each key,
// and Leave at any point.
type Waiter struct {
	Client int

	holds   []int
	wants   int
	waiting bool
	cycle   *cycle
}

type holding struct {
	by       *Waiter
	leaseEnd time.Duration
}

type cycle struct {
	members []*Waiter
	closed  time.Duration
	record  result.Deadlock
}

// NewDeadlocks takes no notice of Config.Keys.
func NewDeadlocks(config Config) *Deadlocks {
	return &Deadlocks{config: config, holders: map[int]holding{}}
}

// Wait is called before w asks for a key. Only that can close a cycle.
func (d *Deadlocks) Wait(w *Waiter, key int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	w.wants, w.waiting = key, true
	for next := d.holders[key].by; next != w; next = d.holders[next.wants].by {
		// A chain that leads into another cycle never comes back.
		if next == nil || !next.waiting || next.cycle != nil {
			return
		}
	}
	c := &cycle{closed: d.config.Now()}
	for member := w; member.cycle == nil; member = d.holders[member.wants].by {
		member.cycle = c
		c.members = append(c.members, member)
	}
	for i, member := range c.members {
		before := c.members[(i+len(c.members)-1)%len(c.members)]
		c.record.Waits = append(c.record.Waits, result.Wait{Client: member.Client, Holds: d.config.KeyName(before.wants), Wants: d.config.KeyName(member.wants)})
	}
}

// Granted is called once w has the key that it waited for.
func (d *Deadlocks) Granted(w *Waiter, leaseEnd time.Duration) {
	d.mu.Lock()
	defer d.mu.Unlock()
	// Whoever gets a key of a cycle breaks it, be that one of its members or not.
	if before := d.holders[w.wants]; before.by != nil && before.by.cycle != nil {
		if c := before.by.cycle; slices.ContainsFunc(c.members, func(member *Waiter) bool { return member.wants == w.wants }) {
			// A lease that had ended before the cycle closed stopped nobody.
			c.record.Expired = c.closed < before.leaseEnd && before.leaseEnd <= d.config.Now()
			d.dissolve(c, c.record.Expired)
		}
	}
	d.holders[w.wants] = holding{w, leaseEnd}
	w.holds, w.waiting = append(w.holds, w.wants), false
}

// Leave is called when w has all its keys, or gives up, and before it releases any.
func (d *Deadlocks) Leave(w *Waiter) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if w.cycle != nil {
		d.dissolve(w.cycle, true)
	}
	for _, key := range w.holds {
		if d.holders[key].by == w {
			delete(d.holders, key)
		}
	}
	w.holds, w.waiting = w.holds[:0], false
}

func (d *Deadlocks) dissolve(c *cycle, counts bool) {
	for _, member := range c.members {
		member.cycle = nil
	}
	if !counts {
		return
	}
	d.count++
	c.record.AtMS, c.record.BrokenMS = result.MS(c.closed), result.MS(d.config.Now())
	d.longest = result.Longer(d.longest, &c.record)
}

// Report returns how many there were, and the one that lasted longest, or nil.
func (d *Deadlocks) Report() (int64, *result.Deadlock) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.count, d.longest
}
