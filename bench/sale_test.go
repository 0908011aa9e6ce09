package bench_test

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

var (
	lockless = lockimpl.Config{Algorithm: lockimpl.Atomic}
	queue    = lockimpl.Config{Algorithm: lockimpl.Lua, Queue: true}
	work     = workloads.FixedHold(time.Millisecond)
)

// ownStore is the store in memory, with a test's changes.
type ownStore struct {
	workloads.Store
	begin       func() error
	audit       func(*workloads.Audit) error
	closeErr    error
	autocommits bool
	// open counts the transactions that have not ended.
	open   atomic.Int64
	closed atomic.Bool
}

func (s *ownStore) Open(_ context.Context, inventory workloads.Inventory) (workloads.Store, error) {
	s.Store = workloads.Memory(inventory)
	return s, nil
}

func (s *ownStore) Begin(ctx context.Context, order *workloads.Order) (workloads.Transaction, error) {
	if s.begin != nil {
		if err := s.begin(); err != nil {
			return nil, err
		}
	}
	sale, err := s.Store.Begin(ctx, order)
	if err != nil {
		return nil, err
	}
	if s.autocommits {
		return nil, sale.Commit(ctx)
	}
	s.open.Add(1)
	return countedSale{sale, &s.open}, nil
}

func (s *ownStore) Audit(ctx context.Context) (workloads.Audit, error) {
	audit, err := s.Store.Audit(ctx)
	if s.audit != nil {
		err = s.audit(&audit)
	}
	return audit, err
}

func (s *ownStore) Close() error {
	s.closed.Store(true)
	return s.closeErr
}

type countedSale struct {
	workloads.Transaction
	open *atomic.Int64
}

func (s countedSale) Commit(ctx context.Context) error {
	s.open.Add(-1)
	return s.Transaction.Commit(ctx)
}

func (s countedSale) Rollback(context.Context) error {
	s.open.Add(-1)
	return nil
}

func TestAFiniteStockIsSoldAfterTheWarmupAndOnlyNoLockOversellsIt(t *testing.T) {
	servers := containerstest.Single(t)
	load := workloads.Load{Clients: 8, Keys: hotKey, Stock: 3, Hold: work, Warmup: 100 * time.Millisecond, Duration: brief}
	for _, lock := range []lockimpl.Config{lua, lockless} {
		got := run(t, bench.Trial{On: servers, Open: lock.Open, Load: load})
		assert.Equal(t, result.Held, got.Verdict, got.Doubts)
		assert.Equal(t, []int64{3, 0, 0}, []int64{got.Sold, got.Oversold, got.Unsold}, lock.Algorithm)
		assert.Positive(t, got.SoldOutMS)
		assert.Positive(t, got.TurnedAway)
	}
	got := run(t, bench.Trial{On: servers, Open: lua.Open, Load: load, Store: (&ownStore{autocommits: true}).Open})
	assert.Equal(t, result.Held, got.Verdict, "work that cannot be rolled back: %v", got.Doubts)
	assert.Positive(t, got.SoldOutMS)

	got = run(t, bench.Trial{On: servers, Open: none.Open, Load: load})
	assert.Positive(t, got.Oversold)
	assert.Equal(t, got.Sold+got.Unsold-3, got.Oversold, "the witnesses' sales are no part of it")
}

func TestACommitAfterTheReleaseOversellsWithNoOverlapUnlessFenced(t *testing.T) {
	servers := containerstest.Single(t)
	load := workloads.Load{Clients: 8, Keys: hotKey, Commit: workloads.AfterRelease, Duration: brief}
	got := run(t, bench.Trial{On: servers, Open: queue.Open, Load: load})
	assert.Equal(t, result.Unexpected, got.Outcome())
	assert.Zero(t, got.Violations)
	assert.Positive(t, got.Oversold)
	assert.Positive(t, got.Causes[result.ReleaseBeforeCommit])
	v := got.Evidence[0]
	assert.True(t, v.Earlier.EndedMS <= v.Later.GrantedMS && v.Later.GrantedMS < v.Earlier.CommittedMS, "%+v", v)

	fenced := queue
	fenced.Fence = true
	got = run(t, bench.Trial{On: servers, Open: fenced.Open, Load: load})
	assert.Equal(t, result.Held, got.Verdict, got.Doubts)
	assert.Positive(t, got.FencedOff)

	load.Keys = own
	got = run(t, bench.Trial{On: servers, Open: lua.Open, Load: load})
	assert.Contains(t, got.Surprise(), "inconclusive: no buyer read the stock between a release and its commit")
}

