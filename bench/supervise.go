package bench

import (
	"context"
	"errors"
	"time"
)

// supervise waits for the clients' work, but never for ever: a lock may ignore
// its deadlines.
func (r *run) supervise(work func(), limit time.Duration) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		r.abortOnPanic(work)()
	}()
	wait := func() { <-done }
	if finishes(r.ctx, wait, limit) {
		return
	}
	r.abort(errors.New("a client is stuck: the lock or the store did not return by its context's deadline"))
	if !finishes(context.Background(), wait, grace) {
		_ = r.lockers.close() // the run has its error
		finishes(context.Background(), wait, grace)
	}
}

// finishes reports whether wait returns within limit, and before ctx ends.
func finishes(ctx context.Context, wait func(), limit time.Duration) bool {
	done := make(chan struct{})
	go func() {
		defer close(done)
		wait()
	}()
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}
