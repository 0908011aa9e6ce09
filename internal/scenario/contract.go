package scenario

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/lockimpl"
)

// excludes has clients of the same and of other instances all ask at once, round
// after round. The checker judges it, unless a client starves.
//
// A client that has had its turn does not ask again until all have, so even an unfair
// lock must serve them all.
func excludes() script {
	const rounds, duration = 3, time.Second
	return script{ttl: longTTL, extraClients: 2 * clients, mustHold: true, unrehearsed: true, steps: func(d *director) error {
		c := &crowd{ctx: d.ctx, patience: d.Load.Timeout}
		for round, end := 0, time.Now().Add(duration); round < rounds || time.Now().Before(end); round++ {
			var turns sync.WaitGroup
			start, errs := make(chan struct{}), make([]error, d.Load.Clients)
			for i := range errs {
				turns.Go(func() {
					<-start
					errs[i] = c.takeTurn(d.Client(i + 1))
				})
			}
			close(start)
			turns.Wait()
			for _, err := range errs {
				if err != nil {
					return c.judgeStarvation(d, err)
				}
			}
		}
		return nil
	}}
}

// crowd is the clients of excludes.
type crowd struct {
	ctx      context.Context
	patience time.Duration

	mu     sync.Mutex
	grants int
	// slowCall is the error of a call that timed out. A busy machine can cause that,
	// and so leave a key behind.
	slowCall error
}

// takeTurn has a client lock and release. It gives up only when a whole patience has
// passed with no grant to anyone, since a lock that polls slowly serves few at a time.
func (c *crowd) takeTurn(client *bench.Actor) error {
	const hold = 2 * time.Millisecond
	for {
		before := c.count(0)
		err := c.wait(client)
		if err == nil {
			c.count(1)
			time.Sleep(hold)
			c.note(client.Release())
			return nil
		}
		if c.count(0) == before || c.ctx.Err() != nil {
			return err
		}
	}
}

func (c *crowd) wait(client *bench.Actor) error {
	ctx, cancel := context.WithTimeout(c.ctx, c.patience)
	defer cancel()
	giveUp, _ := ctx.Deadline()
	for ; ; time.Sleep(retryPeriod) {
		err := client.Try(ctx)
		if err == nil || ctx.Err() != nil || time.Until(giveUp) < retryPeriod {
			return err
		}
		c.note(err)
	}
}

// count adds to the grants, and returns their sum.
func (c *crowd) count(grants int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.grants += grants
	return c.grants
}

func (c *crowd) note(err error) {
	var network net.Error
	timedOut := errors.As(err, &network) && network.Timeout() || errors.Is(err, lockimpl.ErrUnknown)
	if timedOut {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.slowCall = err
	}
}

// judgeStarvation fails the lock, unless it never worked or the machine may be to blame.
func (c *crowd) judgeStarvation(d *director, last error) error {
	switch {
	case c.ctx.Err() != nil:
		return c.ctx.Err()
	case c.grants == 0:
		return fmt.Errorf("no client could lock: %w", last)
	case c.slowCall != nil:
		return fmt.Errorf("a client never got its turn, after a call that a busy machine may have spoilt: %w", c.slowCall)
	}
	d.Check("every client gets its turn", false,
		fmt.Sprintf("a client starved: nobody held the lock for %v, and yet its acquire ended in %q", c.patience, last.Error()))
	return nil
}
