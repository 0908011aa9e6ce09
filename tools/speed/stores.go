package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
	"github.com/lockbench/lockbench/workloads/postgres"
	"github.com/lockbench/lockbench/workloads/redisstore"
)

// postgresVariable is set by .ci/with-postgres.
const postgresVariable = "LOCKBENCH_TEST_POSTGRES"

// storeComparisons set the harness beside a loop that makes the same calls of the lock
// and of the store, and checks and records nothing.
func (s *suite) storeComparisons() (all []comparison) {
	const clients = 64
	for _, store := range []struct {
		name string
		open workloads.StoreOpener
	}{{"`redis`", openRedisStore}, {"PostgreSQL", openPostgres}} {
		for _, algorithm := range []lockimpl.Algorithm{lockimpl.Lua, lockimpl.Atomic} {
			lock := lockimpl.Config{Algorithm: algorithm}
			all = append(all, comparison{fmt.Sprintf("Store: %s, with `%s`", store.name, algorithm), 0.9,
				s.harnessOnStore(lock, store.open, clients), []side{s.bareOnStore(lock, store.open, clients)}})
		}
	}
	return all
}

func openRedisStore(ctx context.Context, inventory workloads.Inventory) (workloads.Store, error) {
	processes, err := process.New(process.Config{})
	if err != nil {
		return nil, err
	}
	return redisstore.On(processes)(ctx, inventory)
}

func openPostgres(ctx context.Context, inventory workloads.Inventory) (workloads.Store, error) {
	if os.Getenv(postgresVariable) == "" {
		return nil, errors.New("it needs PostgreSQL: run it under .ci/with-postgres, or set " + postgresVariable)
	}
	database, err := postgres.Parse(os.Getenv(postgresVariable))
	if err != nil {
		return nil, err
	}
	return database.Open(ctx, inventory)
}

func (s *suite) harnessOnStore(lock lockimpl.Config, store workloads.StoreOpener, clients int) side {
	return side{"", func() (float64, error) {
		servers, err := s.deploy(site{})
		if err != nil {
			return 0, err
		}
		load := workloads.Load{Clients: clients, Keys: workloads.Keys{Own: true}, Warmup: warmup, Duration: s.window, TTL: ttl}
		runtime.GC()
		trial, err := bench.Run(s.ctx, bench.Trial{On: servers, Open: lock.Open, Store: store, Load: load})
		return trial.GrantsPerSecond, err
	}}
}

func (s *suite) bareOnStore(lock lockimpl.Config, open workloads.StoreOpener, clients int) side {
	return side{"a bare loop", func() (_ float64, err error) {
		store, err := open(s.ctx, workloads.Inventory{Items: clients, Clients: clients})
		if err != nil {
			return 0, err
		}
		defer func() { err = errors.Join(err, store.Close()) }()
		return s.bareClients("a bare loop", site{}, clients, func(target lockimpl.Target) (func(int) bareCycle, func(), error) {
			locker, err := lock.Open(s.ctx, target)
			return func(client int) bareCycle {
				return bareSale(locker, store, &workloads.Order{Items: []workloads.Item{{Key: client}}})
			}, func() { _ = locker.Close() }, err
		}).measure()
	}}
}

func bareSale(locker lockimpl.Locker, store workloads.Store, order *workloads.Order) bareCycle {
	if _, lockless := locker.(lockimpl.Lockless); lockless {
		return func(ctx context.Context, _ string) error { return store.(workloads.Decrementer).Decrement(ctx, order) }
	}
	return func(ctx context.Context, key string) error {
		lease, err := locker.Acquire(ctx, key, ttl)
		if err != nil {
			return err
		}
		sale, err := store.Begin(ctx, order)
		if err == nil {
			err = sale.Commit(ctx)
		}
		return errors.Join(err, lease.Release(ctx))
	}
}
