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
	cardrow.Kill:           restart(containers.Kill),
	cardrow.PowerLoss:      restart(containers.PowerLoss),
	"delayed-restart":      delayedRestart(),
	cardrow.Failover:       failover(bareMajority),
	"failover-all-votes":   failover(allVotes),
	cardrow.ClockJump:      clockJump(bareMajority),
	"clock-jump-all-votes": clockJump(allVotes),
	cardrow.Eviction:       eviction("volatile-ttl"),
	"no-eviction":          eviction("noeviction"),

	// What each of RedLock's steps is for.
	"lost-votes":   fromFile("lost-reply"),
	"slow-acquire": fromFile("slow-acquire"),
	"dead-node":    fromFile("dead-node"),
}