func TestTheVerdictFollowsTheStore(t *testing.T) {
	servers := containerstest.Single(t)
	down := errors.New("the disk is on fire")
	for name, test := range map[string]struct {
		store   *ownStore
		verdict result.Verdict
		says    string
	}{
		"sound":         {&ownStore{}, result.Held, ""},
		"no commit":     {&ownStore{autocommits: true}, result.Held, ""},
		"a call fails":  {&ownStore{begin: func() error { return down }}, result.Inconclusive, "the store failed: the disk"},
		"a call panics": {&ownStore{begin: func() error { panic("oops") }}, result.Inconclusive, "oops"},
		"it sells none": {&ownStore{begin: func() error { return workloads.ErrSoldOut }}, result.Inconclusive, "no sale was committed"},
		"no audit":      {&ownStore{audit: func(*workloads.Audit) error { return down }}, result.Inconclusive, "failed its audit"},
		"not cleared":   {&ownStore{closeErr: down}, result.Inconclusive, "was not cleared"},
		"invariant": {&ownStore{audit: func(a *workloads.Audit) error {
			a.Broken = "the books do not balance"
			return down
		}}, result.Violated, "expected held"},
		"more orders than stock": {&ownStore{audit: func(a *workloads.Audit) error {
			*a = workloads.Audit{Sold: 180}
			return nil
		}}, result.Violated, "expected held"},
	} {
		load := workloads.Load{Clients: 2, Keys: hotKey, Stock: 100, Duration: brief}
		got, _ := bench.Run(t.Context(), bench.Trial{On: servers, Open: lua.Open, Store: test.store.Open, Load: load})
		assert.Equal(t, test.verdict, got.Verdict, name)
		assert.Contains(t, got.Surprise(), test.says, name)
		assert.True(t, test.store.closed.Load(), name)
	}
}

func TestEveryTransactionEndsThroughACrashAndAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	store := &ownStore{}
	got, err := bench.Run(ctx, bench.Trial{
		On: containerstest.Single(t), Open: lua.Open, Store: store.Open,
		Load:   workloads.Load{Clients: 4, KeysPerRequest: 2, Stock: 1000, Hold: work, Warmup: 50 * time.Millisecond, Duration: time.Minute},
		Faults: []bench.Fault{{Fault: containers.Fault{Kind: containers.Crash}}},
		OnProgress: func(p bench.Progress) {
			if p.Faults == 1 && p.Grants > 0 && p.P99MS > 0 {
				interrupt()
			}
		},
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Zero(t, store.open.Load())
	assert.True(t, store.closed.Load())
	assert.GreaterOrEqual(t, got.LeakedKeys, int64(2), "the holder died with both of its keys")
}

func TestAtomicRefusesWhatNeedsALock(t *testing.T) {
	servers := containerstest.Single(t)
	for name, trial := range map[string]bench.Trial{
		"a script":      {Script: func(context.Context, *bench.Stage) error { return nil }},
		"a fault":       {Faults: []bench.Fault{{Fault: containers.Fault{Kind: containers.Crash}}}},
		"a late commit": {Load: workloads.Load{Commit: workloads.AfterRelease}},
		"no Decrement":  {Store: new(ownStore).Open},
	} {
		trial.On, trial.Open = servers, lockless.Open
		_, err := bench.Run(t.Context(), trial)
		assert.ErrorIs(t, err, lockimpl.ErrUnsupported, name)
	}
}

func TestOrdersDeadlockOnlyInRandomOrderAndUnderALock(t *testing.T) {
	servers := containerstest.Single(t)
	load := workloads.Load{Clients: 8, Keys: workloads.Keys{Count: 3}, KeysPerRequest: 2, Hold: work, Timeout: brief, Duration: 2 * brief}
	got := run(t, bench.Trial{On: servers, Open: queue.Open, Load: load})
	assert.Equal(t, result.Held, got.Verdict, got.Doubts)
	assert.Equal(t, 2*(got.Acquire.Count-got.Attempts.GaveUp), got.Sold)

	load.KeyOrder = workloads.Random
	got = run(t, bench.Trial{On: servers, Open: queue.Open, Load: load})
	assert.Equal(t, result.Unexpected, got.Outcome())
	assert.Zero(t, got.Violations+got.Oversold)
	require.Positive(t, got.Deadlocks)
	for i, wait := range got.Deadlock.Waits {
		assert.Equal(t, got.Deadlock.Waits[(i+1)%len(got.Deadlock.Waits)].Holds, wait.Wants)
	}
	for _, lock := range []lockimpl.Config{none, lockless} {
		assert.Zero(t, run(t, bench.Trial{On: servers, Open: lock.Open, Load: load}).Deadlocks, lock.Algorithm)
	}
}

func TestEachKeyOfAnOrderIsChecked(t *testing.T) {
	sound := new(inProcess)
	firstKeyOpen := fake(func(ctx context.Context, key string) (lockimpl.Lease, error) {
		if strings.HasSuffix(key, ":k1") {
			return granted, nil
		}
		return sound.Acquire(ctx, key, time.Minute)
	})
	load := workloads.Load{Clients: 4, Keys: workloads.Keys{Count: 2}, KeysPerRequest: 2, Hold: work, Duration: brief}
	got := run(t, bench.Trial{Open: firstKeyOpen.Open, Load: load})
	require.Positive(t, got.Violations)
	assert.Equal(t, "k1", got.Evidence[0].Key)
}

// lostLease has been told that it is lost.
type lostLease struct{ lockimpl.Lease }

func (lostLease) Lost() <-chan struct{} {
	lost := make(chan struct{})
	close(lost)
	return lost
}

func TestAnOrderStopsWaitingOnceAnEarlierKeyIsLost(t *testing.T) {
	lock := fake(func(ctx context.Context, key string) (lockimpl.Lease, error) {
		if strings.HasSuffix(key, ":k1") {
			return lostLease{granted}, nil
		}
		<-ctx.Done()
		return nil, ctx.Err()
	})
	load := workloads.Load{Clients: 1, Keys: workloads.Keys{Count: 2}, KeysPerRequest: 2, Timeout: time.Minute, Duration: brief}
	got := run(t, bench.Trial{Open: lock.Open, Load: load})
	assert.Positive(t, got.LeasesLost)
	assert.Equal(t, result.Attempts{GaveUp: got.LeasesLost}, got.Attempts)
}

func TestASpikeShowsInItsOwnStageAndInTheBacklog(t *testing.T) {
	// One client serves at most 100 a second, so the spike's 100 cannot all be served in time.
	stages, err := workloads.ParseStages("10 for 200ms then 1000 for 100ms then 0 for 2s")
	require.NoError(t, err)
	load := workloads.Load{Clients: 1, Stages: stages, Hold: workloads.FixedHold(10 * time.Millisecond), Timeout: 500 * time.Millisecond}
	got := run(t, bench.Trial{Open: lua.Open, Load: load})
	require.Len(t, got.Stages, 3)
	spike := got.Stages[1]
	assert.Equal(t, []int64{2, 100, 0}, []int64{got.Stages[0].Acquire.Count, spike.Acquire.Count, got.Stages[2].Acquire.Count})
	assert.GreaterOrEqual(t, spike.Unserved, int64(35))
	assert.GreaterOrEqual(t, spike.Acquire.P99, 500.0)
	assert.InDelta(t, 95, got.Backlog.Peak, 7)
	assert.GreaterOrEqual(t, got.Backlog.PeakMS+got.Backlog.DrainMS, 790.0)
	assert.EqualValues(t, 100, got.Intervals[2].Arrivals)
	assert.True(t, got.Backlog.Shed)

	load.Timeout = time.Minute
	assert.False(t, run(t, bench.Trial{Open: lua.Open, Load: load}).Backlog.Shed)
}

func TestATestOfOnesOwnLockLinksNoDatabaseDriver(t *testing.T) {
	linked, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-test", "../examples/gotest").Output()
	require.NoError(t, err)
	require.Contains(t, string(linked), "lockbench/bench\n")
	assert.NotContains(t, string(linked), "pgx")
}
