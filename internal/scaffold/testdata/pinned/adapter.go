package main

import (
	"context"
	"errors"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

type lock struct{ locks *redsync.Redsync }

type lease = *redsync.Mutex

func (l *lock) acquire(ctx context.Context, key string, ttl time.Duration) (lease, error) {
	mutex := l.locks.NewMutex(key, redsync.WithExpiry(ttl), redsync.WithTries(1))
	err := mutex.LockContext(ctx)
	if taken := new(redsync.ErrTaken); errors.As(err, &taken) || errors.Is(err, redsync.ErrFailed) {
		return nil, errBusy
	}
	return mutex, err
}

func (l *lock) release(ctx context.Context, held lease) error {
	_, err := held.UnlockContext(ctx)
	return err
}

func connect(t target) (*lock, error) {
	client := redis.NewClient(&redis.Options{Addr: t.Addrs[0], Password: t.Password})
	return &lock{redsync.New(goredis.NewPool(client))}, nil
}
