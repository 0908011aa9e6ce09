package workloads

import (
	"math/rand/v2"
	"time"
)

// Waiting is what a client does when its lock is busy.
type Waiting string

// The ways to wait.
const (
	// Poll tries again at a fixed period.
	Poll Waiting = "poll"
	// Backoff sleeps for a random time, under a cap that doubles with each try.
	Backoff Waiting = "backoff"
	// Queue is done by the lock, which waits its turn. Errors back off.
	Queue Waiting = "queue"
)

// AllWaiting lists the ways to wait.
var AllWaiting = []Waiting{Poll, Backoff, Queue}

// maxDoublings ends Backoff's growth at 64 times the RetryDelay.
const maxDoublings = 6

// Delay is the pause after a request's nth failed attempt, counted from 1.
func (l Load) Delay(n int, source *rand.Rand) time.Duration {
	if l.Waiting == Poll {
		return l.RetryDelay
	}
	return 1 + time.Duration(source.Int64N(int64(l.RetryDelay<<min(n-1, maxDoublings))))
}
