package corpus

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

const heartbeat = 5 * time.Millisecond

// fair grants a key to the head of a queue. Each poll renews the waiter's ticket,
// and a waiter whose ticket expires loses its place.
type fair struct {
	*locker
	client     redis.UniversalClient
	ticketLife func(ttl time.Duration) time.Duration
}

// A ticket's key is the queue's, followed by the token. A poll that finds its own
// token sets the expiry again, since the lease counts from the latest poll.
var (
	pollScript = redis.NewScript(`
local holder = redis.call('get', KEYS[1])
if holder == ARGV[1] then return redis.call('pexpire', KEYS[1], ARGV[2]) end
redis.call('set', KEYS[2] .. ARGV[1], 1, 'px', ARGV[3])
if not redis.call('lpos', KEYS[2], ARGV[1]) then redis.call('rpush', KEYS[2], ARGV[1]) end
redis.call('pexpire', KEYS[2], ARGV[3])
while redis.call('exists', KEYS[2] .. redis.call('lindex', KEYS[2], 0)) == 0 do redis.call('lpop', KEYS[2]) end
if holder or redis.call('lindex', KEYS[2], 0) ~= ARGV[1] then return 0 end
redis.call('del', KEYS[2] .. redis.call('lpop', KEYS[2]))
redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
return 1`)
	withdrawScript = redis.NewScript(`
redis.call('del', KEYS[2] .. ARGV[1])
return redis.call('get', KEYS[1]) == ARGV[1] and redis.call('del', KEYS[1]) or 0`)
)

func queueKeys(c *claim) []string { return []string{c.key, c.key + ":queue:"} }

func newFair(target lockimpl.Target) *fair {
	f := &fair{client: target.Client()}
	f.ticketLife = func(ttl time.Duration) time.Duration { return min(ttl, 10*heartbeat) }
	f.locker = newLocker(f.queue, f.withdraw, f.client)
	return f
}

func (f *fair) queue(ctx context.Context, c *claim) error {
	for {
		c.start = time.Now()
		poll := pollScript.Run(ctx, f.client, queueKeys(c), c.token, c.ttl.Milliseconds(), f.ticketLife(c.ttl).Milliseconds())
		if taken, err := poll.Bool(); taken || err != nil {
			return err
		}
		time.Sleep(heartbeat)
	}
}

func (f *fair) withdraw(ctx context.Context, c *claim) error {
	return orNotHeld(withdrawScript.Run(ctx, f.client, queueKeys(c), c.token).Bool())
}

func fairLocks() []Lock {
	return []Lock{{
		Name: "fair", Open: opener(newFair),
	}, {
		Name: "fair-dead-waiter-stays", Kind: "waiting", Breaks: []string{"stuck"},
		Flaw:   "A ticket lasts far longer than the TTL, so a waiter that dies blocks the queue.",
		Source: "https://github.com/redisson/redisson/issues/4595",
		Open: opener(newFair, func(f *fair) {
			f.ticketLife = func(time.Duration) time.Duration { return time.Hour }
		}),
	}, {
		Name: "fair-quitter-keeps-place", Kind: "waiting", Breaks: []string{"orphan", "missed-wakeup"},
		Flaw:   "A waiter that gives up keeps its place for a TTL, and no one behind it gets the free lock.",
		Source: "https://github.com/amphp/redis/issues/61",
		Open: opener(newFair, func(f *fair) {
			f.ticketLife = func(ttl time.Duration) time.Duration { return ttl }
			f.free = asOwner(f.client, deleteScript)
		}),
	}}
}
