package corpus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// stamped keeps the holder's deadline in the value, by the clients' one clock, and
// changes the key under WATCH. It needs neither scripts nor expiry.
type stamped struct {
	*locker
	client  *redis.Client
	keepFor time.Duration
}

func newStamped(target lockimpl.Target) *stamped {
	options := target.Options(target.Addrs[0])
	options.MaxRetries = -1 // No part of a transaction may be sent twice.
	s := &stamped{client: redis.NewClient(options), keepFor: target.KeepFor}
	s.locker = newLocker(s.setIfLapsed, s.deleteIfOwn, s.client)
	return s
}

// stampAt has a fixed width, so that stamps sort by time.
func stampAt(t time.Time) string { return fmt.Sprintf("%020d", t.UnixMicro()) }
func stamp(c *claim) string      { return stampAt(c.start.Add(c.ttl)) + ":" + c.token }

// lapsed is also true of the empty value of a missing key.
func lapsed(value string) bool { return value < stampAt(time.Now()) }

func (s *stamped) setIfLapsed(ctx context.Context, c *claim) error {
	set := []any{"set", c.key, stamp(c)}
	if s.keepFor != 0 {
		set = append(set, "px", s.keepFor.Milliseconds())
	}
	return orBusy(s.change(ctx, c.key, lapsed, set))
}

func (s *stamped) deleteIfOwn(ctx context.Context, c *claim) error {
	own := func(value string) bool { return value == stamp(c) }
	return orNotHeld(s.change(ctx, c.key, own, []any{"del", c.key}))
}

// change runs a command if the key's value allows it. It waits for the reply to
// MULTI, since the command would run unguarded after one that was refused.
func (s *stamped) change(ctx context.Context, key string, allows func(string) bool, command []any) (done bool, err error) {
	ctx = context.WithoutCancel(ctx)
	conn := s.client.Conn()
	defer func() {
		if err != nil {
			conn.Do(ctx, "discard") // If this fails too, so does the connection's next WATCH.
		}
		_ = conn.Close()
	}()
	for {
		if err := conn.Do(ctx, "watch", key).Err(); err != nil {
			return false, err
		}
		value, err := orEmpty(conn.Get(ctx, key).Result())
		if err != nil || !allows(value) {
			return false, errors.Join(err, conn.Do(ctx, "unwatch").Err())
		}
		for _, queued := range [][]any{{"multi"}, command} {
			if err := conn.Do(ctx, queued...).Err(); err != nil {
				return false, err
			}
		}
		if err := conn.Do(ctx, "exec").Err(); !errors.Is(err, redis.Nil) {
			return err == nil, err
		}
	}
}

func stampedLocks() []Lock {
	return []Lock{{
		Name: "watch", Open: opener(newStamped),
	}, {
		Name: "watch-takeover-by-getset", Kind: "expiry", Breaks: []string{"interference", "overlap"},
		Flaw:   "A lapsed key is taken over with GETSET, so the loser of that race overwrites the winner's value.",
		Source: "https://github.com/abelaska/jedis-lock/issues/8",
		Open:   opener(newStamped, func(s *stamped) { s.take = s.setOrTakeOver(s.swap) }),
	}, {
		Name: "watch-takeover-by-delete", Kind: "expiry", Breaks: []string{"interference", "overlap"},
		Flaw:   "Each client that sees a lapsed key deletes it and tries again, so the second deletes the first one's key.",
		Source: "https://github.com/phpnode/YiiRedis/pull/18",
		Open:   opener(newStamped, func(s *stamped) { s.take = s.setOrTakeOver(s.deleteAndSet) }),
	}}
}

func (s *stamped) set(ctx context.Context, c *claim) error {
	return orBusy(s.client.SetNX(ctx, c.key, stamp(c), s.keepFor).Result())
}

// setOrTakeOver passes takeOver the lapsed value that it read.
func (s *stamped) setOrTakeOver(takeOver func(context.Context, *claim, string) error) step {
	return func(ctx context.Context, c *claim) error {
		if err := s.set(ctx, c); !errors.Is(err, lockimpl.ErrBusy) {
			return err
		}
		seen, err := orEmpty(s.client.Get(ctx, c.key).Result())
		if seen == "" || !lapsed(seen) {
			return orBusy(false, err)
		}
		return takeOver(ctx, c, seen)
	}
}

func (s *stamped) swap(ctx context.Context, c *claim, seen string) error {
	old, err := orEmpty(s.client.SetArgs(ctx, c.key, stamp(c), redis.SetArgs{Get: true, TTL: s.keepFor}).Result())
	return orBusy(old == seen, err)
}

func (s *stamped) deleteAndSet(ctx context.Context, c *claim, _ string) error {
	if err := s.client.Del(ctx, c.key).Err(); err != nil {
		return err
	}
	return s.set(ctx, c)
}
