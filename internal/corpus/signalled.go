package corpus

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	// longestBlock is within go-redis's read timeout.
	longestBlock = 3 * time.Second
	// blockingPool leaves connections for releases while waiters block.
	blockingPool = 256
)

// signalled blocks on a list that the holder fills when it releases. BLMOVE puts
// the signal back, so a waiter that loses its reply or gives up takes it from no one.
type signalled struct {
	*locker
	client redis.UniversalClient
}

var (
	signalScript = ifOwner(`
redis.call('rpush', KEYS[2], 'free')
redis.call('pexpire', KEYS[2], ARGV[2])
return redis.call('del', KEYS[1])`)
	timeLeftScript = ifOwner(`return redis.call('pttl', KEYS[1]) + 1`)
)

func signalKey(key, holder string) string { return key + ":signal:" + holder }

func newSignalled(target lockimpl.Target) *signalled {
	s := &signalled{client: target.Clients(blockingPool)[0]}
	s.locker = newLocker(setIfFree(s.client), s.deleteAndSignal, s.client)
	return s
}

func (s *signalled) deleteAndSignal(ctx context.Context, c *claim) error {
	keys := []string{c.key, signalKey(c.key, c.token)}
	return orNotHeld(signalScript.Run(ctx, s.client, keys, c.token, c.ttl.Milliseconds()).Bool())
}

func (s *signalled) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	for {
		held, err := s.locker.Acquire(ctx, key, ttl)
		if !errors.Is(err, lockimpl.ErrBusy) {
			return held, err
		}
		if err := s.outwaitHolder(ctx, key); err != nil {
			return nil, err
		}
	}
}

// outwaitHolder times the key's expiry itself, as Redis ends a block up to 100 ms late.
func (s *signalled) outwaitHolder(ctx context.Context, key string) error {
	holder, err := orEmpty(s.client.Get(ctx, key).Result())
	if holder == "" {
		return err
	}
	asked := time.Now()
	milliseconds, err := timeLeftScript.Run(ctx, s.client, []string{key}, holder).Int64()
	if milliseconds == 0 {
		return err
	}
	left := min(time.Duration(milliseconds)*time.Millisecond, longestBlock)
	held, cancel := context.WithDeadline(ctx, asked.Add(left))
	defer cancel()
	signal := signalKey(key, holder)
	err = s.within(held, func() error {
		// Redis may round down by a millisecond, and 0 would block for ever.
		return s.client.Do(held, "blmove", signal, signal, "left", "right", (left + time.Millisecond).Seconds()).Err()
	})
	if held.Err() != nil || errors.Is(err, redis.Nil) {
		return ctx.Err()
	}
	return err
}

func signalledLocks() []Lock {
	return []Lock{{
		Name: "signal", Open: opener(newSignalled),
	}, {
		Name: "signal-deleted-after-release", Kind: "waiting", Breaks: []string{"missed-wakeup"},
		Flaw:   "Release tidies its signal away, so a waiter that was refused but has not yet blocked never sees it.",
		Source: "https://github.com/ionelmc/python-redis-lock/issues/71",
		Open: opener(newSignalled, func(s *signalled) {
			s.release = func(ctx context.Context, c *claim) error {
				return errors.Join(s.free(ctx, c), s.client.Del(ctx, signalKey(c.key, c.token)).Err())
			}
		}),
	}}
}
