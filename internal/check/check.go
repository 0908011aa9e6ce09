// Package check judges mutual exclusion as the holds happen, in memory that does
// not grow with their number. It trusts neither the lock nor Redis.
//
// A hold is open from Grant, which is called after acquire has returned, to End,
// which is called before release. So it lies inside the time for which the
// client really believed that it had the lock, and an overlap is never an
// artefact of measuring. The order of these calls on a key decides; times are
// read under the same mutex, and only explain. A hold that ends and one that is
// granted at the same instant do not overlap if End came first.
package check

import (
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// Config is what a Checker needs. Every time is on Now's clock.
type Config struct {
	Keys int
	Now  func() time.Duration
	// KeyName labels evidence.
	KeyName func(key int) string
}

// Lease is what a holder can know of its lease. It is called from any goroutine,
// but only between Grant and the return of End.
type Lease interface {
	// End is when the lease ends, which renewal can change.
	End(asked, granted time.Duration) time.Duration
	TTL() time.Duration
	Renewal(granted time.Duration) Renewal
}

// Renewal is the state of a lease's renewal.
type Renewal struct {
	// Renews means that the lock extends the lease by itself, and so must tell the
	// holder when it no longer can.
	Renews bool
	// EndUnknown means that End takes no account of renewals.
	EndUnknown bool
	// Lost means that the lock has told the holder to stop.
	Lost bool
	// Frozen means that a stall has stopped the renewer along with the holder.
	Frozen bool
}

// Request is one client's request for a key. A client can use the same Request again
// and again: Want, then either GiveUp, or Grant, End and Released.
type Request struct {
	Client, Instance int
	// Witness marks a client that stops as soon as its lease is over.
	Witness bool

	key       *key
	index     int
	turn      uint64 // key.requests after this request
	contended bool

	lease                           Lease
	asked, granted, ended, leaseEnd time.Duration
	fence                           uint64
	overlap                         *overlap // set once a rival has got in despite a good lease

	record     *result.Hold // set if the hold is evidence
	prev, next *Request
}

type key struct {
	mu       sync.Mutex
	wanted   int    // requests between Want and their end
	requests uint64 // ever

	// Both lists have their newest hold first.
	open, releasing *Request

	stale   *staleRelease
	fence   uint64        // the highest token granted
	fenceAt time.Duration // when
}

// Checker is safe for concurrent use.
type Checker struct {
	config Config
	keys   []key
	tally  tally
}

// New returns a Checker that has seen no holds.
func New(config Config) *Checker {
	c := &Checker{config: config, keys: make([]key, config.Keys)}
	c.tally.counts, c.tally.examples = map[result.Cause]int64{}, map[result.Cause][]example{}
	return c
}

// Want begins a request for a key, which counts from 0, and reports whether anyone
// else holds or wants it.
func (c *Checker) Want(h *Request, index int) (contended bool) {
	k := &c.keys[index]
	k.mu.Lock()
	k.requests++
	h.key, h.index, h.turn, h.contended = k, index, k.requests, k.wanted > 0
	k.wanted++
	k.mu.Unlock()
	return h.contended
}

// GiveUp ends a request that was not granted.
func (c *Checker) GiveUp(h *Request) {
	h.key.mu.Lock()
	h.key.wanted--
	h.key.mu.Unlock()
}

// Granted is what the checker saw at a grant.
type Granted struct {
	At time.Duration
	// Violation means that another hold on the key was open.
	Violation bool
	// Rivals means that other clients want the key just now.
	Rivals bool
}

// Grant opens the hold. asked is when the attempt that was granted began, and
// fence is its fencing token, or 0.
func (c *Checker) Grant(h *Request, asked time.Duration, lease Lease, fence uint64) Granted {
	k := h.key
	k.mu.Lock()
	defer k.mu.Unlock()
	now := c.config.Now()
	h.asked, h.granted, h.lease, h.fence, h.overlap, h.record = asked, now, lease, fence, nil, nil
	seen := Granted{At: now, Rivals: k.wanted > 1}
	if k.open != nil {
		if v := findViolation(h, now); v.earlier != nil {
			seen.Violation = true
			c.tally.add(v)
		}
	}
	// A lower token is in order if it may have been issued first, and only its
	// reply was slow.
	if fence > k.fence {
		k.fence, k.fenceAt = fence, now
	} else if fence > 0 && (fence == k.fence || asked > k.fenceAt) {
		c.tally.regress()
	}
	h.link(&k.open)
	return seen
}

// End closes the hold, and reports whether anyone else wanted the key between
// Want and now.
func (c *Checker) End(h *Request) (at time.Duration, contended bool) {
	k := h.key
	k.mu.Lock()
	defer k.mu.Unlock()
	h.ended, h.leaseEnd, h.lease = c.config.Now(), h.currentLeaseEnd(), nil
	h.unlink(&k.open)
	h.link(&k.releasing)
	k.wanted--
	return h.ended, h.contended || k.requests != h.turn
}

// Released notes the return of the release. mayHaveRemoved is false if the
// lock said that it removed nothing, or if no release was sent.
func (c *Checker) Released(h *Request, mayHaveRemoved bool) (at time.Duration) {
	k := h.key
	k.mu.Lock()
	defer k.mu.Unlock()
	now := c.config.Now()
	h.unlink(&k.releasing)
	if h.record != nil {
		c.tally.complete(h, now)
	}
	if stale, onlyIf := h.isStale(now); stale && mayHaveRemoved {
		if k.stale == nil {
			k.stale = new(staleRelease)
		}
		*k.stale = staleRelease{at: now, by: h.describe(now), onlyIf: onlyIf}
	}
	return now
}

func (h *Request) currentLeaseEnd() time.Duration { return h.lease.End(h.asked, h.granted) }

func (h *Request) link(list **Request) {
	h.prev, h.next = nil, *list
	if h.next != nil {
		h.next.prev = h
	}
	*list = h
}

func (h *Request) unlink(list **Request) {
	if h.next != nil {
		h.next.prev = h.prev
	}
	if h.prev != nil {
		h.prev.next = h.next
	} else {
		*list = h.next
	}
}

// describe takes what has not yet happened to be happening now.
func (h *Request) describe(now time.Duration) result.Hold {
	ended, leaseEnd := h.ended, h.leaseEnd
	if h.lease != nil {
		ended, leaseEnd = now, h.currentLeaseEnd()
	}
	return result.Hold{
		Client: h.Client, Instance: h.Instance, Witness: h.Witness, Fence: h.fence,
		AskedMS: result.MS(h.asked), GrantedMS: result.MS(h.granted), LeaseEndMS: result.MS(leaseEnd),
		EndedMS: result.MS(ended), ReleasedMS: result.MS(now),
	}
}
