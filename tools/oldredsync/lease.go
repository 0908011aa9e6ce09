package main

import (
	"context"
	"sync"
	"time"

	"github.com/go-redsync/redsync/v4"
)

// lease is a mutex that is held. A mutex is not safe for concurrent use, so it
// belongs to renew until stopped is closed.
type lease struct {
	id            uint64
	mutex         *redsync.Mutex
	ttl           time.Duration
	stop, stopped chan struct{}
}

// renew extends the lease each third of its TTL, until it is lost or unlocked.
func (l *lease) renew() {
	defer close(l.stopped)
	lose := sync.OnceFunc(func() { send(message{Event: "lost", Lease: l.id}) })
	expiry := time.AfterFunc(time.Until(l.mutex.Until()), lose) // It fires even while Extend hangs.
	defer expiry.Stop()
	due := time.NewTicker(l.ttl / 3)
	defer due.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-due.C:
		}
		if !l.extend() || !expiry.Stop() {
			lose()
			return
		}
		expiry.Reset(time.Until(l.mutex.Until()))
		send(message{Event: "renewed", Lease: l.id, UntilMS: unixMS(l.mutex.Until())})
	}
}

// extend has a timeout because redsync waits for every node, so that one silent
// node would otherwise cost the lease.
func (l *lease) extend() bool {
	ctx, cancel := context.WithTimeout(context.Background(), l.ttl/4)
	defer cancel()
	extended, _ := l.mutex.ExtendContext(ctx) // The error only says why not.
	return extended
}

// unlock gives up after one TTL, by when the key has expired.
func (l *lease) unlock() error {
	close(l.stop)
	<-l.stopped
	ctx, cancel := context.WithTimeout(context.Background(), l.ttl)
	defer cancel()
	_, err := l.mutex.UnlockContext(ctx)
	return err
}
