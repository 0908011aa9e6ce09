package driver

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// The router asks who the masters are when a node fails, or has not answered
	// for the time called silence. It asks at most once in each askEvery.
	silence    = 50 * time.Millisecond
	askEvery   = 10 * time.Millisecond
	askTimeout = time.Second
	// deadAfter is the silence after which a deposed master is not waited for.
	deadAfter = 500 * time.Millisecond
)

// member is a node, and what the router has seen of it.
type member struct {
	node   *Node
	routed bool      // it serves some slot
	wanted time.Time // when it last did, or was named in a redirection
	heard  time.Time // when it last answered, or owed no answer

	begun, answered int64 // the node's counts at the last inspection
}

// refresh has the masters looked up again, and does not wait for that.
func (r *Router) refresh() {
	select {
	case r.stale <- struct{}{}:
	default:
	}
}

// track keeps the routes up to date until the router is closed.
func (r *Router) track() {
	tick := time.NewTicker(silence)
	defer tick.Stop()
	for {
		select {
		case <-r.life.Done():
			return
		case <-tick.C:
			r.inspect()
		case <-r.stale:
			if spans, err := r.locate(); err == nil {
				r.follow(spans)
			}
			time.Sleep(askEvery)
		}
	}
}

// locate turns to the masters of a cluster if no seed answers: the only seed
// may be the master that has failed.
func (r *Router) locate() ([]Span, error) {
	ask := func(nodes []*redis.Client) ([]Span, error) {
		ctx, cancel := context.WithTimeout(r.life, askTimeout)
		defer cancel()
		return poll(ctx, nodes, r.config.Locate)
	}
	spans, err := ask(r.seeds)
	if err == nil || len(r.replicaSets) == 1 {
		return spans, err
	}
	var masters []*redis.Client
	for _, replicaSet := range r.replicaSets {
		masters = append(masters, r.Master(replicaSet).Client)
	}
	return ask(masters)
}

// inspect notices silent nodes, and closes those that are no longer used. One
// that has stepped down gets time to answer its calls, mostly with MOVED. The
// calls that wait on a dead one fail.
func (r *Router) inspect() {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for addr, m := range r.nodes {
		ended, begun, answered := m.node.ended.Load(), m.node.begun.Load(), m.node.answered.Load()
		if ended < m.begun { // A batch has been unanswered since the last inspection.
			r.refresh()
		}
		idle := begun == m.begun && ended == begun
		if idle || answered > m.answered {
			m.heard = now
		}
		m.begun, m.answered = begun, answered
		unwanted, dead := now.Sub(m.wanted), now.Sub(m.heard) > deadAfter
		if !m.routed && (unwanted > replyGrace || dead && unwanted > silence) {
			_ = m.node.close() // nothing more is asked of it
			delete(r.nodes, addr)
		}
	}
}

// subscribe listens to every seed's announcements. It waits a little for the
// subscriptions, so that their commands are not counted as a lock's.
func (r *Router) subscribe() {
	ctx, cancel := context.WithTimeout(r.life, askTimeout)
	defer cancel()
	tried := make(chan struct{}, len(r.seeds))
	for _, seed := range r.seeds {
		ready := sync.OnceFunc(func() { tried <- struct{}{} })
		go r.listen(seed, ready)
	}
	for range r.seeds {
		select {
		case <-tried:
		case <-ctx.Done():
		}
	}
}

// listen returns when the router is closed, which closes seed.
func (r *Router) listen(seed *redis.Client, ready func()) {
	sub := seed.Subscribe(r.life, r.config.Announcements)
	defer sub.Close()
	for r.life.Err() == nil {
		received, err := sub.Receive(r.life) // It subscribes again after an error.
		ready()
		if _, ok := received.(*redis.Message); ok {
			r.refresh()
		}
		if err != nil {
			select {
			case <-time.After(askTimeout):
			case <-r.life.Done():
			}
		}
	}
}
