package lockimpl

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

const (
	tokenLength = 22 // 128 random bits in base64

	// releaseTimeout bounds a release whose caller set no deadline, or has gone.
	releaseTimeout = 5 * time.Second
	// maxAckWait outlasts the second that everysec can take to sync.
	maxAckWait = 2 * time.Second
)

// claim is one bid for a key, and the Lease if it is granted. Its commands point
// at its fields, so a recycled claim makes a cycle without allocating.
type claim struct {
	lock  *redisLock
	keys  []string // the key's name on each node that votes
	token [tokenLength]byte
	ttl   time.Duration
	ttlMS int64

	fenceKey, queueKey string
	queued             bool // an earlier attempt has joined the queue

	take driver.Round
	look driver.Round // getdel's GET
	give driver.Round

	until time.Time
	reply int64 // of the script that takes the key, if one does
}

func newClaim(l *redisLock) *claim {
	c := &claim{lock: l, keys: make([]string, l.votes)}
	ctx, token := context.Background(), c.token[:]
	switch {
	case l.Queue:
		c.script(&c.take, queueTakeScript, []*string{&c.queueKey, &c.fenceKey}, &c.ttlMS, l.queue.grace.Milliseconds(), l.Fence, &c.queued)
	case l.Fence:
		c.script(&c.take, fenceScript, []*string{&c.fenceKey}, &c.ttlMS)
	default:
		c.fill(&c.take, func(key *string) redis.Cmder {
			return redis.NewBoolCmd(ctx, "set", key, token, "px", &c.ttlMS, "nx")
		})
	}
	switch {
	case l.Queue:
		c.script(&c.give, queueGiveScript, []*string{&c.queueKey}, &c.ttlMS, l.queue.grace.Milliseconds())
	case l.Algorithm == Del || l.Algorithm == GetDel:
		c.fill(&c.look, func(key *string) redis.Cmder { return redis.NewStringCmd(ctx, "get", key) })
		c.fill(&c.give, func(key *string) redis.Cmder { return redis.NewIntCmd(ctx, "del", key) })
	default:
		c.script(&c.give, releaseScript, nil)
	}
	c.give.MustSend = true
	return c
}

func (c *claim) fill(round *driver.Round, command func(key *string) redis.Cmder) {
	round.Calls = make([]driver.Call, len(c.keys))
	for i := range round.Calls {
		round.Calls[i].Cmd = command(&c.keys[i])
	}
}

// script makes round run script on the lock's key and moreKeys, with the token
// and moreArgs.
func (c *claim) script(round *driver.Round, script *driver.Script, moreKeys []*string, moreArgs ...any) {
	round.Script = script
	c.fill(round, func(key *string) redis.Cmder {
		args := []any{"evalsha", script.SHA, 1 + len(moreKeys), key}
		for _, more := range moreKeys {
			args = append(args, more)
		}
		return redis.NewIntCmd(context.Background(), append(append(args, c.token[:]), moreArgs...)...)
	})
}

func (c *claim) reset(key string, ttl time.Duration) {
	l := c.lock
	c.keys[0] = key
	if l.Algorithm == RedLock {
		for i, shard := range l.router.Shards() {
			c.keys[i] = key + shard.Tag
		}
	}
	if l.Fence || l.Queue {
		c.fenceKey, c.queueKey, c.queued = sibling(key, fenceMark), sibling(key, queueMark), false
	}
	c.ttl, c.ttlMS = ttl, ttl.Milliseconds()
	if l.acks() {
		// Half the node's time, so that "not confirmed" arrives before a timeout.
		c.take.Ack = min(cmp.Or(l.NodeTimeout/2, maxAckWait), ttl/2)
	}
	c.token = newToken()
}

// newToken draws on the runtime's ChaCha8 generator, which the system seeds.
func newToken() (token [tokenLength]byte) {
	var random [16]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	binary.LittleEndian.PutUint64(random[8:], rand.Uint64())
	base64.RawURLEncoding.Encode(token[:], random[:])
	return token
}

// run sends round to the nodes that now have the key.
func (c *claim) run(ctx context.Context, round *driver.Round, timeout time.Duration) {
	if router := c.lock.router; c.lock.Algorithm == RedLock {
		for i, shard := range router.Shards() {
			round.Calls[i].Node = router.Master(shard)
		}
	} else {
		round.Calls[0].Node = router.For(c.keys[0])
	}
	round.Run(ctx, timeout)
}

