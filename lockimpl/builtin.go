package lockimpl

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// closeGrace is how long Close waits for releases that nobody is waiting for.
const closeGrace = time.Second

// redisLock is every built-in lock that uses Redis. A lock on one master is the
// case of one vote, and a quorum of one.
type redisLock struct {
	Config
	router *driver.Router
	votes  int
	// counterMS is how long a fencing counter lasts. 0 is for ever.
	counterMS int64
	queue     *queue    // nil unless Config.Queue
	spare     sync.Pool // of *claim
	// deleteIfEqual is the release of DelEx.
	deleteIfEqual conditionalDelete

	pending atomic.Int64 // releases that nobody waits for
	closed  context.Context
	close   context.CancelFunc
}

func newRedisLock(config Config, router *driver.Router, keepFor time.Duration) *redisLock {
	l := &redisLock{Config: config, router: router, votes: 1, counterMS: keepFor.Milliseconds()}
	l.closed, l.close = context.WithCancel(context.Background())
	if config.Algorithm == RedLock {
		l.votes = len(router.ReplicaSets())
	}
	if config.Queue {
		l.queue = newQueue(l.closed, config.NodeTimeout)
	}
	l.spare.New = func() any { return newClaim(l) }
	return l
}

// Votes is the number of masters that vote on a RedLock, and 0 for the other
// algorithms.
func (l *redisLock) Votes() int {
	if l.Algorithm != RedLock {
		return 0
	}
	return l.votes
}

func (l *redisLock) quorum() int { return l.votes/2 + 1 }

// Acquire makes one attempt, or with a queue waits for its turn.
func (l *redisLock) Acquire(ctx context.Context, key string, ttl time.Duration) (Lease, error) {
	if ttl < time.Millisecond || ttl%time.Millisecond != 0 {
		return nil, fmt.Errorf("%w: a TTL of %v; Redis takes whole milliseconds, from 1ms", ErrUnsupported, ttl)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := l.spare.Get().(*claim)
	c.reset(key, ttl)
	var err error
	if l.queue != nil {
		err = l.queue.wait(ctx, c)
	} else {
		err = c.attempt(ctx)
	}
	if err != nil {
		l.withdraw(ctx, c)
		return nil, err
	}
	if l.Renew {
		return renew(c), nil
	}
	return c, nil
}

// withdraw cleans up after a failed Acquire, on every node: one that did not
// answer may still have taken the key.
func (l *redisLock) withdraw(ctx context.Context, c *claim) {
	switch {
	case !l.checksToken() || l.Flaw == NoCleanup || l.queue == nil && !c.mayHold():
		c.recycle()
	case l.Algorithm == RedLock && l.NodeTimeout > 0 && ctx.Err() == nil:
		// The caller will try again, and should not meet its own votes.
		_ = c.Release(ctx)
	default:
		l.inBackground(func() { _ = c.Release(l.closed) })
	}
}

// inBackground does work that Close gives some time to finish.
func (l *redisLock) inBackground(work func()) {
	l.pending.Add(1)
	go func() {
		defer l.pending.Add(-1)
		work()
	}()
}

func (l *redisLock) Close() error {
	for giveUp := time.Now().Add(closeGrace); l.pending.Load() > 0 && time.Now().Before(giveUp); {
		time.Sleep(time.Millisecond)
	}
	l.close()
	return l.router.Close()
}

// outcome wraps a failed call's error in ErrNoQuorum or ErrUnknown, if either applies.
func outcome(err error) error {
	var network net.Error
	switch {
	case errors.Is(err, driver.ErrUnconfirmed):
		return fmt.Errorf("%w: %w", ErrNoQuorum, err)
	case errors.As(err, &network) && network.Timeout(), errors.Is(err, context.Canceled):
		return err
	case driver.Refused(err), errors.Is(err, driver.ErrNotSent):
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnknown, err)
}
