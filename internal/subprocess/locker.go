package subprocess

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/versions"
	"github.com/lockbench/lockbench/lockimpl"
)

// The round trip is the median of this many pings, or of as many as fit.
const (
	overheadPings  = 201
	overheadBudget = 200 * time.Millisecond
)

type locker struct {
	words  []string
	target lockimpl.Target
	limits limits
	facts  map[string]string

	current atomic.Pointer[generation]
	mu      sync.Mutex // orders a crash against Close
	closed  bool
}

// generation is a child and its handshake. Each crash starts a new one.
type generation struct {
	child *child // nil if it could not be started
	hello *call
}

func (c Command) open(ctx context.Context, target lockimpl.Target, limits limits) (lockimpl.Locker, error) {
	words, err := c.words()
	if err != nil {
		return nil, err
	}
	l := &locker{words: words, target: target, limits: limits}
	g := l.spawn()
	err = g.await(ctx)
	if err == nil {
		l.facts, err = g.describe(ctx)
	}
	if err != nil {
		if g.child != nil {
			g.child.kill(errClosed)
			<-g.child.ended
		}
		return nil, err
	}
	return l, nil
}

// spawn starts a child for later requests, without waiting for its answer.
func (l *locker) spawn() *generation {
	g := &generation{hello: &call{request: openRequest(l.target), done: make(chan struct{})}}
	var err error
	if g.child, err = startChild(l.words, l.target, l.limits); err != nil {
		g.hello.finish(err)
	} else {
		g.child.mu.Lock()
		g.child.send(g.hello)
		g.child.mu.Unlock()
	}
	l.current.Store(g)
	return g
}

func (g *generation) await(ctx context.Context) error {
	select {
	case <-g.hello.done: // Spares the usual call a wait on the shared ctx.
	default:
		select {
		case <-g.hello.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := g.hello.err
	if err == nil || errors.Is(err, lockimpl.ErrBroken) || errors.Is(err, lockimpl.ErrUnsupported) {
		return err
	}
	// The cause is text only: a child that cannot open is not "busy" or "unknown".
	return fmt.Errorf("%w: %s could not open: %s", lockimpl.ErrBroken, g.child.name, err.Error())
}

func (g *generation) describe(ctx context.Context) (map[string]string, error) {
	var trips []time.Duration
	for began := time.Now(); len(trips) == 0 || len(trips) < overheadPings && time.Since(began) < overheadBudget; {
		sent := time.Now()
		if err := g.child.do(ctx, pingCall()); err != nil {
			return nil, fmt.Errorf("ping: %w", err)
		}
		trips = append(trips, time.Since(sent))
	}
	slices.Sort(trips)

	facts, reply, clean := map[string]string{}, g.hello.reply, g.child.redactor.clean
	for name, value := range reply.Options {
		facts[clean(name)] = clean(value)
	}
	for library, version := range reply.Versions {
		facts[versions.Key(clean(library))] = clean(version)
	}
	facts["library"], facts["version"] = clean(reply.Library), clean(reply.Version)
	facts["protocol"] = strconv.Itoa(protocolVersion)
	facts["protocol_overhead"] = trips[len(trips)/2].Round(100 * time.Nanosecond).String()
	return facts, nil
}

func (l *locker) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	g := l.current.Load()
	if err := g.await(ctx); err != nil {
		return nil, err
	}
	lease := &lease{locker: l, child: g.child, asked: time.Now(), ttl: ttl, lost: make(chan struct{})}
	wait := ttl
	if deadline, ok := ctx.Deadline(); ok {
		wait = deadline.Sub(lease.asked)
	}
	// Many libraries take 0 to mean for ever.
	acquire := request{Op: opAcquire, Key: key, TTLMS: max(1, ttl.Milliseconds()), WaitMS: max(1, wait.Milliseconds())}
	if err := g.child.do(ctx, &call{request: acquire, lease: lease}); err != nil {
		return nil, err
	}
	return lease, nil
}

// replace kills a child and, unless that has been done, starts its successor.
func (l *locker) replace(old *child) {
	old.kill(errCrashed)
	l.mu.Lock()
	if !l.closed && l.current.Load().child == old && old.crashed() {
		l.spawn()
	}
	l.mu.Unlock()
	<-old.ended
}

// Close reports a child that hung or failed, even if no call saw it.
func (l *locker) Close() error {
	l.mu.Lock()
	l.closed = true
	l.mu.Unlock()
	if child := l.current.Load().child; child != nil {
		return child.close()
	}
	return nil
}

func (l *locker) Describe() map[string]string { return maps.Clone(l.facts) }

// RunsInSubprocess makes the locker a lockimpl.Subprocess.
func (*locker) RunsInSubprocess() {}