// tally is the nodes' answers to a round.
type tally struct {
	yes, no int
	err     error // of a node that gave neither
}

func count(round *driver.Round) (t tally) {
	for i := range round.Calls {
		call := &round.Calls[i]
		switch err := call.Err(); {
		case err != nil:
			t.err = err
		case agreed(call.Cmd):
			t.yes++
		default:
			t.no++
		}
	}
	return t
}

func agreed(cmd redis.Cmder) bool {
	if set, ok := cmd.(*redis.BoolCmd); ok {
		return set.Val()
	}
	return cmd.(*redis.IntCmd).Val() > 0
}

// attempt bids once.
func (c *claim) attempt(ctx context.Context) error {
	l := c.lock
	start := time.Now()
	c.run(ctx, &c.take, l.NodeTimeout)
	c.until = c.validFrom(start)
	t := count(&c.take)
	if t.err == nil && c.take.Script != nil {
		c.reply = c.take.Calls[0].Cmd.(*redis.IntCmd).Val()
	}
	switch {
	case t.yes >= l.quorum():
		// The plain locks trust SET, however late its reply comes.
		if (l.Algorithm == RedLock || l.acks()) && l.Flaw != NoValidityCheck && time.Until(c.until) <= 0 {
			return fmt.Errorf("%w: the lease ran out while it was being acquired", ErrNoQuorum)
		}
		return nil
	case t.yes+t.no >= l.quorum():
		return ErrBusy
	case errors.Is(ctx.Err(), context.Canceled):
		return ctx.Err()
	case l.Algorithm == RedLock:
		return fmt.Errorf("%w: %d of %d nodes answered: %w", ErrNoQuorum, t.yes+t.no, l.votes, t.err)
	}
	return outcome(t.err)
}

// validFrom is the end of a lease that was asked for at start. RedLock allows
// for clocks that differ in rate by 1%, and for Redis's coarse expiry.
func (c *claim) validFrom(start time.Time) time.Time {
	if c.lock.Algorithm == RedLock {
		return start.Add(c.ttl - c.ttl/100 - 2*time.Millisecond)
	}
	return start.Add(c.ttl)
}

// mayHold reports whether a failed attempt may have left the key on some node.
func (c *claim) mayHold() bool {
	for i := range c.take.Calls {
		call := &c.take.Calls[i]
		err := call.Err()
		if err == nil && agreed(call.Cmd) || err != nil && !refused(err) && !errors.Is(err, driver.ErrNotSent) {
			return true
		}
	}
	return false
}

func (c *claim) Until() time.Time { return c.until }

func (c *claim) Fence() uint64 {
	if !c.lock.Fence {
		return 0
	}
	return uint64(c.reply)
}

// Release is sent even if ctx has ended.
func (c *claim) Release(ctx context.Context) error {
	defer c.recycle()
	return c.release(ctx)
}

func (c *claim) release(ctx context.Context) error {
	l := c.lock
	timeout := l.NodeTimeout
	if _, bounded := ctx.Deadline(); !bounded || ctx.Err() != nil {
		ctx, timeout = context.WithoutCancel(ctx), cmp.Or(timeout, releaseTimeout)
	}
	if l.Algorithm == GetDel {
		c.run(ctx, &c.look, timeout)
		call := &c.look.Calls[0]
		if err := call.Err(); errors.Is(err, redis.Nil) || err == nil && call.Cmd.(*redis.StringCmd).Val() != string(c.token[:]) {
			return ErrNotHeld
		} else if err != nil {
			return outcome(err)
		}
	}
	c.run(ctx, &c.give, timeout)
	return c.verdict(count(&c.give))
}

// verdict is the result of a release or a renewal.
func (c *claim) verdict(t tally) error {
	switch {
	case t.yes >= c.lock.quorum():
		return nil
	case t.no > c.lock.votes-c.lock.quorum():
		return ErrNotHeld
	}
	return outcome(t.err)
}

func (c *claim) recycle() {
	if !c.take.Abandoned() && !c.look.Abandoned() && !c.give.Abandoned() {
		c.lock.spare.Put(c)
	}
}
