package driver

import (
	"runtime"
	"sync"
)

const (
	// stages is how many batches an instance's callers are split into, over all
	// masters. In one batch they would move in lockstep, and the servers and the
	// clients would each idle while the other works. More batches cost more
	// system calls than they win.
	stages = 3
	// minShare is the fewest calls that are worth a batch of their own.
	minShare = 8
)

// pipeline lets concurrent callers share round trips. It never waits on a clock:
// a batch leaves once it has its share of the callers, or once all that could
// run have had their turn.
type pipeline struct {
	node  *Node
	parts int // into which the callers are split

	mu        sync.Mutex
	queued    sync.Cond
	queue     []*Call
	load      int // calls on the wire
	callers   int // the most calls that were lately queued or on the wire
	gathering int // senders that are letting a batch fill
	closed    bool
}

func newPipeline(node *Node, masters int) *pipeline {
	p := &pipeline{node: node, parts: max(1, stages/masters)}
	p.queued.L = &p.mu
	for range p.senders() {
		go p.send()
	}
	return p
}

// senders is how many batches can be on the wire, each on its own connection.
// The spare takes releases past a batch whose reply was lost.
func (p *pipeline) senders() int { return p.parts + 1 }

// share is how many calls make a full batch.
func (p *pipeline) share() int { return max(minShare, (p.callers+p.parts-1)/p.parts) }

// enterAlone reports whether the caller has the node to itself, and so can
// spare the two goroutine switches of a queued call.
func (p *pipeline) enterAlone() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.callers > 1 || p.load > 0 || len(p.queue) > 0 {
		return false
	}
	p.load++
	return true
}

func (p *pipeline) leaveAlone() {
	p.mu.Lock()
	p.load--
	p.mu.Unlock()
}

// enqueue reports false once the pipeline is closed.
func (p *pipeline) enqueue(call *Call) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return false
	}
	p.queue = append(p.queue, call)
	if len(p.queue) == 1 && p.gathering == 0 || len(p.queue) == p.share() {
		p.queued.Signal()
	}
	return true
}

// send is one sender. It takes batches from the queue until the pipeline is closed.
func (p *pipeline) send() {
	var batch []*Call
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.gather() {
		// The count falls slowly, so that batches keep their size through a lull.
		p.callers = max(p.load+len(p.queue), p.callers*15/16)
		size := min(len(p.queue), p.share()*3/2)
		batch = append(batch[:0], p.queue[:size]...)
		left := copy(p.queue, p.queue[size:])
		p.queue = p.queue[:left]
		if len(p.queue) > 0 {
			p.queued.Signal()
		}
		p.load += size
		p.mu.Unlock()
		p.node.sendDetached(batch)
		p.mu.Lock()
		p.load -= size
	}
}

// gather waits until the queue has a batch for this sender, and reports false
// if it never will. The mutex is held.
func (p *pipeline) gather() bool {
	for {
		short := len(p.queue) < p.share()
		switch {
		case len(p.queue) == 0 && p.closed:
			return false
		case len(p.queue) > 0 && (!short || p.callers <= 1 || p.closed):
			return true
		case len(p.queue) == 0 || p.gathering > 0:
			p.queued.Wait()
			continue
		}
		// Callers that have just had a reply are about to queue again.
		p.gathering++
		p.mu.Unlock()
		runtime.Gosched()
		p.mu.Lock()
		p.gathering--
		if len(p.queue) > 0 {
			return true
		}
	}
}

func (p *pipeline) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.queued.Broadcast()
}
