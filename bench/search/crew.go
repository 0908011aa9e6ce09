package search

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	openTimeout = 30 * time.Second
	// closeTimeout is how long a lock's Close is waited for.
	closeTimeout = 5 * time.Second
	// warmUpTimeout bounds the one cycle that connects a new instance.
	warmUpTimeout = time.Second
)

// crew is the instances on which schedules are played, and the gate before them.
type crew struct {
	gate    *gate.Gate
	lockers [instanceCount]lockimpl.Locker
	// shared means that it plays many schedules at once.
	shared bool
}

// openCrew opens the instances, and has each lock and release once with a TTL, so that a
// schedule's first command is not its connection's.
func (s *searcher) openCrew(ctx context.Context, ttl time.Duration) (*crew, error) {
	g, err := gate.Open(instanceCount, s.servers.nodes)
	if err != nil {
		return nil, err
	}
	c := &crew{gate: g}
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	var opening errgroup.Group
	for instance := range c.lockers {
		opening.Go(func() (err error) {
			defer catchPanic(&err)
			locker, err := s.Open(ctx, s.servers.through(g, instance))
			if err == nil {
				c.lockers[instance] = locker
				warmUp(ctx, locker, ttl)
			}
			return err
		})
	}
	if err := opening.Wait(); err != nil {
		c.close()
		return nil, fmt.Errorf("open the lock: %w", err)
	}
	return c, nil
}

// warmUp judges nothing: a lock that fails here fails its schedule too.
func warmUp(ctx context.Context, locker lockimpl.Locker, ttl time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, warmUpTimeout)
	defer cancel()
	upTo(2*warmUpTimeout, func() {
		if lease, err := locker.Acquire(ctx, gate.NewKey(), ttl); err == nil {
			_ = lease.Release(ctx)
		}
	})
}

func (c *crew) close() {
	var closing sync.WaitGroup
	for _, locker := range c.lockers {
		if locker != nil {
			// A schedule leaves calls in mid-air, of which Close may complain.
			closing.Go(func() { upTo(closeTimeout, func() { _ = locker.Close() }) })
		}
	}
	closing.Wait()
	c.gate.Close()
}

// upTo waits a while for a call of the lock whose outcome does not matter, and which
// may hang or panic.
func upTo(limit time.Duration, call func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer catchPanic(new(error))
		call()
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

// catchPanic turns a panic of the lock into *err. Defer it directly.
func catchPanic(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("%w: it panicked: %v\n%s", lockimpl.ErrBroken, value, debug.Stack())
	}
}

// A crew of a lock that runs in subprocesses is three processes, so there are few: the
// shared one, one for each of the processLanes, and these.
const proofProcessCrews = 2

// processLanes play what the shared crew cannot, which is most if a command that hangs
// holds up its whole instance.
func (p *profile) processLanes() int {
	switch {
	case !p.subprocess:
		return 0
	case p.isolates:
		return 2
	}
	return 6
}

// hire opens a crew for one user. dismiss closes it.
func (s *searcher) hire(ctx context.Context, ttl time.Duration) (c *crew, dismiss func(), err error) {
	if err := s.crews.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	if c, err = s.openCrew(ctx, ttl); err != nil {
		s.crews.Release(1)
		return nil, nil, err
	}
	return c, func() {
		c.close()
		s.crews.Release(1)
	}, nil
}

// canShare reports whether a schedule's faults would spare the other schedules of the
// shared crew. Only processes are shared, since a Go lock's instances cost little.
func (s *searcher) canShare(schedule Schedule) bool {
	strikesInstance := schedule.has(freeze, disconnect, lagReplicas)
	blocksInstance := !s.lock.isolates && schedule.has(holdRequest, holdReply)
	return s.lock.subprocess && !strikesInstance && !blocksInstance
}
