package bench

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// holderStrike is a stall or a crash that waits for a holder.
type holderStrike struct {
	fault Fault
	done  chan struct{}
}

func (r *run) strikeNextHolder(window context.Context, fault Fault) {
	strike := &holderStrike{fault: fault, done: make(chan struct{})}
	r.faults.offer(strike)
	select {
	case <-strike.done:
	case <-window.Done():
		if r.faults.withdraw(strike) {
			r.faults.add(fault, r.now()).miss("no client held a lock")
		}
	}
}

// offer leaves a strike for the next holder that is about to write.
func (l *faultLog) offer(strike *holderStrike) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.offers = append(l.offers, strike)
	l.offered.Store(true)
}

// withdraw reports false if a holder has taken the strike.
func (l *faultLog) withdraw(strike *holderStrike) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.offers, strike)
	if i >= 0 {
		l.offers = slices.Delete(l.offers, i, i+1)
	}
	return i >= 0
}

// takeOffer returns nil if no strike waits for a holder.
func (l *faultLog) takeOffer() (strike *holderStrike) {
	if !l.offered.Load() {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.offers) > 0 {
		strike, l.offers = l.offers[0], l.offers[1:]
	}
	l.offered.Store(len(l.offers) > 0)
	return strike
}

// hit strikes a holder that has checked its lease and is about to write, which
// is the worst moment. It reports whether the holder is gone.
func (s *holderStrike) hit(c *client) (crashed bool) {
	defer close(s.done)
	if s.fault.Kind == containers.Crash {
		c.run.crash(c, s.fault)
		return true
	}
	resume := c.run.stall(c, s.fault)
	stopRival := c.run.witnessStall(c.key)
	c.holdUntil(c.run.now()+s.fault.For, nil)
	stopRival()
	resume()
	return false
}

func (r *run) crash(c *client, fault Fault) {
	entry := r.faults.add(fault, r.now())
	r.faults.orphan(c.key, entry)
	c.crash()
	entry.closeInHolder(r.now(), fmt.Sprintf("client %d died holding %s and never released it", c.index+1, r.keys.label(c.key)))
}

func (r *run) stall(c *client, fault Fault) (resume func()) {
	start := r.now()
	entry, thaw := r.faults.add(fault, start), c.stall()
	return sync.OnceFunc(func() {
		thaw()
		now := r.now()
		if r.Script != nil {
			entry.lasted(now - start)
		}
		entry.closeInHolder(now, fmt.Sprintf("client %d froze for %v holding %s", c.index+1, (now-start).Round(time.Millisecond), r.keys.label(c.key)))
	})
}
