package corpus

import (
	"context"
	"errors"

	"github.com/lockbench/lockbench/lockimpl"
)

// renewedRedLock keeps its lease for as long as a majority of nodes extend it.
type renewedRedLock struct {
	*renewer
	nodes *redLock
}

func newRenewedRedLock(target lockimpl.Target) *renewedRedLock {
	nodes := newRedLock(target)
	r := &renewedRedLock{renewer: &renewer{locker: nodes.locker}, nodes: nodes}
	r.extend = func(_ context.Context, c *claim) error { return r.extendAll(c, func() {}) }
	r.await = func(ctx context.Context, c *claim) error {
		return r.within(ctx, func() error { return r.extend(ctx, c) })
	}
	return r
}

// extendAll calls onFailure for each node that gives no answer.
func (r *renewedRedLock) extendAll(c *claim, onFailure func()) error {
	decided := func(t tally) bool { return t.majority(t.yes) || t.majority(t.no) }
	t := r.nodes.vote(decided, func(node int) error {
		err := r.nodes.ask(asOwner(r.clients[node], extendScript), c)
		if err != nil && !errors.Is(err, lockimpl.ErrNotHeld) {
			r.spawn(onFailure)
		}
		return err
	})
	switch {
	case t.majority(t.yes):
		return nil
	case t.no > 0:
		return lockimpl.ErrNotHeld
	}
	return lockimpl.ErrNoQuorum
}

func renewedRedLocks() []Lock {
	return []Lock{{
		Name: "redrenew", Open: opener(newRenewedRedLock),
	}, {
		Name: "redrenew-error-releases", Kind: "quorums", Breaks: []string{"overlap"},
		Flaw:   "An error from one node during a renewal releases the key on all, though a majority extended it.",
		Source: "https://github.com/go-redsync/redsync/pull/151",
		Open: opener(newRenewedRedLock, func(r *renewedRedLock) {
			r.extend = func(ctx context.Context, c *claim) error {
				return r.extendAll(c, func() { _ = r.free(ctx, c) })
			}
		}),
	}, {
		Name: "redrenew-fractional-quorum", Kind: "quorums", Breaks: []string{"minority"},
		Flaw:   "The quorum is N/2+1 without rounding down, which is all three of three nodes.",
		Source: "https://github.com/ronnylt/redlock-php/pull/16",
		Open: opener(newRenewedRedLock, func(r *renewedRedLock) {
			r.nodes.granted = func(t tally) bool { return float64(t.yes) >= float64(t.nodes)/2+1 }
		}),
	}, {
		Name: "redrenew-no-node-timeout", Kind: "quorums", Breaks: []string{"minority"},
		Flaw:   "The nodes are asked in turn with the client's default timeout, so a silent one uses up the TTL of every try.",
		Source: "https://github.com/antirez/redlock-rb/issues/3",
		Open:   opener(newRenewedRedLock, func(r *renewedRedLock) { r.take = r.setInTurn }),
	}}
}

func (r *renewedRedLock) setInTurn(_ context.Context, c *claim) error {
	ended := make(chan struct{})
	defer close(ended)
	t := tally{nodes: len(r.clients)}
	for _, client := range r.clients {
		c.voting = append(c.voting, ended)
		if setIfFree(client)(r.life, c) == nil {
			t.yes++
		}
	}
	return orBusy(t.majority(t.yes), nil)
}
