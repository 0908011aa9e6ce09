package subprocess

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/dustin/go-humanize/english"
)

// runWatchdog pings a quiet child, and kills one that hangs. It counts its own ticks,
// so the time for which this process was itself suspended does not count against
// the child.
func (c *child) runWatchdog() {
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
	if c.opening() || c.lastID == 0 {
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

// opening reports whether open, which is the first request, awaits its reply. It needs c.mu.
func (c *child) opening() bool { return c.calls[1] != nil }

// drain waits for the requests in flight, and reports those that were due before
// it began and still have no reply. A trial is often shorter than the limits that
// runWatchdog applies, so this is where most hangs are found.
func (c *child) drain() error {
	began := time.Now()
	for c.busy() && time.Since(began) < c.limits.exit {
		time.Sleep(time.Millisecond)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.opening() {
		return nil // A crash has just started it, and it may be slow to start.
	}
	unanswered := map[string]int{}
	for _, call := range c.calls {
		if call.sent.Add(time.Duration(call.WaitMS) * time.Millisecond).Before(began) {
			unanswered[call.Op]++
		}
	}
	var counts []string
	for _, op := range slices.Sorted(maps.Keys(unanswered)) {
		counts = append(counts, english.Plural(unanswered[op], op, ""))
	}
	if counts == nil {
		return nil
	}
	return fmt.Errorf("hangs: %s after the trial it had still not answered %s", c.limits.exit, english.WordSeries(counts, "and"))
}
