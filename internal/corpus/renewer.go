package corpus

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/lockbench/lockbench/lockimpl"
)

// renewer extends a lease each third of its TTL. It tells the holder when the key
// is gone, or when a tenth of the TTL is left, even if a renewal hangs.
type renewer struct {
	*locker
	client redis.UniversalClient
	extend step
	// await runs extend, and returns no later than the end of its context.
	await step
}

const extendBody = `return redis.call('pexpire', KEYS[1], ARGV[2])`

var (
	extendScript    = ifOwner(extendBody)
	extendAnyScript = redis.NewScript(extendBody)
	retakeScript    = redis.NewScript(`
local token = redis.call('get', KEYS[1])
if token and token ~= ARGV[1] then return 0 end
redis.call('set', KEYS[1], ARGV[1], 'px', ARGV[2])
return 1`)
)

func newRenewer(target lockimpl.Target) *renewer {
	client := target.Client()
	r := &renewer{client: client, extend: asOwner(client, extendScript)}
	r.locker = newLocker(setIfFree(client), asOwner(client, deleteScript), client)
	r.await = func(ctx context.Context, c *claim) error {
		reply := make(chan error, 1)
		r.spawn(func() { reply <- r.extend(ctx, c) })
		select {
		case err := <-reply:
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return r
}

func (r *renewer) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	c, err := r.try(ctx, key, ttl)
	if err != nil {
		return nil, err
	}
	return r.keep(c), nil
}

// keep starts to renew a claim.
func (r *renewer) keep(c *claim) *renewedLease {
	ctx, stop := context.WithCancel(r.life)
	l := &renewedLease{lease: lease{r.locker, c}, stop: stop, lost: make(chan struct{}), stalled: make(chan struct{}, 1)}
	l.asked.Store(&c.start)
	r.spawn(func() {
		defer stop()
		l.renew(ctx, r.await)
		givenUp := ctx.Err() != nil && r.life.Err() == nil
		if !givenUp {
			close(l.lost)
		}
	})
	return l
}

type renewedLease struct {
	lease
	asked   atomic.Pointer[time.Time] // before the last request that succeeded
	stop    context.CancelFunc
	lost    chan struct{}
	stalled chan struct{} // full during a stall
}

// renew returns when the lease is lost or ctx ends.
func (l *renewedLease) renew(ctx context.Context, await step) {
	for {
		good, cancel := context.WithDeadline(ctx, l.Until().Add(-l.ttl/10))
		renewed := l.renewOnce(good, await)
		cancel()
		l.sitOutStall(ctx)
		if !renewed {
			return
		}
	}
}

// renewOnce waits until a renewal is due, and tries until ctx ends.
func (l *renewedLease) renewOnce(ctx context.Context, await step) bool {
	for pause := time.Until(l.asked.Load().Add(l.ttl / 3)); ; pause = l.ttl / 20 {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		l.sitOutStall(ctx)
		if ctx.Err() != nil {
			return false
		}
		asked := time.Now()
		switch err := await(ctx, l.claim); {
		case err == nil && ctx.Err() == nil:
			l.asked.Store(&asked)
			return true
		case errors.Is(err, lockimpl.ErrNotHeld):
			return false
		}
	}
}

func (l *renewedLease) sitOutStall(ctx context.Context) {
	select {
	case l.stalled <- struct{}{}:
		<-l.stalled
	case <-ctx.Done():
	}
}

func (l *renewedLease) Until() time.Time      { return l.validFrom(*l.asked.Load()) }
func (l *renewedLease) Lost() <-chan struct{} { return l.lost }
func (l *renewedLease) Crash()                { l.stop() }

func (l *renewedLease) Stall() (resume func()) {
	l.stalled <- struct{}{}
	return sync.OnceFunc(func() { <-l.stalled })
}

func (l *renewedLease) Release(ctx context.Context) error {
	l.stop()
	return l.lease.Release(ctx)
}

func renewerLocks() []Lock {
	return []Lock{{
		Name: "renew", Open: opener(newRenewer),
	}, {
		Name: "renew-ignores-zero", Kind: "renewal", Breaks: []string{"not-told"},
		Flaw:   "A renewal that finds the key gone, or someone else's, counts as a success.",
		Source: "https://github.com/linagora/cozy-stack/pull/4911",
		Open:   opener(newRenewer, ignoreNotHeld),
	}, {
		Name: "renew-without-token", Kind: "renewal", Breaks: []string{"interference", "not-told"},
		Flaw:   "A renewal extends the key whoever holds it.",
		Source: "https://github.com/redisson/redisson/issues/597",
		Open:   opener(newRenewer, func(r *renewer) { r.extend = asOwner(r.client, extendAnyScript) }),
	}, {
		Name: "renew-retakes-key", Kind: "renewal", Breaks: []string{"not-told"},
		Flaw:   "A renewal silently takes a missing key again, though someone else may have held it meanwhile.",
		Source: "https://github.com/swarthy/redis-semaphore/issues/175",
		Open:   opener(newRenewer, func(r *renewer) { r.extend = asOwner(r.client, retakeScript) }),
	}, {
		Name: "renew-waits-for-reply", Kind: "renewal", Breaks: []string{"not-told"},
		Flaw:   "The end of the lease is noticed only when a renewal returns, so not while one hangs.",
		Source: "https://github.com/agent-substrate/substrate/pull/482",
		Open:   opener(newRenewer, func(r *renewer) { r.await = r.extend }),
	}, {
		Name: "renew-outlives-cancel", Kind: "errors", Breaks: []string{"stuck"},
		Flaw:   "If the caller is cancelled while its SET is in flight, the key is renewed for ever with no holder.",
		Source: "https://github.com/redisson/redisson/issues/2714",
		Open:   opener(newRenewer, keepAfterCancel),
	}}
}

func ignoreNotHeld(r *renewer) {
	extend := r.extend
	r.extend = func(ctx context.Context, c *claim) error {
		if err := extend(ctx, c); !errors.Is(err, lockimpl.ErrNotHeld) {
			return err
		}
		return nil
	}
}

func keepAfterCancel(r *renewer) {
	undo := r.undo
	r.undo = func(ctx context.Context, c *claim, cause error) {
		if ctx.Err() != nil {
			r.keep(c)
			return
		}
		undo(ctx, c, cause)
	}
}
