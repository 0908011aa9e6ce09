package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-redsync/redsync/v4"
	redsyncredis "github.com/go-redsync/redsync/v4/redis"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
)

type adapter struct {
	locks *redsync.Redsync

	mu     sync.Mutex
	leases map[uint64]*lease // by the id of the acquire
}

func (a *adapter) open(r request) {
	t := r.Target
	if r.Protocol != 1 || t.TLS != nil || (t.Topology != "single" && t.Topology != "independent") {
		send(message{ID: r.ID, Status: "unsupported", Message: "it needs protocol 1, and single or independent nodes without TLS"})
		return
	}
	var pools []redsyncredis.Pool
	for _, addr := range t.Addrs {
		options := &redis.Options{Addr: addr, Username: t.Username, Password: t.Password, DB: t.DB, ContextTimeoutEnabled: true}
		pools = append(pools, goredis.NewPool(redis.NewClient(options)))
	}
	a.locks = redsync.New(pools...)
	send(message{ID: r.ID, Status: "ok", Protocol: 1, Library: "redsync", Version: redsyncVersion()})
}

func redsyncVersion() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/go-redsync/redsync/v4" {
				return module.Version
			}
		}
	}
	return ""
}

// acquire tries once, which redsync limits to a twentieth of the TTL.
func (a *adapter) acquire(r request) {
	ttl := time.Duration(r.TTLMS) * time.Millisecond
	mutex := a.locks.NewMutex(r.Key, redsync.WithExpiry(ttl), redsync.WithTries(1))
	if err := mutex.Lock(); err != nil {
		send(failure(r, err, "busy"))
		return
	}
	l := &lease{id: r.ID, mutex: mutex, ttl: ttl, stop: make(chan struct{}), stopped: make(chan struct{})}
	a.mu.Lock()
	a.leases[r.ID] = l
	a.mu.Unlock()
	send(message{ID: r.ID, Status: "ok", UntilMS: unixMS(mutex.Until())})
	l.renew()
}

func (a *adapter) release(r request) {
	a.mu.Lock()
	l := a.leases[r.Lease]
	delete(a.leases, r.Lease)
	a.mu.Unlock()
	if l == nil {
		send(message{ID: r.ID, Status: "error", Message: "unknown lease"})
		return
	}
	if err := l.unlock(); err != nil {
		send(failure(r, err, "not_held"))
		return
	}
	send(message{ID: r.ID, Status: "ok"})
}

// failure is the reply for an error of redsync. Its status is refused if a node
// had someone else's key, or none to remove.
func failure(r request, err error, refused string) message {
	reply := message{ID: r.ID, Status: "error", Message: err.Error()}
	_, taken := errors.AsType[*redsync.ErrTaken](err)
	_, nodeTaken := errors.AsType[*redsync.ErrNodeTaken](err)
	node, nodeFailed := errors.AsType[*redsync.RedisError](err)
	switch {
	case taken || nodeTaken || errors.Is(err, redsync.ErrLockAlreadyExpired):
		reply.Status = refused
	case errors.Is(err, redsync.ErrFailed):
		reply.Status = "no_quorum"
	case nodeFailed && timedOut(node.Err):
		reply.Status = "timeout"
	}
	return reply
}

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}
