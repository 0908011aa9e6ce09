package search

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
)

// play is one schedule being played, on a key of its own, and afterwards its record.
type play struct {
	*searcher
	Schedule
	crew *crew
	key  string
	tap  *gate.Tap
	// watches means that the holder's names are read after each step, which costs time.
	watches bool

	ctx   context.Context
	abort context.CancelCauseFunc
	start time.Time
	// meterAtStart is a mark of the meter.
	meterAtStart int
	// changed wakes the player when a call ends.
	changed chan struct{}
	// Only the player uses the next three. lagging are the nodes whose replicas lag, and
	// sighting is the last look at the names.
	lagging  []int
	sighting sighting
	// done are the steps so far, but for calls that no client was in a state to make.
	done []doneStep

	mu        sync.Mutex
	instances [instanceCount]instance
	calls     []*call
	holds     []*hold
	// stepCalls is how many of the calls were made before the ending.
	stepCalls int
	events    []result.Event
	// draining means that every grant is released at once, and finished that nothing
	// more is recorded.
	draining, finished bool
	// counterLost means that a failover may rightly have set fencing tokens back.
	counterLost  bool
	overlapSince time.Time
	breaches     []breach
	tested       []result.Property
	// lateGrant means that a lock on one node granted a lease that had ended.
	lateGrant bool
	messages  []gate.Message
}

type doneStep struct {
	Step
	began time.Time
}

// instance is what the steps have done to one.
type instance struct {
	crashed bool
	// thaw is not nil during a freeze, and is closed at its end.
	thaw   chan struct{}
	thawed time.Time
}

// play plays a schedule. An error means that the lock or the servers can no longer work,
// or that ctx has ended.
func (s *searcher) play(ctx context.Context, c *crew, schedule Schedule, watches bool) (p *play, err error) {
	p = &play{
		searcher: s, Schedule: schedule, crew: c, key: gate.NewKey(), watches: watches,
		start: time.Now(), meterAtStart: s.meter.mark(), changed: make(chan struct{}, 1),
	}
	p.tap = c.gate.Tap(p.key, !c.shared)
	p.ctx, p.abort = context.WithCancelCause(ctx)
	defer p.finish()
	defer catchPanic(&err)
	for _, step := range schedule.Steps {
		if began := time.Now(); p.ctx.Err() == nil && p.do(step) {
			p.done = append(p.done, doneStep{step, began})
			p.observe()
		}
	}
	p.end()
	return p, context.Cause(p.ctx)
}

// locked runs work under p.mu, which a panic of the lock must not leave held.
func (p *play) locked(work func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	work()
}

// finish ends the record, and whatever the lock is still doing.
func (p *play) finish() {
	p.locked(func() {
		p.finished, p.messages = true, p.tap.Messages()
		for i := range p.instances {
			p.thaw(i)
		}
		p.tap.Close()
		p.abort(nil)
		for _, h := range p.holds {
			if h.lease != nil {
				go giveUp(context.WithoutCancel(p.ctx), h.lease)
			}
		}
	})
	p.removeLeftovers()
}

// removeLeftovers removes the names that outlast a hold, such as a fencing counter, which
// a long search would pile up by the million.
func (p *play) removeLeftovers() {
	names := p.lock.names.names(p.key)
	if p.has(lagReplicas) {
		names = append(names, lists.Map(names, func(name string) string { return gate.StaleName(name, p.key) })...)
	}
	if len(names) <= len(p.lock.held) {
		return
	}
	for _, node := range p.servers.numbers(nil) {
		_ = p.servers.remove(p.searcher.ctx, node, names) // It fails only when the search is ending.
	}
}

// do reports false for a call that was not made.
func (p *play) do(step Step) bool {
	switch step.verb {
	case wait:
		p.pause(p.ttls(step.ttls))
	case acquire, release, cancel:
		calls := p.call(step)
		if len(calls) == 0 {
			return false
		}
		p.settle(calls...)
		if p.lock.trails {
			p.awaitReplies(calls[0].client.instance()) // or the next trap may strike this call
		}
	case freeze, heal, crash, disconnect:
		p.strikeInstance(step.verb, step.clients[0].instance())
	case loseKey, flushScripts, lagReplicas, catchUp, failOver:
		p.strikeNodes(step.verb, p.servers.numbers(step.nodes))
	default:
		for _, node := range p.servers.numbers(step.nodes) {
			p.tap.Set(step.clients[0].instance(), gate.Trap{Fault: gate.Fault(step.verb), Node: node, After: step.after, Times: step.times})
		}
	}
	return true
}

// pause lets time pass. A lease that is renewed changes meanwhile, so it is judged as it goes.
func (p *play) pause(d time.Duration) {
	end := time.Now().Add(d)
	for p.lock.renews && time.Until(end) > p.TTL/6 && p.ctx.Err() == nil {
		sleep(p.ctx, p.TTL/6)
		p.locked(p.judge)
	}
	sleep(p.ctx, time.Until(end))
}

// quietTime is how long an instance must have been silent for its call to count as waiting.
const quietTime = 5 * time.Millisecond

