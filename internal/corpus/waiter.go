package corpus

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// waiter sleeps until a release is published or the holder's key is due to expire.
type waiter struct {
	*locker
	client redis.UniversalClient
	// unit is that of PTTL.
	unit time.Duration
	// onSubscribed says whether to try again once the subscription is confirmed.
	// Nothing else reveals a release that came just before it.
	onSubscribed bool
}

var (
	// takeOrTimeScript returns 0 if it took the key, and else the milliseconds
	// after which the key will have expired.
	takeOrTimeScript = redis.NewScript(`
if redis.call('set', KEYS[1], ARGV[1], 'nx', 'px', ARGV[2]) then return 0 end
return math.max(redis.call('pttl', KEYS[1]), 0) + 1`)
	publishScript = ifOwner(`redis.call('publish', KEYS[1], 'free') return redis.call('del', KEYS[1])`)
)

func newWaiter(target lockimpl.Target) *waiter {
	client := target.Client()
	take := func(ctx context.Context, c *claim) (err error) {
		c.left, err = takeOrTimeScript.Run(ctx, client, []string{c.key}, c.token, c.ttl.Milliseconds()).Int64()
		return orBusy(c.left == 0, err)
	}
	shared := newLocker(take, asOwner(client, publishScript), client)
	return &waiter{locker: shared, client: client, unit: time.Millisecond, onSubscribed: true}
}

func (w *waiter) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	c, err := w.try(ctx, key, ttl)
	if errors.Is(err, lockimpl.ErrBusy) {
		c, err = w.wait(ctx, c)
	}
	if err != nil {
		return nil, err
	}
	return lease{w.locker, c}, nil
}

// wait goes on after a claim was refused. The channel has the name of the key.
func (w *waiter) wait(ctx context.Context, c *claim) (*claim, error) {
	releases := w.client.Subscribe(ctx, c.key)
	hangUp := func() { _ = releases.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	defer context.AfterFunc(w.life, hangUp)()
	for {
		err := w.sleep(ctx, releases, c.start.Add(time.Duration(c.left)*w.unit))
		if err != nil {
			return nil, errors.Join(ctx.Err(), err)
		}
		if c, err = w.try(ctx, c.key, c.ttl); !errors.Is(err, lockimpl.ErrBusy) {
			return c, err
		}
	}
}

// sleep fails if the subscription does, since a release could then go unheard.
func (w *waiter) sleep(ctx context.Context, releases *redis.PubSub, until time.Time) error {
	for {
		event, err := releases.ReceiveTimeout(ctx, max(time.Until(until), time.Millisecond))
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
		if _, subscribed := event.(*redis.Subscription); !subscribed || w.onSubscribed {
			return err
		}
	}
}

func waiterLocks() []Lock {
	return []Lock{{
		Name: "pubsub", Open: opener(newWaiter),
	}, {
		Name: "pubsub-subscribes-late", Kind: "waiting", Breaks: []string{"missed-wakeup"},
		Flaw:   "A waiter does not try again after it subscribes, so it sleeps through a release that came just before.",
		Source: "https://github.com/miintto/redis-lock-py/issues/3",
		Open:   opener(newWaiter, func(w *waiter) { w.onSubscribed = false }),
	}, {
		Name: "pubsub-sleeps-in-seconds", Kind: "waiting", Breaks: []string{"missed-wakeup"},
		Flaw:   "A waiter reads milliseconds as seconds, so it sleeps on long after a key has expired unreleased.",
		Source: "https://github.com/coleifer/walrus/pull/60",
		Open:   opener(newWaiter, func(w *waiter) { w.unit = time.Second }),
	}}
}
