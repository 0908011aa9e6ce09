package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/lockimpl"
)

// call is one call of Acquire or Release. The methods of play in this file need p.mu,
// all but call and run.
type call struct {
	client client
	verb   verb
	cancel context.CancelFunc
	done   chan struct{}

	began, ended time.Time
	err          error
	// cancelled is when a step cancelled it, and excused when one took the key away.
	cancelled, excused time.Time
}

func (c *call) isDone() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// patience is the deadline of a call that has none in its step. It outlasts every
// schedule that the search draws.
func (p *play) patience() time.Duration { return 8*p.TTL + 10*time.Second }

// call carries out a step for each of its clients that is in a state to do it.
func (p *play) call(step Step) (calls []*call) {
	p.locked(func() {
		for _, c := range step.clients {
			in := p.instances[c.instance()]
			pending, h := p.pending(func(other *call) bool { return other.client == c }), p.holdOf(c)
			switch idle := len(pending) == 0; {
			case in.crashed || in.thaw != nil:
			case step.verb == acquire && idle && h == nil && step.ttls > 0:
				calls = append(calls, p.acquire(c, p.TTL, p.ttls(step.ttls)))
			case step.verb == acquire && idle && h == nil:
				calls = append(calls, p.acquire(c, p.TTL, p.patience()))
			case step.verb == release && idle && h != nil:
				calls = append(calls, p.release(h))
			case step.verb == cancel && !idle && pending[0].verb == acquire:
				p.noteFault(c.String(), 0, "the acquire of %s is cancelled", c)
				pending[0].cancelled = time.Now()
				pending[0].cancel()
				calls = append(calls, pending[0])
			}
		}
	})
	return calls
}

// pending returns the chosen calls that have not ended, on instances that are alive.
func (p *play) pending(chosen func(*call) bool) []*call {
	return lists.Filter(p.calls, func(c *call) bool {
		return c.ended.IsZero() && !p.instances[c.client.instance()].crashed && chosen(c)
	})
}

// holdOf returns the hold that a client has yet to release, or nil.
func (p *play) holdOf(c client) *hold {
	for _, h := range p.holds {
		if h.client == c && h.ended.IsZero() {
			return h
		}
	}
	return nil
}

func (p *play) acquire(who client, ttl, patience time.Duration) *call {
	p.note(result.Event{Kind: result.EventAcquire, Client: who.String(), Text: "acquire"})
	var lease lockimpl.Lease
	return p.run(who, acquire, patience, func(ctx context.Context) (err error) {
		lease, err = p.crew.lockers[who.instance()].Acquire(ctx, p.key, ttl)
		return err
	}, func(c *call) {
		switch dead := p.finished || p.instances[who.instance()].crashed; {
		case c.err != nil && !dead:
			p.note(result.Event{Kind: result.EventRefused, Client: who.String(), Text: c.err.Error()})
		case c.err == nil && dead:
			go func() {
				<-p.ctx.Done()
				giveUp(context.WithoutCancel(p.ctx), lease)
			}()
		case c.err == nil:
			p.grant(c, lease, ttl)
		}
	})
}

func (p *play) grant(c *call, lease lockimpl.Lease, ttl time.Duration) {
	h := newHold(c.client, lease, p.earliestTaking(c), c.ended, ttl)
	h.asked, h.excused = c.began, c.excused
	h.renewed = h.lost != nil && p.lock.renews
	p.note(result.Event{Kind: result.EventGranted, Client: c.client.String(), Text: "granted", LeaseEndMS: p.ms(h.until), Fence: h.fence})
	p.holds = append(p.holds, h)
	p.judgeGrant(h)
	if p.draining {
		p.release(h)
		return
	}
	if thaw := p.instances[c.client.instance()].thaw; thaw != nil {
		stall(lease, thaw)
	}
	if h.lost != nil {
		go p.awaitTelling(h)
	}
}

// earliestTaking is a moment before which a granted call cannot have taken the key. On
// one node, it came after every holder that left it no time for a whole lease before.
func (p *play) earliestTaking(c *call) time.Time {
	earliest := c.began
	for _, h := range p.holds {
		noTimeBefore := p.soon(h.granted).Before(earliest.Add(p.TTL))
		// A holder whose grant came late may have had the key before or after.
		if !p.lock.spans && noTimeBefore && h.over().Before(c.ended) && h.over().After(h.granted) {
			earliest = latest(earliest, h.over())
		}
	}
	return earliest
}

