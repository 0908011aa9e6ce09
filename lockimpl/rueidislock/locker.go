package rueidislock

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"

	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/internal/library"
)

var errClosed = fmt.Errorf("%w: %w", lockimpl.ErrBroken, rueidislock.ErrLockerClosed)

// scope is what the library fixes when it makes a locker. A trial has one.
type scope struct {
	prefix string
	ttl    time.Duration
}

// session is the library's locker for one scope.
type session struct {
	ready chan struct{} // closed once locks or err is set
	locks rueidislock.Locker
	err   error
	tap   tap
}

type locker struct {
	options Options
	target  lockimpl.Target
	closed  chan struct{}

	mu       sync.RWMutex
	sessions map[scope]*session // nil once closed
}

func (l *locker) Acquire(ctx context.Context, key string, ttl time.Duration) (lockimpl.Lease, error) {
	// The library's own prefix would put keys outside the caller's.
	prefix := "rueidislock"
	if colon := strings.LastIndexByte(key, ':'); colon > 0 {
		prefix = key[:colon]
	}
	s, err := l.session(ctx, scope{prefix, ttl})
	if err != nil {
		return nil, err
	}
	return s.acquire(ctx, key, l.options.KeyMajority)
}

func (l *locker) session(ctx context.Context, scope scope) (*session, error) {
	l.mu.RLock()
	s := l.sessions[scope]
	l.mu.RUnlock()
	if s == nil {
		s = l.startSession(scope)
	}
	if s == nil {
		return nil, errClosed
	}
	select {
	case <-s.ready: // Spares the usual call a wait on the shared ctx.
	default:
		select {
		case <-s.ready:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return s, s.err
}

func (l *locker) startSession(scope scope) *session {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.sessions != nil && l.sessions[scope] == nil {
		s := &session{ready: make(chan struct{})}
		s.tap = tap{prefix: scope.prefix, closed: l.closed, leases: map[string]*lease{}}
		l.sessions[scope] = s
		go l.connect(s, scope)
	}
	return l.sessions[scope]
}

func (l *locker) connect(s *session, scope scope) {
	defer close(s.ready)
	option := l.options.lockerOption(l.target, scope)
	option.ClientBuilder = func(option rueidis.ClientOption) (_ rueidis.Client, err error) {
		s.tap.Client, err = rueidis.NewClient(option)
		return &s.tap, err
	}
	s.locks, s.err = rueidislock.NewLocker(option)
	if s.err == nil {
		return
	}
	if s.tap.Client != nil {
		s.tap.Close()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.sessions, scope) // The next call connects again.
}

func (l *locker) Close() error {
	l.mu.Lock()
	sessions := l.sessions
	l.sessions = nil
	l.mu.Unlock()
	if sessions != nil {
		close(l.closed)
	}
	for _, s := range sessions {
		<-s.ready
		if s.err == nil {
			s.locks.Close()
		}
	}
	return nil
}

func (l *locker) Describe() map[string]string {
	facts := library.Describe(module, module, l.options)
	facts["library"] = module + "/rueidislock"
	if l.options.ExtendInterval == 0 {
		facts["extend-interval"] = "half the TTL"
	}
	return facts
}
