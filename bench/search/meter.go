package search

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// meter measures how late the machine is, by sleeping and then asking a server for a PING.
type meter struct {
	// stalls adds up the long delays, and delay is a moving mean of them all. Both are in
	// nanoseconds.
	stalls, delay atomic.Int64
	// due is when the current round should end, in Unix nanoseconds.
	due atomic.Int64
}

const (
	meterPeriod = 5 * time.Millisecond
	// leastStall is a delay that the properties' own margins do not cover.
	leastStall = 10 * time.Millisecond
)

func (m *meter) run(ctx context.Context, server *redis.Client) {
	for ctx.Err() == nil {
		due := time.Now().Add(meterPeriod)
		m.due.Store(due.UnixNano())
		sleep(ctx, meterPeriod)
		server.Ping(ctx) // A failure takes time, which is all that counts here.
		late := time.Since(due)
		if late > leastStall {
			m.stalls.Add(int64(late))
		}
		m.delay.Store((15*m.delay.Load() + int64(late)) / 16)
	}
}

// stalled is the time lost to stalls so far, with one that has not yet ended.
func (m *meter) stalled() time.Duration {
	total := time.Duration(m.stalls.Load())
	if due := m.due.Load(); due != 0 {
		if late := time.Since(time.Unix(0, due)); late > leastStall {
			total += late
		}
	}
	return total
}

func (m *meter) usualDelay() time.Duration { return time.Duration(m.delay.Load()) }
