package bench

import (
	"context"
	"sync"
	"time"
)

// deadlines hands out contexts without making one for each request. Deadlines
// are rounded up, by under 1% of the timeout, and requests share the result.
type deadlines struct {
	parent context.Context
	epoch  time.Time
	step   time.Duration

	mu   sync.Mutex
	live map[time.Duration]context.Context
}

func newDeadlines(parent context.Context, epoch time.Time, timeout time.Duration) *deadlines {
	return &deadlines{parent: parent, epoch: epoch, step: max(1, timeout/128), live: map[time.Duration]context.Context{}}
}

// deadline is one client's latest context, which spares it the mutex.
type deadline struct {
	ctx      context.Context
	from, to time.Duration
}

// at returns a context that ends at t, or just after.
func (d *deadlines) at(t time.Duration, last *deadline) context.Context {
	if last.ctx != nil && last.from < t && t <= last.to {
		return last.ctx
	}
	end := t.Truncate(d.step)
	if end < t {
		end += d.step
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.live[end] == nil {
		ctx, cancel := context.WithDeadline(d.parent, d.epoch.Add(end))
		d.live[end] = ctx
		context.AfterFunc(ctx, func() {
			cancel()
			d.mu.Lock()
			defer d.mu.Unlock()
			delete(d.live, end)
		})
	}
	*last = deadline{d.live[end], end - d.step, end}
	return last.ctx
}
