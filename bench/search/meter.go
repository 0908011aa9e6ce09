package search

import (
	"context"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// meter measures how late the machine is, by sleeping and then asking a server for a PING.
type meter struct {
	mu sync.Mutex
	// stalls are the long delays, in order, and delay is a moving mean of them all.
	stalls []time.Duration
	delay  time.Duration
	// due is when the current round should end.
	due time.Time
}

const (
	meterPeriod = 5 * time.Millisecond
	// leastStall is a delay that the properties' own margins do not cover.
	leastStall = 10 * time.Millisecond
)

func (m *meter) run(ctx context.Context, server *redis.Client) {
	for ctx.Err() == nil {
		m.nextRound()
		sleep(ctx, meterPeriod)
		server.Ping(ctx) // A failure takes time, which is all that counts here.
	}
}

func (m *meter) nextRound() {
	m.mu.Lock()
	defer m.mu.Unlock()
	late := m.lateness()
	if late > leastStall {
		m.stalls = append(m.stalls, late)
	}
	m.delay, m.due = (15*m.delay+late)/16, time.Now().Add(meterPeriod)
}

// lateness is that of the current round. It needs m.mu.
func (m *meter) lateness() time.Duration {
	if m.due.IsZero() {
		return 0
	}
	return time.Since(m.due)
}

// mark is the present, for stalledSince.
func (m *meter) mark() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.stalls)
}

// stalledSince counts a stall that has not yet ended too.
func (m *meter) stalledSince(mark int) (total, longest time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if late := m.lateness(); late > leastStall {
		total, longest = late, late
	}
	for _, stall := range m.stalls[mark:] {
		total, longest = total+stall, max(longest, stall)
	}
	return total, longest
}

func (m *meter) usualDelay() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.delay
}

// sleep ends early if ctx does.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