func (p *play) awaitTelling(h *hold) {
	select {
	case <-h.lost:
	case <-p.ctx.Done():
		return
	}
	p.locked(func() {
		if h.told.IsZero() && h.ended.IsZero() {
			h.told = time.Now()
		}
		if !h.told.IsZero() {
			p.note(result.Event{Kind: result.EventTold, Client: h.client.String(), Text: "told that the lease is lost"})
		}
	})
}

func (p *play) release(h *hold) *call {
	h.refresh(time.Now())
	lease := h.lease
	h.lease, h.ended = nil, time.Now()
	p.note(result.Event{Kind: result.EventRelease, Client: h.client.String(), Text: "release", LeaseEndMS: p.ms(h.until)})
	return p.run(h.client, release, p.patience(), lease.Release, func(c *call) {
		event := result.Event{Kind: result.EventReleased, Client: h.client.String(), Text: "released", NotHeld: errors.Is(c.err, lockimpl.ErrNotHeld)}
		if c.err != nil {
			event.Text = c.err.Error()
		}
		if !p.instances[h.client.instance()].crashed {
			p.note(event)
		}
	})
}

// run calls the lock in the background, and then calls ended under p.mu.
func (p *play) run(who client, v verb, patience time.Duration, work func(context.Context) error, ended func(*call)) *call {
	ctx, cancel := context.WithTimeout(p.ctx, patience)
	c := &call{client: who, verb: v, cancel: cancel, done: make(chan struct{}), began: time.Now()}
	p.calls = append(p.calls, c)
	go func() {
		var err error
		defer func() {
			if errors.Is(err, lockimpl.ErrBroken) {
				p.abort(err)
			}
			close(c.done)
			select {
			case p.changed <- struct{}{}:
			default:
			}
		}()
		defer catchPanic(&err)
		err = work(ctx)
		cancel() // A lease must outlive the context of its call.
		p.locked(func() {
			if !p.finished {
				c.ended, c.err = time.Now(), err
			}
			if !p.finished || err == nil {
				ended(c)
			}
		})
	}()
	return c
}

// excuse lets off every client that has the key, or may be taking it.
func (p *play) excuse() {
	now := time.Now()
	for _, h := range p.holds {
		if h.open() && h.excused.IsZero() {
			h.excused = now
		}
	}
	for _, c := range p.pending(func(c *call) bool { return c.verb == acquire }) {
		c.excused = now
	}
}

func (p *play) freeze(instance int) {
	thaw := make(chan struct{})
	p.instances[instance].thaw = thaw
	p.tap.Freeze(instance)
	for _, h := range p.holds {
		if h.client.instance() == instance && h.ended.IsZero() {
			stall(h.lease, thaw)
		}
	}
}

// stall stops a lease's background work until thaw. Stall may itself wait for that work.
func stall(lease lockimpl.Lease, thaw <-chan struct{}) {
	if faultable, ok := lease.(lockimpl.Faultable); ok {
		go func() {
			defer catchPanic(new(error))
			resume := faultable.Stall()
			<-thaw
			resume()
		}()
	}
}

func (p *play) thaw(instance int) {
	if in := &p.instances[instance]; in.thaw != nil {
		close(in.thaw)
		in.thaw, in.thawed = nil, time.Now()
	}
}

// crash cuts an instance off for good. What it goes on doing reaches no server.
func (p *play) crash(instance int) {
	p.tap.Crash(instance)
	p.thaw(instance)
	for _, c := range p.pending(func(c *call) bool { return c.client.instance() == instance }) {
		c.cancel()
	}
	p.instances[instance].crashed = true
	for _, h := range p.holds {
		if h.client.instance() == instance && h.ended.IsZero() {
			h.ended = time.Now()
		}
	}
}

// used reports whether a client of the instance has called the lock.
func (p *play) used(instance int) bool {
	return slices.ContainsFunc(p.calls, func(c *call) bool { return c.client.instance() == instance })
}
