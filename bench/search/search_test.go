package search

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/corpus"
	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/internal/subprocess"
	"github.com/lockbench/lockbench/lockimpl"
)

// patience is for a search that stops at its first finding, or a replay that a busy
// machine has made inconclusive.
const patience = 3 * time.Minute

func configFor(t *testing.T, name string) Config {
	t.Helper()
	locks := slices.Concat(corpus.Practice(), corpus.HeldOut())
	lock := locks[slices.IndexFunc(locks, func(l corpus.Lock) bool { return l.Name == name })]
	return Config{On: containerstest.Start(t, containers.Config{Topology: lock.Topology, SlowFailureDetection: true}), Open: lock.Open}
}

func broke(trial result.Trial, property result.Property) bool {
	return slices.ContainsFunc(trial.Schedules.Findings, func(f result.Finding) bool { return f.Property == property })
}

func TestEachPropertyTellsAFlawedLockFromASoundOne(t *testing.T) {
	const short, long = 400 * time.Millisecond, 2500 * time.Millisecond
	for _, c := range []struct {
		property      result.Property
		flawed, sound string
		ttl           time.Duration
		steps         string
	}{
		{result.PropertyOverlap, "zset-error-is-grant", "zset", long, "refuse A | acquire A"},
		{result.PropertyOverlap, "zset-deadline-rounded-down", "zset", long, "acquire A | wait 0.9 ttl"},
		{result.PropertyOverlap, "wait-ignores-count", "wait", time.Second, "lag-replicas | acquire A | wait 0.6 ttl | fail-over"},
		{result.PropertyNotTold, "renew-ignores-zero", "renew", short, "acquire A | lose-key"},
		{result.PropertyFence, "setnx-fence-read-first", "setnx", short, "hold-request A after 1 | acquire A | acquire B | release B | heal A"},
		{result.PropertyExpiredGrant, "redlock-no-validity-check", "redlock", 100 * time.Millisecond, "hold-reply A | acquire A | wait 3 ttl"},
		{result.PropertyInterference, "setnx-release-without-token", "setnx", short, "acquire A | wait 1.2 ttl | acquire B | release A"},
		{result.PropertyStuck, "setnx-then-expire", "setnx", short, "hold-request A after 1 | acquire A | crash A"},
		{result.PropertyOrphan, "setnx-no-cleanup", "setnx", long, "drop-reply A | acquire A"},
		{result.PropertyMissedWakeup, "pubsub-subscribes-late", "pubsub", 2 * long, "acquire B | hold-request A after 1 | acquire A | release B | heal A"},
		{result.PropertyMinority, "redlock-needs-every-answer", "redlock", 2 * time.Second, "refuse A node 1 always"},
	} {
		schedule := scheduleOf(t, c.ttl, c.steps)
		t.Run(c.flawed, func(t *testing.T) {
			t.Parallel()
			config := configFor(t, c.flawed)
			require.EventuallyWithT(t, func(try *assert.CollectT) {
				trial, err := Replay(t.Context(), config, schedule)
				require.NoError(try, err)
				assert.True(try, broke(trial, c.property))
				assert.Equal(try, result.Violated, trial.Verdict)
			}, patience, time.Millisecond)
		})
		t.Run(c.sound, func(t *testing.T) {
			t.Parallel()
			requirePass(t, configFor(t, c.sound), schedule)
		})
	}
}

// requirePass replays until the lock has held. It must never be accused on the way.
func requirePass(t *testing.T, config Config, schedule Schedule) result.Trial {
	t.Helper()
	for end := time.Now().Add(patience); ; {
		trial, err := Replay(t.Context(), config, schedule)
		require.NoError(t, err)
		require.Empty(t, trial.Schedules.Findings)
		if trial.Verdict == result.Held {
			return trial
		}
		require.True(t, time.Now().Before(end), trial.Surprise())
	}
}

func TestWhatNoLockCanHelpIsNoFinding(t *testing.T) {
	for name, steps := range map[string]string{
		"wait":  "lag-replicas | refuse A after 2 | acquire A | wait 0.6 ttl",
		"watch": "acquire A | refuse A after 3 | release A",
		"fair":  "acquire B | acquire A | acquire C | crash A | release B",
		"renew": "acquire A | freeze A | wait 1.2 ttl | acquire B | heal A",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			requirePass(t, configFor(t, name), scheduleOf(t, time.Second, steps))
		})
	}
}

// The lock's lease does not say when it ends. A's began before C's, though its grant came after.
func TestAGrantThatCameLateIsNotTakenForANewLease(t *testing.T) {
	t.Parallel()
	config := Config{On: containerstest.Single(t), Open: func(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		return trusting{target.Client()}, nil
	}}
	requirePass(t, config, scheduleOf(t, roomyTTL, "hold-reply A | acquire A | wait 1.2 ttl | acquire C | wait 1.2 ttl"))
}

// guarded is a lease whose Until blocks while it is stalled.
type guarded struct {
	lockimpl.Lease
	mu *sync.Mutex
}

func (l guarded) Stall() (resume func()) { l.mu.Lock(); return l.mu.Unlock }
func (l guarded) Crash()                 {}

func (l guarded) Until() time.Time {
	defer l.Stall()()
	return l.Lease.(lockimpl.Expiring).Until()
}

