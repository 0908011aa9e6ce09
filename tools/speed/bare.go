package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/lockbench/lockbench/lockimpl"
)

// releaseScript is the built-in lua lock's.
const releaseScript = `if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0`

// bareCycle acquires and releases.
type bareCycle = func(ctx context.Context, key string) error

// bareLock is a library with nothing of lockbench around it.
type bareLock func(target lockimpl.Target) (cycle bareCycle, stop func(), err error)

// bare runs a loop that checks and records nothing, on one key for each client.
func (s *suite) bare(name string, at site, clients int, lock bareLock) side {
	return s.bareClients(name, at, clients, func(target lockimpl.Target) (func(int) bareCycle, func(), error) {
		cycle, stop, err := lock(target)
		return func(int) bareCycle { return cycle }, stop, err
	})
}

// bareClients is bare for clients that each have a cycle of their own.
func (s *suite) bareClients(name string, at site, clients int, open func(lockimpl.Target) (cycleOf func(client int) bareCycle, stop func(), err error)) side {
	return side{name, func() (float64, error) {
		servers, err := s.deploy(at)
		if err != nil {
			return 0, err
		}
		target, err := servers.Target(1)
		if err != nil {
			return 0, err
		}
		cycleOf, stop, err := open(target)
		if err != nil {
			return 0, err
		}
		defer stop()
		runtime.GC()
		var cycles, failures atomic.Int64
		var done atomic.Bool
		var loops sync.WaitGroup
		prefix := "lb:" + rand.Text()[:10] + ":k" // as long as the harness's
		for i := range clients {
			loops.Go(func() {
				key, cycle := fmt.Sprint(prefix, i), cycleOf(i)
				for !done.Load() {
					if err := cycle(context.Background(), key); err != nil {
						failures.Add(1)
					}
					cycles.Add(1)
				}
			})
		}
		time.Sleep(warmup)
		before, start := cycles.Load(), time.Now()
		time.Sleep(s.window)
		rate := float64(cycles.Load()-before) / time.Since(start).Seconds()
		done.Store(true)
		loops.Wait()
		if failures.Load() > cycles.Load()/100 {
			return 0, fmt.Errorf("%s failed in %d of %d cycles", name, failures.Load(), cycles.Load())
		}
		return rate, s.ctx.Err()
	}}
}

// libraries has each library in the set-ups that might be its best.
func (s *suite) libraries(clients int) (sides []side) {
	for _, pool := range slices.Compact([]int{20, 64, clients}) {
		sides = append(sides,
			s.bare(fmt.Sprint("redsync, pool of ", pool), site{}, clients, bareRedsync(pool, false)),
			s.bare(fmt.Sprint("redislock, pool of ", pool), site{}, clients, bareRedislock(pool)))
	}
	return append(sides,
		s.bare("rueidislock, one key", site{}, clients, bareRueidislock(rueidisTuning{})),
		s.bare("rueidislock, one key, flush delay", site{}, clients, bareRueidislock(rueidisTuning{flushDelay: 20 * time.Microsecond})),
		s.bare("rueidislock, one key, no cache", site{}, clients, bareRueidislock(rueidisTuning{noCache: true})))
}

func closeAll(clients []redis.UniversalClient) func() {
	return func() {
		for _, client := range clients {
			_ = client.Close()
		}
	}
}

func plainCalls(target lockimpl.Target) (func(context.Context, string) error, func(), error) {
	clients, release := target.Clients(0), redis.NewScript(releaseScript)
	return func(ctx context.Context, key string) error {
		token := rand.Text()
		if ok, err := clients[0].SetNX(ctx, key, token, ttl).Result(); !ok {
			return errors.Join(lockimpl.ErrBusy, err)
		}
		return release.Run(ctx, clients[0], []string{key}, token).Err()
	}, closeAll(clients), nil
}

func bareRedsync(poolSize int, failFast bool) bareLock {
	return func(target lockimpl.Target) (func(context.Context, string) error, func(), error) {
		clients := target.Clients(poolSize)
		var pools []redsyncredis.Pool
		for _, client := range clients {
			pools = append(pools, goredis.NewPool(client))
		}
		mutexes := redsync.New(pools...)
		return func(ctx context.Context, key string) error {
			mutex := mutexes.NewMutex(key, redsync.WithExpiry(ttl), redsync.WithFailFast(failFast))
			if err := mutex.LockContext(ctx); err != nil {
				return err
			}
			_, err := mutex.UnlockContext(ctx)
			if failFast {
				return nil // The unlock can reach a slow node before the lock does, and fail there.
			}
			return err
		}, closeAll(clients), nil
	}
}

func bareRedislock(poolSize int) bareLock {
	return func(target lockimpl.Target) (func(context.Context, string) error, func(), error) {
		clients := target.Clients(poolSize)
		locks := redislock.New(clients[0])
		return func(ctx context.Context, key string) error {
			lock, err := locks.Obtain(ctx, key, ttl, nil)
			if err != nil {
				return err
			}
			return lock.Release(ctx)
		}, closeAll(clients), nil
	}
}

type rueidisTuning struct {
	flushDelay time.Duration
	noCache    bool
}

func bareRueidislock(tuning rueidisTuning) bareLock {
	return func(target lockimpl.Target) (func(context.Context, string) error, func(), error) {
		locker, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption: rueidis.ClientOption{
				InitAddress: target.Addrs, Password: target.Password, ForceSingleClient: true,
				MaxFlushDelay: tuning.flushDelay, DisableCache: tuning.noCache,
			},
			KeyMajority: 1, KeyValidity: ttl, NoLoopTracking: true,
			TryNextAfter: time.Second, // at its default, a slow moment loses a key for its whole TTL
		})
		if err != nil {
			return nil, nil, err
		}
		return func(ctx context.Context, key string) error {
			_, release, err := locker.WithContext(ctx, key)
			if err == nil {
				release()
			}
			return err
		}, locker.Close, nil
	}
}
