package lockimpl

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// The queue is a list of tokens, KEYS[2]. A release reserves the key for the
// first waiter, for a short grace, and tells its instance. The waiter then
// claims the key for its whole TTL. A waiter whose instance no longer listens is
// passed over at once, and one that is frozen costs the others one grace.
//
// A token starts with its instance's id, which names the instance's channel.
const (
	channelPrefix = "lb:turn:"
	idLength      = 8
	minGrace      = 200 * time.Millisecond

	// passOn returns the token for which the key is now reserved. It stops at the
	// caller's own, and returns nil if nobody waits.
	passOn = `
local function pass_on()
  while true do
    local waiter = redis.call('lpop', KEYS[2])
    if not waiter then return nil end
    if waiter == ARGV[1] or redis.call('publish', '` + channelPrefix + `' .. waiter:sub(1, 8), waiter) > 0 then
      redis.call('set', KEYS[1], waiter, 'px', ARGV[3])
      return waiter
    end
  end
end`
)

var (
	// KEYS[3] is the fencing counter. ARGV[2..6] are the TTL, the grace, whether
	// to fence, whether the caller has queued before, and the counter's life. It
	// returns the fencing token or 1 for a grant, and else minus the number of
	// waiters ahead.
	queueTakeScript = driver.NewScript(passOn + `
local holder = redis.call('get', KEYS[1]) or pass_on()
if not holder or holder == ARGV[1] then
  redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
  if ARGV[4] ~= '1' then return 1 end
  ` + returnFence("KEYS[3]", "ARGV[6]") + `
end
local ahead = ARGV[5] == '1' and redis.call('lpos', KEYS[2], ARGV[1]) or redis.call('rpush', KEYS[2], ARGV[1]) - 1
redis.call('pexpire', KEYS[2], 60000)
return -ahead`)

	// It serves both a release and a waiter that gives up.
	queueGiveScript = driver.NewScript(passOn + `
if redis.call('get', KEYS[1]) ~= ARGV[1] then
  redis.call('lrem', KEYS[2], 1, ARGV[1])
  return 0
end
if not pass_on() then redis.call('del', KEYS[1]) end
return 1`)
)

// queue wakes one instance's waiters when their turn comes.
type queue struct {
	closed context.Context
	id     [idLength]byte
	grace  time.Duration

	mu        sync.Mutex
	waiters   map[[tokenLength]byte]chan struct{}
	listening map[*driver.Node]chan struct{} // closed once the subscription stands
}

// newQueue takes the longest that a command should need, which the grace must
// allow for.
func newQueue(closed context.Context, nodeTimeout time.Duration) *queue {
	q := &queue{
		closed: closed, grace: max(minGrace, nodeTimeout),
		waiters: map[[tokenLength]byte]chan struct{}{}, listening: map[*driver.Node]chan struct{}{},
	}
	token := newToken()
	copy(q.id[:], token[:])
	return q
}

// Queues tells the runner that Acquire waits its turn.
func (l *redisLock) Queues() bool { return l.queue != nil }

// wait returns nil once c has the key.
func (q *queue) wait(ctx context.Context, c *claim) error {
	copy(c.token[:], q.id[:])
	turn := make(chan struct{}, 1)
	q.mu.Lock()
	q.waiters[c.token] = turn
	q.mu.Unlock()
	defer func() {
		q.mu.Lock()
		delete(q.waiters, c.token)
		q.mu.Unlock()
	}()
	for {
		select {
		case <-q.listen(c.lock.router.For(c.keys[0])):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := c.attempt(ctx); !errors.Is(err, ErrBusy) || c.take.Abandoned() {
			return err
		}
		c.queued = true
		// Nobody is told when a key expires, so waiters try again now and then, and
		// less often the further back they are.
		ahead := -c.reply
		select {
		case <-turn:
		case <-time.After(min(q.grace*time.Duration(1+ahead/16), 10*time.Second)):
		case <-ctx.Done():
			return errors.Join(ErrBusy, ctx.Err())
		}
	}
}

// listen subscribes on node, once. The channel closes when that has succeeded
// or failed; without a subscription a waiter only loses its place.
func (q *queue) listen(node *driver.Node) <-chan struct{} {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.listening[node] == nil {
		ready := make(chan struct{})
		q.listening[node] = ready
		go func() {
			q.receive(node.Client, sync.OnceFunc(func() { close(ready) }))
			q.mu.Lock()
			defer q.mu.Unlock()
			delete(q.listening, node)
		}()
	}
	return q.listening[node]
}

// receive returns when the subscription breaks. The next waiter makes another.
func (q *queue) receive(client *redis.Client, ready func()) {
	defer ready()
	sub := client.Subscribe(q.closed, channelPrefix+string(q.id[:]))
	defer sub.Close()
	defer context.AfterFunc(q.closed, func() { _ = sub.Close() })() // a read ignores its context's end
	for {
		received, err := sub.Receive(q.closed)
		if err != nil {
			return
		}
		ready()
		if message, ok := received.(*redis.Message); ok && len(message.Payload) == tokenLength {
			q.mu.Lock()
			select {
			case q.waiters[[tokenLength]byte([]byte(message.Payload))] <- struct{}{}:
			default:
			}
			q.mu.Unlock()
		}
	}
}
