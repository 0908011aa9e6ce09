package corpus

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// claim is one try for a key.
type claim struct {
	key, token string
	ttl        time.Duration
	start      time.Time // before the first request

	fence  uint64          // 0 in a design with no fencing
	left   int64           // milliseconds that the holder had left, if a waiter was refused
	voting []chan struct{} // for each node of a RedLock, closed when its SET has ended
}

// validFrom is the end of a lease that was asked for at start. It allows for the
// drift of clocks, and for Redis's whole milliseconds.
func (c *claim) validFrom(start time.Time) time.Time {
	return start.Add(c.ttl - c.ttl/100 - time.Millisecond)
}

// step is a part of a lock that a flaw can replace.
type step func(ctx context.Context, c *claim) error

// locker is what all the designs share. Each supplies take and free.
type locker struct {
	token func() string
	// take returns ErrBusy if someone else has the key.
	take step
	// check may refuse a key that was taken.
	check step
	// free returns ErrNotHeld if the key is not the claim's.
	free step
	// undo follows every try that fails. Even a busy one may have taken the key,
	// since go-redis sends a command again when its reply is lost.
	undo func(ctx context.Context, c *claim, cause error)
	// release is what a holder calls.
	release step

	clients []redis.UniversalClient
	life    context.Context
	end     context.CancelFunc
	mu      sync.Mutex // orders spawn and Close
	spawned sync.WaitGroup
}

func newLocker(take, free step, clients ...redis.UniversalClient) *locker {
	l := &locker{token: rand.Text, take: take, check: checkValidity, free: free, clients: clients}
	l.release = func(ctx context.Context, c *claim) error { return l.free(ctx, c) }
	l.undo = func(ctx context.Context, c *claim, _ error) {
		_ = l.free(context.WithoutCancel(ctx), c) // If this fails too, the key expires.
	}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

func checkValidity(_ context.Context, c *claim) error {
	if time.Now().After(c.validFrom(c.start)) {
		return fmt.Errorf("the lease ended before it was granted: %w", lockimpl.ErrNoQuorum)
	}
	return nil
}

func (l *locker) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	c, err := l.try(ctx, key, ttl)
	if err != nil {
		return nil, err
	}
	return lease{l, c}, nil
}

// try returns its claim even if it fails.
func (l *locker) try(ctx context.Context, key string, ttl time.Duration) (*claim, error) {
	c := &claim{key: key, token: l.token(), ttl: ttl, start: time.Now()}
	err := l.take(ctx, c)
	if err == nil {
		err = errors.Join(ctx.Err(), l.check(ctx, c))
	}
	if err != nil {
		l.undo(ctx, c, err)
	}
	return c, err
}

// spawn runs work in a goroutine that Close waits for. The work must end soon
// after the locker's life, and once that is over it runs in the caller.
func (l *locker) spawn(work func()) {
	l.mu.Lock()
	alive := l.life.Err() == nil
	if alive {
		l.spawned.Go(work)
	}
	l.mu.Unlock()
	if !alive {
		work()
	}
}

func (l *locker) Close() error {
	l.mu.Lock()
	l.end()
	l.mu.Unlock()
	var err error
	for _, client := range l.clients {
		err = errors.Join(err, client.Close())
	}
	l.spawned.Wait()
	return err
}

// lease is a claim that was granted.
type lease struct {
	locker *locker
	*claim
}

func (l lease) Until() time.Time { return l.validFrom(l.start) }
func (l lease) Fence() uint64    { return l.fence }

func (l lease) Release(ctx context.Context) error {
	return l.locker.release(context.WithoutCancel(ctx), l.claim)
}