// wrapped changes what a lock's Acquire returns.
type wrapped struct {
	lockimpl.Locker
	change func(lockimpl.Lease, error) (lockimpl.Lease, error)
}

func (l wrapped) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	return l.change(l.Locker.Acquire(ctx, key, ttl))
}

func wrap(config Config, change func(lockimpl.Lease, error) (lockimpl.Lease, error)) Config {
	open := config.Open
	config.Open = func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		locker, err := open(ctx, target)
		return wrapped{locker, change}, err
	}
	return config
}

func TestALeaseThatBlocksDoesNotHangThePlay(t *testing.T) {
	t.Parallel()
	config := wrap(configFor(t, "zset"), func(lease lockimpl.Lease, err error) (lockimpl.Lease, error) {
		if err != nil {
			return nil, err
		}
		return guarded{lease, new(sync.Mutex)}, nil
	})
	requirePass(t, config, scheduleOf(t, roomyTTL, "acquire A | freeze A | wait 0.2 ttl | heal A"))
}

func TestNoPasswordReachesAnEvent(t *testing.T) {
	t.Parallel()
	config := wrap(configFor(t, "zset"), func(lease lockimpl.Lease, err error) (lockimpl.Lease, error) {
		if err != nil {
			return nil, fmt.Errorf("redis://shop:hunter22@cache: %w", err)
		}
		return lease, nil
	})
	events := fmt.Sprint(requirePass(t, config, scheduleOf(t, time.Minute, "acquire A | acquire B")).Schedules.Events)
	assert.Contains(t, events, "@cache")
	assert.NotContains(t, events, "hunter22")
}

func TestASubprocessIsSearched(t *testing.T) {
	t.Parallel()
	open := subprocess.Command(redistest.Python(t) + " ../../examples/redis-py/adapter.py").Open
	stop := func(f result.Finding) bool { return f.Property == result.PropertyOrphan }
	trial, err := Run(t.Context(), Config{On: containerstest.Single(t), Open: open, Budget: patience, StopAt: stop})
	require.NoError(t, err)
	require.Len(t, trial.Schedules.Findings, 1)
	assert.Contains(t, trial.Schedules.Findings[0].Summary, "Nobody held the lock")
}

// trusting takes a key with SET NX, however late the reply, and leaves it to expire.
type trusting struct{ redis.UniversalClient }

func (l trusting) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	taken, err := l.SetNX(ctx, key, "taken", ttl).Result()
	return lockimpl.Attempt(taken, err, func(context.Context) error { return nil })
}

func TestASearchFindsShrinksAndTellsABug(t *testing.T) {
	t.Parallel()
	config := configFor(t, "zset-error-is-grant")
	config.Budget, config.StopAt = patience, func(f result.Finding) bool { return f.Property == result.PropertyOverlap && len(f.Steps) == 2 }
	trial, err := Run(t.Context(), config)
	require.NoError(t, err)
	require.True(t, broke(trial, result.PropertyOverlap))
	finding := trial.Schedules.Findings[0]
	assert.Len(t, finding.Steps, 2)
	assert.Equal(t, result.BreaksExclusion, finding.Harm)
	assert.Equal(t, result.EventBroke, finding.Events[len(finding.Events)-1].Kind)
	assert.Contains(t, trial.Surprise(), "both held the lock")
}

func TestAnAllowedFindingDoesNotFailTheLock(t *testing.T) {
	t.Parallel()
	config := configFor(t, "zset-error-is-grant")
	config.Allow = []result.Property{result.PropertyOverlap}
	trial, err := Replay(t.Context(), config, scheduleOf(t, time.Minute, "refuse A | acquire A"))
	require.NoError(t, err)
	assert.True(t, broke(trial, result.PropertyOverlap))
	assert.Empty(t, trial.Schedules.Failures())
	assert.NotEqual(t, result.Violated, trial.Verdict)
}

func TestAPassStatesItsExtent(t *testing.T) {
	t.Parallel()
	config := configFor(t, "zset")
	config.Budget = time.Second
	trial, err := Run(t.Context(), config)
	require.NoError(t, err)
	assert.Empty(t, trial.Schedules.Findings)
	assert.Positive(t, trial.Schedules.Played)
	assert.True(t, slices.ContainsFunc(trial.Schedules.Coverage, func(c result.Coverage) bool { return c.During == "release" && c.Command == "ZREM" }))
	for _, tested := range trial.Schedules.Properties {
		if tested.Property == result.PropertyFence {
			assert.NotEmpty(t, tested.NotApplicable)
		}
	}
}

type panicking struct{}

func (panicking) Acquire(context.Context, string, time.Duration) (lockimpl.Lease, error) {
	panic("out of range")
}

func (panicking) Close() error { return nil }

func TestALockThatPanicsIsAnErrorAndNeverHolds(t *testing.T) {
	t.Parallel()
	open := func(context.Context, lockimpl.Target) (lockimpl.Locker, error) { return panicking{}, nil }
	trial, err := Run(t.Context(), Config{On: containerstest.Single(t), Open: open})
	assert.ErrorContains(t, err, "out of range")
	assert.NotEqual(t, result.Held, trial.Verdict)
}
