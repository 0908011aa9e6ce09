// Package driver sends the built-in locks' commands through go-redis and hides
// nothing: a command that may have run is never sent again, every call ends by
// its deadline, a redirection is followed, and a node that comes back is used at
// once.
package driver

import (
	"context"
	"crypto/sha1"
	"encoding/hex"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Script is Lua source with the name that EVALSHA knows it by.
type Script struct{ Source, SHA string }

// NewScript names source.
func NewScript(source string) *Script {
	sum := sha1.Sum([]byte(source))
	return &Script{Source: source, SHA: hex.EncodeToString(sum[:])}
}

// Call is one command for one node.
type Call struct {
	// Node is where the call goes, and once it has ended, where it ran.
	Node *Node
	// Key finds the next node if this one turns the call away.
	Key string
	Cmd redis.Cmder

	redirects
	round *Round
	err   error
	done  atomic.Bool
}

// Err is how the call ended, or context.DeadlineExceeded if it has not. Cmd may
// be read only if it is nil.
func (c *Call) Err() error {
	if !c.done.Load() {
		return context.DeadlineExceeded
	}
	return c.err
}

func (c *Call) finish(err error) {
	round := c.round
	c.err = err
	c.done.Store(true)
	if round.pending.Add(-1) == 0 {
		round.done <- struct{}{}
	}
}

// Round is one command sent to some nodes at once. It can be run again and
// again, which is what keeps a lock cycle free of allocation.
type Round struct {
	Calls []Call
	// Script is set if the calls are EVALSHA, so that they survive NOSCRIPT.
	Script *Script
	// Ack, if not 0, is how long each node may take to confirm the write.
	Ack time.Duration
	// MustSend keeps the calls queued when their caller has stopped waiting.
	// Releases need that; a late acquire would only block others.
	MustSend bool

	deadline  time.Time // zero: none
	pending   atomic.Int32
	abandoned atomic.Bool
	done      chan struct{}
	timer     *time.Timer
}

// Run sends the calls and waits until all have ended, ctx ends, or timeout
// passes (0: no limit). In the last two cases the round is Abandoned.
func (r *Round) Run(ctx context.Context, timeout time.Duration) {
	r.deadline, _ = ctx.Deadline()
	if timeout > 0 {
		if limit := time.Now().Add(timeout); r.deadline.IsZero() || limit.Before(r.deadline) {
			r.deadline = limit
		}
	}
	if r.done == nil {
		r.done = make(chan struct{}, 1)
	}
	r.pending.Store(int32(len(r.Calls)))
	for i := range r.Calls {
		r.Calls[i].round = r
		r.Calls[i].redirects = redirects{}
		r.Calls[i].done.Store(false)
	}
	// Only a deadline can end a read that the caller makes itself.
	if len(r.Calls) == 1 && !r.deadline.IsZero() && r.Calls[0].Node.sendInline(ctx, &r.Calls[0]) {
		select {
		case <-r.done:
		default: // It was redirected.
			r.wait(ctx, max(time.Until(r.deadline), time.Nanosecond))
		}
		return
	}
	for i := range r.Calls {
		r.Calls[i].Node.submit(&r.Calls[i])
	}
	r.wait(ctx, timeout)
}

func (r *Round) wait(ctx context.Context, timeout time.Duration) {
	var expired <-chan time.Time
	if timeout > 0 {
		if r.timer == nil {
			r.timer = time.NewTimer(timeout)
		} else {
			r.timer.Reset(timeout)
		}
		defer r.timer.Stop()
		expired = r.timer.C
	}
	select {
	case <-r.done:
		return
	case <-ctx.Done():
	case <-expired:
	}
	r.abandoned.Store(true)
}

// Abandoned reports whether Run left calls in flight. Such a round, and
// whatever its commands point to, must not be changed or run again.
func (r *Round) Abandoned() bool { return r.abandoned.Load() }

// Drain waits for the calls of an abandoned round. Call it at most once.
func (r *Round) Drain() {
	if r.Abandoned() {
		<-r.done
	}
}
