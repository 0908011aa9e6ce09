// Lockcheck puts your lock under lockbench. Replace the two methods marked REPLACE.
//
// It is part of your module and imports nothing of lockbench, so it runs the
// versions in your go.mod, and can import your internal packages.
package main

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const unlock = `if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0`

// lock is one instance of your service. Many goroutines call it at once.
type lock struct{ client *redis.Client }

// lease is whatever release needs, such as a *redsync.Mutex.
type lease struct{ key, token string }

// REPLACE: acquire takes key for ttl, or returns errBusy if someone else holds it.
// It may try once, or wait until ctx ends.
func (l *lock) acquire(ctx context.Context, key string, ttl time.Duration) (lease, error) {
	random := make([]byte, 16)
	if _, err := rand.Read(random); err != nil {
		return lease{}, err
	}
	held := lease{key, hex.EncodeToString(random)}
	taken, err := l.client.SetNX(ctx, key, held.token, ttl).Result()
	if taken {
		return held, nil
	}
	// If a reply was lost, the key may be ours all the same.
	_ = l.release(context.Background(), held)
	if err == nil {
		err = errBusy
	}
	return lease{}, err
}

// REPLACE: release gives the lock up, or returns errNotHeld if it was no longer ours.
func (l *lock) release(ctx context.Context, held lease) error {
	removed, err := l.client.Eval(ctx, unlock, []string{held.key}, held.token).Bool()
	if err == nil && !removed {
		return errNotHeld
	}
	return err
}

// connect should give the client the options that it has in your service.
func connect(t target) (*lock, error) {
	if t.Topology != "single" || t.TLS != nil {
		return nil, fmt.Errorf("%w: this adapter connects to one node, without TLS", errUnsupported)
	}
	return &lock{redis.NewClient(&redis.Options{Addr: t.Addrs[0], Username: t.Username, Password: t.Password, DB: t.DB})}, nil
}
