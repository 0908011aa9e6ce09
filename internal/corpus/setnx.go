package corpus

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// setNX takes a key with SET NX, and then draws a fencing token in a script that
// runs only while the key is still its own.
type setNX struct {
	*locker
	client         redis.UniversalClient
	keepFor        time.Duration
	set, drawFence step
}

var fenceScript = ifOwner(`
local fence = redis.call('incr', KEYS[2])
if fence == 1 and ARGV[2] ~= '0' then redis.call('pexpire', KEYS[2], ARGV[2]) end
return fence`)

func counterKey(c *claim) string { return c.key + ":fence" }

func newSetNX(target lockimpl.Target) *setNX {
	client := target.Client()
	s := &setNX{client: client, keepFor: target.KeepFor, set: setIfFree(client)}
	s.locker = newLocker(s.setAndDraw, asOwner(client, deleteScript), client)
	s.drawFence = func(ctx context.Context, c *claim) (err error) {
		keys := []string{c.key, counterKey(c)}
		c.fence, err = fenceScript.Run(ctx, client, keys, c.token, s.keepFor.Milliseconds()).Uint64()
		return orBusy(c.fence != 0, err)
	}
	return s
}

func (s *setNX) setAndDraw(ctx context.Context, c *claim) error {
	if err := s.set(ctx, c); err != nil {
		return err
	}
	return s.drawFence(ctx, c)
}

func setNXLocks() []Lock {
	return []Lock{{
		Name: "setnx", Open: opener(newSetNX),
	}, {
		Name: "setnx-release-without-token", Kind: "tokens", Breaks: []string{"interference", "overlap"},
		Flaw:   "Release is a plain DEL, so a late one removes the next holder's key.",
		Source: "https://github.com/laravel/framework/issues/26213",
		Open:   opener(newSetNX, func(s *setNX) { s.release = s.delete }),
	}, {
		Name: "setnx-get-then-del", Kind: "tokens", Breaks: []string{"interference", "overlap"},
		Flaw:   "Release checks the token and deletes in two commands, and the key can pass on between them.",
		Source: "https://github.com/spring-projects/spring-integration/issues/8699",
		Open:   opener(newSetNX, func(s *setNX) { s.release = s.getThenDelete }),
	}, {
		Name: "setnx-token-per-instance", Kind: "tokens", Breaks: []string{"interference", "overlap"},
		Flaw:   "The clients of one instance share a token, so one can remove another's key.",
		Source: "https://github.com/mlanett/redis-lock/issues/20",
		Open: opener(newSetNX, func(s *setNX) {
			token := s.token()
			s.token = func() string { return token }
		}),
	}, {
		Name: "setnx-no-cleanup", Kind: "errors", Breaks: []string{"orphan"},
		Flaw:   "A try that fails is not undone, though its SET may have taken the key.",
		Source: "https://github.com/simstudioai/sim/pull/7680",
		Open:   opener(newSetNX, func(s *setNX) { s.undo = func(context.Context, *claim, error) {} }),
	}, {
		Name: "setnx-then-expire", Kind: "expiry", Breaks: []string{"stuck"},
		Flaw:   "The expiry is set by a second command, so a client that is cut off before it leaves the key for ever.",
		Source: "https://github.com/laravel/horizon/issues/1738",
		Open:   opener(newSetNX, func(s *setNX) { s.set = s.setThenExpire }),
	}, {
		Name: "setnx-fence-overwrites", Kind: "fencing", Breaks: []string{"interference", "overlap"},
		Flaw:   "After drawing its fencing token it writes the key again with SET XX, which may by then be someone else's.",
		Source: "https://github.com/aprin-labs/archimedes/pull/1046",
		Open:   opener(newSetNX, rewriteAfterFence),
	}, {
		Name: "setnx-fence-read-first", Kind: "fencing", Breaks: []string{"fence"},
		Flaw:   "The fencing token is one more than a counter read before the key was taken, so two grants can share it.",
		Source: "https://github.com/coalesce-labs/catalyst/issues/3244",
		Open:   opener(newSetNX, func(s *setNX) { s.take = s.readCounterThenSet }),
	}}
}

func (s *setNX) delete(ctx context.Context, c *claim) error {
	removed, err := s.client.Del(ctx, c.key).Result()
	return orNotHeld(removed == 1, err)
}

func (s *setNX) getThenDelete(ctx context.Context, c *claim) error {
	token, err := s.client.Get(ctx, c.key).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	if token != c.token {
		return lockimpl.ErrNotHeld
	}
	return s.delete(ctx, c)
}

func (s *setNX) setThenExpire(ctx context.Context, c *claim) error {
	if err := orBusy(s.client.SetNX(ctx, c.key, c.token, 0).Result()); err != nil {
		return err
	}
	return s.client.PExpire(ctx, c.key, c.ttl).Err()
}

func rewriteAfterFence(s *setNX) {
	draw := s.drawFence
	s.drawFence = func(ctx context.Context, c *claim) error {
		if err := draw(ctx, c); err != nil {
			return err
		}
		return orBusy(s.client.SetXX(ctx, c.key, c.token, c.ttl).Result())
	}
}

func (s *setNX) readCounterThenSet(ctx context.Context, c *claim) error {
	last, err := s.client.Get(ctx, counterKey(c)).Uint64()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	if err := s.set(ctx, c); err != nil {
		return err
	}
	c.fence = last + 1
	return s.client.Set(ctx, counterKey(c), c.fence, s.keepFor).Err()
}
