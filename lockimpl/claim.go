package lockimpl

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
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

// claim is one request for a key, and the Lease if it is granted. Its commands point
// at its fields, so a recycled claim makes a cycle without allocating.
type claim struct {
	lock  *redisLock
	keys  []string // the key's name on each node that votes
	token [tokenLength]byte
	ttl   time.Duration
	ttlMS int64

	fenceKey, queueKey string
	queued             bool // an earlier attempt has joined the queue

	take driver.Round // the acquire
	look driver.Round // getdel's GET
	give driver.Round // the release

	until time.Time
	reply int64 // of the script that takes the key, if one does
}

func newClaim(l *redisLock) *claim {
	c := &claim{lock: l, keys: make([]string, l.votes)}
	ctx, token := context.Background(), c.token[:]
	switch {
	case l.Queue:
		c.script(&c.take, queueTakeScript, []*string{&c.queueKey, &c.fenceKey}, &c.ttlMS, l.queue.grace.Milliseconds(), l.Fence, &c.queued, l.counterMS)
	case l.Fence:
		c.script(&c.take, fenceScript, []*string{&c.fenceKey}, &c.ttlMS, l.counterMS)
	default:
		c.fill(&c.take, func(key *string) redis.Cmder {
			return redis.NewBoolCmd(ctx, "set", key, token, "px", &c.ttlMS, "nx")
		})
	}
	if l.Algorithm == GetDel {
		c.fill(&c.look, func(key *string) redis.Cmder { return redis.NewStringCmd(ctx, "get", key) })
	}
	c.fillRelease(&c.give)
	return c
}

func (c *claim) fillRelease(round *driver.Round) {
	switch l := c.lock; {
	case l.Queue:
		c.script(round, queueGiveScript, []*string{&c.queueKey}, &c.ttlMS, l.queue.grace.Milliseconds())
	case l.Algorithm == DelEx:
		c.fill(round, func(key *string) redis.Cmder { return l.deleteIfEqual.command(key, c.token[:]) })
	case l.checksToken():
		c.script(round, releaseScript, nil)
	default:
		c.fill(round, func(key *string) redis.Cmder { return redis.NewIntCmd(context.Background(), "del", key) })
	}
	round.MustSend = true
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
		for i, replicaSet := range l.router.ReplicaSets() {
			c.keys[i] = key + replicaSet.Tag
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
		for i, replicaSet := range router.ReplicaSets() {
			round.Calls[i].Node, round.Calls[i].Key = router.Master(replicaSet), c.keys[i]
		}
	} else {
		round.Calls[0].Node, round.Calls[0].Key = router.For(c.keys[0]), c.keys[0]
	}
	round.Run(ctx, timeout)
}
