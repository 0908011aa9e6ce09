package workloads_test

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/pgtest"
	"github.com/lockbench/lockbench/workloads"
	"github.com/lockbench/lockbench/workloads/postgres"
	"github.com/lockbench/lockbench/workloads/redisstore"
)

// eachStore runs a test on a fresh store of each kind, with three items.
func eachStore(t *testing.T, units int64, test func(*testing.T, workloads.Store)) {
	inventory := workloads.Inventory{Items: 3, Units: units, Clients: 8}
	for name, open := range map[string]func(t *testing.T) (workloads.Store, error){
		"memory": func(*testing.T) (workloads.Store, error) { return workloads.Memory(inventory), nil },
		"redis": func(t *testing.T) (workloads.Store, error) {
			return redisstore.On(containerstest.Runtime(t))(t.Context(), inventory)
		},
		"postgres": func(t *testing.T) (workloads.Store, error) {
			database, err := postgres.Parse(pgtest.New(t).URL)
			require.NoError(t, err)
			return database.Open(t.Context(), inventory)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			store, err := open(t)
			require.NoError(t, err)
			defer func() { assert.NoError(t, store.Close()) }()
			test(t, store)
		})
	}
}

func order(fence uint64, keys ...int) *workloads.Order {
	o := &workloads.Order{}
	for _, key := range keys {
		o.Items = append(o.Items, workloads.Item{Key: key, Fence: fence})
	}
	return o
}

func begin(t *testing.T, store workloads.Store, o *workloads.Order) workloads.Transaction {
	t.Helper()
	sale, err := store.Begin(t.Context(), o)
	require.NoError(t, err)
	return sale
}

func requireAudit(t *testing.T, store workloads.Store, want workloads.Audit) {
	t.Helper()
	got, err := store.Audit(t.Context())
	require.NoError(t, err)
	require.Equal(t, want, got)
}

func TestSalesInTurnSellTheStockAndNoMore(t *testing.T) {
	eachStore(t, 2, func(t *testing.T, store workloads.Store) {
		require.NoError(t, begin(t, store, order(0, 2)).Rollback(t.Context()))
		require.NoError(t, begin(t, store, order(0, 2)).Commit(t.Context()))
		both := order(0, 2, 0)
		require.NoError(t, begin(t, store, both).Commit(t.Context()))
		assert.Equal(t, []int64{1, 2}, []int64{both.Items[0].Left, both.Items[1].Left})
		_, err := store.Begin(t.Context(), order(0, 1, 2))
		require.ErrorIs(t, err, workloads.ErrSoldOut)
		requireAudit(t, store, workloads.Audit{Sold: 3, Unsold: 3})
	})
}

func TestOverlappingSalesOversell(t *testing.T) {
	for units, unsold := range map[int64]int64{0: 0, 1: 2} {
		eachStore(t, units, func(t *testing.T, store workloads.Store) {
			first, second := begin(t, store, order(0, 1)), begin(t, store, order(0, 1))
			require.NoError(t, errors.Join(second.Commit(t.Context()), first.Commit(t.Context())))
			requireAudit(t, store, workloads.Audit{Sold: 2, Oversold: 1, Unsold: unsold})
		})
	}
}

func TestAStaleTokenOnOneItemStopsTheWholeOrder(t *testing.T) {
	// A float64 cannot tell these tokens apart, and as text 9 would come after both.
	const token = 1 << 60
	eachStore(t, 5, func(t *testing.T, store workloads.Store) {
		oldest, stale, fresh := begin(t, store, order(9, 1)), begin(t, store, order(token, 0, 1)), begin(t, store, order(token+1, 1))
		require.ErrorIs(t, stale.Commit(t.Context()), workloads.ErrStale)
		require.NoError(t, fresh.Commit(t.Context()))
		require.ErrorIs(t, oldest.Commit(t.Context()), workloads.ErrStale)
		requireAudit(t, store, workloads.Audit{Sold: 1, Unsold: 14})
	})
}

func TestConcurrentDecrementsInAnyOrderNeitherOversellNorDeadlock(t *testing.T) {
	eachStore(t, 40, func(t *testing.T, store workloads.Store) {
		var buyers sync.WaitGroup
		for range 8 {
			buyers.Go(func() {
				var err error
				for err == nil {
					err = store.(workloads.Decrementer).Decrement(t.Context(), order(0, rand.Perm(3)...))
				}
				assert.ErrorIs(t, err, workloads.ErrSoldOut)
			})
		}
		buyers.Wait()
		requireAudit(t, store, workloads.Audit{Sold: 120})
	})
}

func TestConcurrentFencedSalesInAnyOrderDoNotDeadlock(t *testing.T) {
	eachStore(t, 0, func(t *testing.T, store workloads.Store) {
		var buyers sync.WaitGroup
		for range 8 {
			buyers.Go(func() {
				for range 10 {
					sale, err := store.Begin(t.Context(), order(1, rand.Perm(3)...))
					if assert.NoError(t, err) {
						assert.NoError(t, sale.Commit(t.Context()))
					}
				}
			})
		}
		buyers.Wait()
		audit, err := store.Audit(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 240, audit.Sold)
	})
}

func TestASaleOfOneItemInMemoryAllocatesNothing(t *testing.T) {
	store, o, ctx := workloads.Memory(workloads.Inventory{Items: 1}), order(0, 0), t.Context()
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		sale, _ := store.Begin(ctx, o)
		_ = sale.Commit(ctx)
	}))
}
