package subprocess

import (
	"context"
	"reflect"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/lockimpl"
)

// Pool keeps adapters running from one trial to the next. A trial of a few
// milliseconds would otherwise spend its time on starting them, and measure them cold.
type Pool struct {
	mu      sync.Mutex
	members []*member // in the order that they were opened, so the warmest comes first
}

// member is a locker whose Close gives it back.
type member struct {
	*locker
	pool *Pool
	lent bool // needs pool.mu
}

// Keeping returns an opener that lends an idle adapter before it starts another.
// It leaves any other kind of lock as it is.
func (p *Pool) Keeping(open lockimpl.Opener) lockimpl.Opener {
	return func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		if m := p.lend(target); m != nil {
			return m, nil
		}
		opened, err := open(ctx, target)
		l, isAdapter := opened.(*locker)
		if !isAdapter {
			return opened, err
		}
		m := &member{locker: l, pool: p, lent: true}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.members = append(p.members, m)
		return m, nil
	}
}

func (p *Pool) lend(target lockimpl.Target) *member {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		if !m.lent && reflect.DeepEqual(openRequest(m.target), openRequest(target)) {
			m.lent = true
			return m
		}
	}
	return nil
}

// Close ends an adapter that has failed, hung or still has work, just as if there were no pool.
func (m *member) Close() error {
	child := m.current.Load().child
	reusable := child != nil && child.comesToRest()
	m.pool.mu.Lock()
	m.lent = false
	if !reusable {
		m.pool.members = slices.DeleteFunc(m.pool.members, func(other *member) bool { return other == m })
	}
	m.pool.mu.Unlock()
	if reusable {
		return nil
	}
	return m.locker.Close()
}

// comesToRest waits for the requests in flight, and reports whether the child is
// then alive, with no request and no lease.
func (c *child) comesToRest() bool {
	if c.process.stalled() {
		return false
	}
	if err := c.drain(); err != nil {
		c.kill(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.cause == nil && len(c.calls) == 0 && len(c.leases) == 0
}

// Close ends the adapters. Each has already reported on its last trial.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var closing sync.WaitGroup
	for _, m := range p.members {
		closing.Go(func() { _ = m.locker.Close() })
	}
	closing.Wait()
	p.members = nil
}
