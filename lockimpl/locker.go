// Package lockimpl defines what lockbench asks of a lock, and holds the
// built-in Redis locks: none, atomic, del, getdel, lua, delex and redlock.
package lockimpl

import (
	"context"
	"errors"
	"time"
)

// Locker is one instance of a lock client, with its own connections, as one
// service process has. Many goroutines use it at once.
type Locker interface {
	// Acquire takes key for ttl. It may try once and return ErrBusy, in which
	// case the caller waits and tries again, or do its own waiting until ctx
	// ends. ctx bounds the call only: a lease outlives it.
	Acquire(ctx context.Context, key string, ttl time.Duration) (Lease, error)
	Close() error
}

// Opener makes one instance of a lock. ctx bounds the call only.
type Opener func(ctx context.Context, target Target) (Locker, error)

// Lease is a granted lock. It may also implement Expiring, Renewing, Fenced
// and Faultable.
type Lease interface {
	// Release gives the lock up, and is called at most once. It returns
	// ErrNotHeld if it found nothing of its own to remove.
	Release(ctx context.Context) error
}

// ReleaseFunc is a Lease that can only be released.
type ReleaseFunc func(ctx context.Context) error

// Release calls f.
func (f ReleaseFunc) Release(ctx context.Context) error { return f(ctx) }

// Attempt is what Acquire returns after one try: err if there is one, else
// ErrBusy unless the key was taken, else a lease that calls release.
func Attempt(taken bool, err error, release ReleaseFunc) (Lease, error) {
	switch {
	case err != nil:
		return nil, err
	case !taken:
		return nil, ErrBusy
	}
	return release, nil
}

// Expiring is a lease that knows how long it is good for. Without it, a lease
// is taken to last one TTL.
type Expiring interface {
	// Until is safe to call from any goroutine, and moves on with each renewal.
	// It should not wait for one.
	Until() time.Time
}

// Renewing is a lease that is extended in the background.
type Renewing interface {
	// Lost is closed when the holder can no longer count on the lease.
	Lost() <-chan struct{}
}

// Fenced is a lease with a fencing token.
type Fenced interface {
	// Fence is greater than that of every earlier grant of the key. Zero means
	// that the lease has no token.
	Fence() uint64
}

// Faultable is a lease with background work, such as a renewer or a child
// process, that must suffer the stall and crash faults with its holder.
type Faultable interface {
	// Stall freezes the background work until resume is called.
	Stall() (resume func())
	// Crash ends the background work and leaves the lock unreleased.
	Crash()
}

// Subprocess is a Locker that runs in a process of its own, so that a stall or a
// crash of one holder strikes them all.
type Subprocess interface {
	RunsInSubprocess()
}

// Describer is a Locker that names its library, version and options, for the
// record.
type Describer interface {
	Describe() map[string]string
}

// The outcomes that lockbench counts apart. A lock wraps or returns them. An
// error that wraps context.DeadlineExceeded or is a network timeout counts as a
// timeout, and any other as a server error.
var (
	// ErrBusy means that someone else holds the key.
	ErrBusy = errors.New("lock is busy")
	// ErrNoQuorum means that too few nodes or replicas confirmed the grant
	// while the lease was still good.
	ErrNoQuorum = errors.New("no quorum in time")
	// ErrUnknown means that the connection broke after a command was sent, so
	// the command may or may not have run.
	ErrUnknown = errors.New("outcome unknown")
	// ErrNotHeld means that the lock had expired or passed to someone else.
	ErrNotHeld = errors.New("lock is not held")
	// ErrBroken means that the Locker can no longer work. It ends the trial.
	ErrBroken = errors.New("lock client is broken")
	// ErrUnsupported means that the lock or the server cannot do what was asked.
	ErrUnsupported = errors.New("not supported")
)
