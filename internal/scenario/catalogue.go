package scenario

import (
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
)

// id names a script. The ids of probes and of a card's rows are stored in results,
// so they never change.
type id string

// catalogue has every script.
var catalogue = map[id]script{
	// What every lock must do.
	cardrow.Excludes: excludes(),

	// Leases that run out.
	cardrow.Overrun:      overrun(),
	cardrow.PausedHolder: pausedHolder(),
	"foreign-release":    fromFile("foreign-release"),
	"check-then-delete":  fromFile("check-then-delete"),

	// A lock that does its job, and does not cover the commit.
	"next-buyer": nextBuyer(),

	// Servers that forget a good lease. A lock that spans nodes has a bare majority,
	// unless the id says otherwise.
	cardrow.Kill:           worstMoments(containers.Kill, bareMajority),
	cardrow.PowerLoss:      worstMoments(containers.PowerLoss, bareMajority),
	"delayed-restart":      delayedRestart(),
	cardrow.Failover:       worstMoments(containers.Failover, bareMajority),
	"failover-all-votes":   worstMoments(containers.Failover, allVotes),
	cardrow.ClockJump:      worstMoments(containers.ClockJump, bareMajority),
	"clock-jump-all-votes": worstMoments(containers.ClockJump, allVotes),
	cardrow.NodeDown:       nodeDown(),
	cardrow.Eviction:       eviction("volatile-ttl"),
	"no-eviction":          eviction("noeviction"),

	// What each of RedLock's steps is for.
	"lost-votes":   fromFile("lost-reply"),
	"slow-acquire": fromFile("slow-acquire"),
	"dead-node":    fromFile("dead-node"),
}
