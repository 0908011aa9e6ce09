package driver

import (
	"runtime"
	"sync"
)

// flights is how many batches can be on the wire to one node, each on its own
// connection. With one, the server would idle while the clients work.
const flights = 2

// pipeline lets concurrent callers share round trips. It never waits for a
// batch to fill: a batch is whatever queued while the last was away.
type pipeline struct {
	node *Node

	mu      sync.Mutex
	queued  sync.Cond
	queue   []*Call
	flying  int  // batches on the wire
	load    int  // calls in them
	waking  bool // a sender is on its way to the queue
	crowded bool // calls have lately overlapped
	closed  bool
}

func newPipeline(node *Node) *pipeline {
	p := &pipeline{node: node}
	p.queued.L = &p.mu
	for range flights {
		go p.fly()
	}
	return p
}

// enterAlone reports whether the caller has the node to itself, and so can
// spare the two goroutine switches of a queued call.
func (p *pipeline) enterAlone() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.crowded || p.load > 0 || len(p.queue) > 0 {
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
	if !p.waking && p.flying < flights {
		p.waking = true
		p.queued.Signal()
	}
	return true
}

func (p *pipeline) fly() {
	var batch []*Call
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		for len(p.queue) == 0 {
			if p.closed {
				return
			}
			p.waking = false
			p.queued.Wait()
		}
		if p.crowded {
			// Callers that have just had a reply are about to queue again.
			p.waking = true
			p.mu.Unlock()
			runtime.Gosched()
			p.mu.Lock()
		}
		p.waking = false
		if len(p.queue) == 0 {
			continue
		}
		batch, p.queue = p.queue, batch[:0]
		size := len(batch)
		p.load += size
		p.flying++
		p.crowded = p.load > 1
		p.mu.Unlock()
		p.node.sendDetached(batch)
		p.mu.Lock()
		p.flying--
		p.load -= size
	}
}

func (p *pipeline) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	p.queued.Broadcast()
}
