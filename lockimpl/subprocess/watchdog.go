package subprocess

import (
	"fmt"
	"time"
)

// watch pings a quiet child, and kills one that hangs. It counts its own ticks,
// so the time for which this process was itself suspended is not held against
// the child.
func (c *child) watch() {
	tick := min(c.limits.start, c.limits.silence, c.limits.overdue) / 10
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-c.ended:
			return
		}
		if c.process.stalled() {
			continue
		}
		if err := c.examine(tick); err != nil {
			c.kill(err)
			return
		}
	}
}

func (c *child) examine(elapsed time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock += elapsed
	quiet := c.clock - c.heard
	if _, opening := c.calls[1]; opening || c.lastID == 0 {
		if quiet > c.limits.start {
			return fmt.Errorf("did not answer open in %s (is its output flushed after each line?)", c.limits.start)
		}
		return nil
	}
	if quiet > c.limits.silence {
		return fmt.Errorf("hangs: it answered nothing, not even a ping, for %s", c.limits.silence)
	}
	for _, call := range c.calls {
		if c.clock > call.due {
			return fmt.Errorf("hangs: its reply to %s is %s overdue", call.Op, c.limits.overdue)
		}
	}
	if quiet > elapsed {
		c.send(pingCall())
	}
	return nil
}
