package corpus

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// nodeTimeout is long enough for a busy machine. It may exceed the TTL, because a
// vote ends as soon as a majority has decided it.
const nodeTimeout = 500 * time.Millisecond

// redLock asks all its independent nodes at once.
type redLock struct {
	*locker
	granted func(tally) bool
}

// tally counts the answers so far.
type tally struct {
	nodes, yes, no int
	failures       []error
}

func (t tally) majority(votes int) bool { return votes > t.nodes/2 }

func newRedLock(target lockimpl.Target) *redLock {
	var clients []redis.UniversalClient
	for _, addr := range target.Addrs {
		options := target.Options(addr)
		options.ContextTimeoutEnabled = true
		clients = append(clients, redis.NewClient(options))
	}
	r := &redLock{granted: func(t tally) bool { return t.majority(t.yes) }}
	r.locker = newLocker(r.setAll, r.deleteAll, clients...)
	return r
}

func (r *redLock) setAll(_ context.Context, c *claim) error {
	for range r.clients {
		c.voting = append(c.voting, make(chan struct{}))
	}
	decided := func(t tally) bool { return r.granted(t) || t.majority(t.no) }
	t := r.vote(decided, func(node int) error {
		defer close(c.voting[node])
		return r.ask(setIfFree(r.clients[node]), c)
	})
	switch {
	case r.granted(t):
		return nil
	case t.no > 0:
		return lockimpl.ErrBusy
	}
	return errors.Join(lockimpl.ErrNoQuorum, errors.Join(t.failures...))
}

// deleteAll waits for each node's SET, which would otherwise outlive its DEL.
func (r *redLock) deleteAll(_ context.Context, c *claim) error {
	answered := func(t tally) bool { return t.majority(t.yes + t.no) }
	t := r.vote(answered, func(node int) error {
		<-c.voting[node]
		return r.ask(asOwner(r.clients[node], deleteScript), c)
	})
	if !answered(t) {
		return errors.Join(t.failures...)
	}
	return orNotHeld(t.yes > 0, nil)
}

func (r *redLock) ask(request step, c *claim) error {
	ctx, cancel := context.WithTimeout(r.life, nodeTimeout)
	defer cancel()
	return request(ctx, c)
}

// vote leaves the nodes that have not answered to finish in the background.
func (r *redLock) vote(decided func(tally) bool, ask func(node int) error) tally {
	t := tally{nodes: len(r.clients)}
	answers := make(chan error, t.nodes)
	for node := range t.nodes {
		r.spawn(func() { answers <- ask(node) })
	}
	for pending := t.nodes; pending > 0 && !decided(t); pending-- {
		switch err := <-answers; {
		case err == nil:
			t.yes++
		case errors.Is(err, lockimpl.ErrBusy), errors.Is(err, lockimpl.ErrNotHeld):
			t.no++
		default:
			t.failures = append(t.failures, err)
		}
	}
	return t
}

func redLocks() []Lock {
	return []Lock{{
		Name: "redlock", Open: opener(newRedLock),
	}, {
		Name: "redlock-quorum-of-reachable", Kind: "quorums", Breaks: []string{"overlap"},
		Flaw:   "The majority is counted among the nodes that the client can reach, so one node can be enough.",
		Source: "https://github.com/SPSCommerce/redlock-py/pull/6",
		Open: opener(newRedLock, func(r *redLock) {
			r.granted = func(t tally) bool { return t.yes > (t.nodes-len(t.failures))/2 }
		}),
	}, {
		Name: "redlock-needs-every-answer", Kind: "quorums", Breaks: []string{"minority"},
		Flaw:   "An error from one node fails the try, even if a majority agreed.",
		Source: "https://github.com/leandromoreira/redlock-rb/issues/129",
		Open: opener(newRedLock, func(r *redLock) {
			r.granted = func(t tally) bool { return t.majority(t.yes) && t.yes+t.no == t.nodes }
		}),
	}, {
		Name: "redlock-no-validity-check", Kind: "quorums", Breaks: []string{"expired-grant"},
		Flaw:   "A majority grants the lock even if it took longer than the TTL to answer.",
		Source: "https://github.com/mike-marcacci/node-redlock/pull/369",
		Open: opener(newRedLock, func(r *redLock) {
			r.check = func(context.Context, *claim) error { return nil }
		}),
	}}
}