// settle returns once the calls have ended, or have gone as far as they can for now.
func (p *play) settle(calls ...*call) {
	// A client that polls is never silent. A slow reply is waited for longer.
	const pollerLimit, replyLimit = 4 * quietTime, 20 * quietTime
	began := time.Now()
	for p.ctx.Err() == nil && time.Since(began) < replyLimit {
		inFlight, lastActive, pending := false, began, false
		for _, c := range calls {
			if !c.isDone() {
				sent, last := p.tap.Activity(c.client.instance())
				inFlight, lastActive, pending = inFlight || sent, latest(lastActive, last), true
			}
		}
		silent := lastActive.After(began) && time.Since(lastActive) >= quietTime
		if !pending || !inFlight && (silent || time.Since(began) >= pollerLimit) {
			return
		}
		p.awaitChange(quietTime + time.Millisecond)
	}
}

func (p *play) awaitChange(limit time.Duration) {
	select {
	case <-p.changed:
	case <-time.After(limit):
	case <-p.ctx.Done():
	}
}

// observe judges the holders after a step.
func (p *play) observe() {
	suspect := false
	p.locked(func() {
		p.judge()
		suspect = !p.overlapSince.IsZero()
	})
	if suspect {
		sleep(p.ctx, tellingTime)
		p.locked(p.judge)
	}
	if p.watches {
		p.look()
	}
}

func (p *play) strikeInstance(v verb, i int) {
	var resumed []*call
	p.locked(func() {
		in, name := &p.instances[i], client(i)
		switch {
		case in.crashed:
		case v == freeze && in.thaw == nil:
			p.noteFault(name.String(), 0, "%s freezes", name)
			p.freeze(i)
		case v == heal:
			p.noteFault(name.String(), 0, "the faults of %s end", name)
			p.thaw(i)
			p.tap.Heal(i)
			resumed = p.pending(func(c *call) bool { return c.client.instance() == i })
		case v == crash:
			p.noteFault(name.String(), 0, "%s crashes", name)
			p.crash(i)
		case v == disconnect:
			p.noteFault(name.String(), 0, "the connections of %s are closed", name)
			p.tap.Disconnect(i)
		}
	})
	if v == heal {
		p.settle(resumed...)
		p.awaitReplies(i)
	}
}

// awaitReplies lets what an instance is sending arrive, even if no call waits for it.
func (p *play) awaitReplies(instance int) {
	for end := time.Now().Add(20 * quietTime); p.ctx.Err() == nil && time.Now().Before(end); {
		sleep(p.ctx, 2*time.Millisecond)
		if inFlight, _ := p.tap.Activity(instance); !inFlight {
			return
		}
	}
}

func (p *play) strikeNodes(v verb, nodes []int) {
	if v == loseKey || v == failOver && !p.lock.confirms {
		// Before and after, so that a call that begins or ends meanwhile is excused too.
		p.locked(p.excuse)
		defer p.locked(p.excuse)
	}
	for _, node := range nodes {
		if err := p.strikeNode(v, node); err != nil {
			p.abort(fmt.Errorf("%s: %w", v, err))
		}
	}
}

func (p *play) strikeNode(v verb, node int) (err error) {
	var happened string
	switch lags := slices.Contains(p.lagging, node); {
	case v == loseKey:
		happened, err = "loses the key", p.servers.remove(p.ctx, node, p.lock.held.names(p.key))
	case v == flushScripts:
		happened = "forgets its scripts"
		p.tap.FlushScripts(node)
	case v == lagReplicas && !lags:
		happened, p.lagging = "stops reaching its replicas", append(p.lagging, node)
		err = p.tap.Lag(node, func() error { return p.servers.keepStale(p.ctx, node, p.key, p.lock.names.names(p.key)) })
	case v == catchUp && lags:
		happened = "reaches its replicas again"
		p.tap.CatchUp(node)
	case v == failOver && lags:
		happened, p.sighting = "is replaced by a replica that lacks its latest writes", sighting{}
		p.locked(func() { p.counterLost = !p.lock.confirms })
		err = p.servers.restoreStale(p.ctx, node, p.key, p.lock.names.names(p.key))
		p.tap.FailOver(node)
	default:
		return nil
	}
	if v == catchUp || v == failOver {
		p.lagging = slices.DeleteFunc(p.lagging, func(n int) bool { return n == node })
	}
	p.locked(func() { p.noteFault("", node, "node %d %s", node, happened) })
	return err
}

// note records an event. It needs p.mu.
func (p *play) note(event result.Event) {
	if !p.finished {
		event.AtMS = p.ms(time.Now())
		p.events = append(p.events, event)
	}
}

func (p *play) noteFault(client string, node int, format string, args ...any) {
	p.note(result.Event{Kind: result.EventFault, Client: client, Node: node, Text: fmt.Sprintf(format, args...)})
}

// ms is a moment on the schedule's clock.
func (p *play) ms(t time.Time) float64 { return result.MS(t.Sub(p.start)) }

// slack is the time that a slow machine can have cost the lock during the play. Every time
// limit grows by it. What a lock has to do in time takes a few round trips, and each can
// meet the longest stall. One that spans nodes can lose a whole try to every stall.
func (p *play) slack() time.Duration {
	const roundTrips = 4
	total, longest := p.meter.stalledSince(p.meterAtStart)
	if p.lock.spans {
		return total
	}
	return min(total, roundTrips*longest)
}

func (p *play) sprang(trap Step) bool {
	return p.tap.Sprang(trap.clients[0].instance(), gate.Fault(trap.verb))
}
