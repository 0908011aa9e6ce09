package corpus

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// hash keeps an owner and a count of its holds, as reentrant locks do. Its fencing
// token is the server's clock in microseconds, which no loss of keys sets back.
type hash struct {
	*locker
	client redis.UniversalClient
	script *redis.Script
}

const (
	fenceFromClock = `time[1] * 1000000 + time[2]`
	fenceFromHash  = `redis.call('hincrby', KEYS[1], 'fence', 1)`
)

// enterScript makes a script that returns the fencing token, or 0 if the key is
// busy. count is the command that applies ARGV[3] to the holds.
func enterScript(fence, count string) *redis.Script {
	return redis.NewScript(`
local owner = redis.call('hget', KEYS[1], 'owner')
if owner and owner ~= ARGV[1] then return 0 end
if not owner then
	local time = redis.call('time')
	redis.call('hset', KEYS[1], 'owner', ARGV[1], 'fence', ` + fence + `)
end
redis.call('` + count + `', KEYS[1], 'holds', ARGV[3])
redis.call('pexpire', KEYS[1], ARGV[2])
return redis.call('hget', KEYS[1], 'fence')`)
}

var exitScript = redis.NewScript(`
if redis.call('hget', KEYS[1], 'owner') ~= ARGV[1] then return 0 end
if redis.call('hincrby', KEYS[1], 'holds', -1) == 0 then redis.call('del', KEYS[1]) end
return 1`)

func newHash(target lockimpl.Target) *hash {
	h := &hash{client: target.Client(), script: enterScript(fenceFromClock, "hset")}
	h.locker = newLocker(h.enter, asOwner(h.client, exitScript), h.client)
	return h
}

func (h *hash) enter(ctx context.Context, c *claim) (err error) {
	c.fence, err = h.script.Run(ctx, h.client, []string{c.key}, c.token, c.ttl.Milliseconds(), 1).Uint64()
	return orBusy(c.fence != 0, err)
}

func hashLocks() []Lock {
	return []Lock{{
		Name: "hash", Open: opener(newHash),
	}, {
		Name: "hash-token-from-clock", Kind: "tokens", Breaks: []string{"overlap", "interference"},
		Flaw:   "The token is the time in milliseconds, so two clients that start together pass for one owner.",
		Source: "https://github.com/jefferyjob/go-redislock/pull/26",
		Open: opener(newHash, func(h *hash) {
			h.token = func() string { return strconv.FormatInt(time.Now().UnixMilli(), 10) }
		}),
	}, {
		Name: "hash-resend-counts-twice", Kind: "errors", Breaks: []string{"orphan"},
		Flaw:   "A try that is sent again after a lost reply counts as a second hold, which the release leaves behind.",
		Source: "https://github.com/redisson/redisson/issues/7367",
		Open:   opener(newHash, func(h *hash) { h.script = enterScript(fenceFromClock, "hincrby") }),
	}, {
		Name: "hash-fence-goes-with-key", Kind: "fencing", Breaks: []string{"fence"},
		Flaw:   "The fencing counter is a field of the lock's own record, so it starts again after a release.",
		Source: "https://github.com/johanhaleby/occurrent/pull/672",
		Open:   opener(newHash, func(h *hash) { h.script = enterScript(fenceFromHash, "hset") }),
	}, {
		Name: "hash-fence-is-random", Kind: "fencing", Breaks: []string{"fence"},
		Flaw:   "The fencing token is drawn at random, so it is unique but does not grow.",
		Source: "https://github.com/constructorfabric/gears-rust/pull/4863",
		Open: opener(newHash, func(h *hash) {
			h.take = func(ctx context.Context, c *claim) error {
				err := h.enter(ctx, c)
				c.fence = rand.Uint64()
				return err
			}
		}),
	}}
}

// unconfirmedLocks are flaws of a hash that waits for a replica.
func unconfirmedLocks() []Lock {
	return []Lock{{
		Name: "hashwait-other-connection", Kind: "replicas", Breaks: []string{"overlap"},
		Flaw:   "WAIT is sent on a connection kept for blocking commands, so it confirms earlier writes and not the lock's.",
		Source: "https://github.com/ghostdogpr/sage/pull/173",
		Open:   openWaitingElsewhere,
	}, {
		Name: "hashwait-retry-reenters", Kind: "replicas", Breaks: []string{"orphan"},
		Flaw:   "A try that no replica confirmed is repeated as a second hold, and only one hold is ever given up.",
		Source: "https://github.com/redisson/redisson/issues/4822",
		Open:   opener(newHash, func(h *hash) { h.take = h.enterUntilConfirmed }),
	}}
}

func waitForReplica(c *claim) []any { return []any{"wait", 1, max(c.ttl.Milliseconds()/4, 1)} }

func orUnconfirmed(replicas int, err error) error {
	if err != nil || replicas == 0 {
		return errors.Join(errUnconfirmed, err)
	}
	return nil
}

func openWaitingElsewhere(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
	h := newHash(target)
	blocking := target.Client()
	h.clients = append(h.clients, blocking)
	// Connect now: on Redis 7.0 a handshake after the write would make WAIT cover it.
	if err := blocking.Ping(ctx).Err(); err != nil {
		return nil, errors.Join(err, h.Close())
	}
	h.take = func(ctx context.Context, c *claim) error {
		if err := h.enter(ctx, c); err != nil {
			return err
		}
		return orUnconfirmed(blocking.Do(ctx, waitForReplica(c)...).Int())
	}
	return h, nil
}

func (h *hash) enterUntilConfirmed(ctx context.Context, c *claim) error {
	err := h.enterAndWait(ctx, c, 1)
	if errors.Is(err, errUnconfirmed) {
		return h.enterAndWait(ctx, c, 2)
	}
	return err
}

func (h *hash) enterAndWait(ctx context.Context, c *claim, holds int) (err error) {
	pipeline := h.client.Pipeline()
	enter := h.script.Eval(ctx, pipeline, []string{c.key}, c.token, c.ttl.Milliseconds(), holds)
	wait := pipeline.Do(ctx, waitForReplica(c)...)
	_, _ = pipeline.Exec(ctx) // Each command has its own error.
	if c.fence, err = enter.Uint64(); c.fence == 0 {
		return orBusy(false, err)
	}
	return orUnconfirmed(wait.Int())
}
