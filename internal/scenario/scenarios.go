package scenario

import (
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// All returns every scenario. Their names, and those of their variants, are stored in results.
func All() []Scenario {
	var (
		del         = lockimpl.Config{Algorithm: lockimpl.Del}
		getdel      = lockimpl.Config{Algorithm: lockimpl.GetDel}
		lua         = lockimpl.Config{Algorithm: lockimpl.Lua}
		luaRenew    = lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true}
		luaFence    = lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true, Fence: true}
		luaWait     = lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait, NodeTimeout: ackTime}
		redlock     = lockimpl.Config{Algorithm: lockimpl.RedLock}
		redlockWait = lockimpl.Config{Algorithm: lockimpl.RedLock, Ack: lockimpl.AckWait}
	)
	flawed := func(lock lockimpl.Config, flaw lockimpl.Flaw) lockimpl.Config {
		lock.Flaw = flaw
		return lock
	}
	fails := func(name string, lock lockimpl.Config, script id, claims ...claim) variant {
		return variant{name: name, lock: lock, script: script, expect: result.Violated, claims: claims}
	}
	holds := func(name string, lock lockimpl.Config, script id, claims ...claim) variant {
		return variant{name: name, lock: lock, script: script, expect: result.Held, claims: claims}
	}
	replicated := func(topology lockimpl.Topology, v variant) variant {
		v.topology, v.fsync = topology, containers.FsyncAlways
		return v
	}
	synced := func(fsync containers.Fsync, v variant) variant {
		v.fsync, v.timesOutage = fsync, true
		return v
	}
	lostWrite := onlyCausedBy(result.LostWrite)
	overran := onlyCausedBy(result.LeaseOverrun)
	failedOver := onlyCausedBy(result.Failover)

	return []Scenario{
		{"overrun", "Work outlasts the TTL", []variant{
			fails("lua", lua, "overrun", overran),
			holds("renew", luaRenew, "overrun"),
		}},
		{"foreign-release", "A late DEL frees the next holder's lock, and a third enters", []variant{
			fails("del", del, "foreign-release", causedBy(result.ForeignRelease)),
			fails("lua", lua, "foreign-release", overran),
		}},
		{"check-then-delete", "The key expires between GET and DEL", []variant{
			fails("getdel", getdel, "check-then-delete", onlyCausedBy(result.ForeignRelease)),
			holds("lua", lua, "check-then-delete", refusesThird),
		}},
		{"failover", "A replica that never got the key is promoted", []variant{
			replicated(lockimpl.Sentinel, fails("lua on sentinel", lua, "failover-all-votes", failedOver)),
			replicated(lockimpl.Cluster, fails("lua on cluster", lua, "failover-all-votes", failedOver)),
			replicated(lockimpl.Cluster, holds("redlock, all votes", redlock, "failover-all-votes")),
			replicated(lockimpl.Sentinel, holds("ack wait on sentinel", luaWait, "failover-all-votes", refusesUnconfirmed)),
			replicated(lockimpl.Cluster, holds("ack wait on cluster", luaWait, "failover-all-votes", refusesUnconfirmed)),
		}},
		{"redlock-failover", "RedLock has two of three votes, and one of them fails over", []variant{
			replicated(lockimpl.Cluster, fails("two votes", redlock, "failover", failedOver)),
			replicated(lockimpl.Cluster, holds("ack wait", redlockWait, "failover", refusesUnconfirmed)),
		}},
		{"power-loss", "RedLock has a bare majority, and one of its nodes loses power", []variant{
			synced(containers.FsyncOff, fails("off", redlock, "power-loss", lostWrite)),
			synced(containers.FsyncNo, fails("no", redlock, "power-loss", lostWrite)),
			synced(containers.FsyncEverySec, fails("everysec", redlock, "power-loss", lostWrite)),
			synced(containers.FsyncAlways, holds("always", redlock, "power-loss")),
			synced(containers.FsyncNo, holds("delayed restart", redlock, "delayed-restart", unavailableFor(restartTTL))),
		}},
		{"clock-jump", "One RedLock node's clock jumps past the lease (emulated)", []variant{
			fails("two votes", redlock, "clock-jump", onlyCausedBy(result.ClockJump)),
			holds("all votes", redlock, "clock-jump-all-votes"),
		}},
		{"lost-reply", "The nodes take the key, and their replies are lost", []variant{
			holds("no release everywhere", flawed(redlock, lockimpl.NoCleanup), "lost-votes", leavesOrphan(true)),
			holds("redlock", redlock, "lost-votes", leavesOrphan(false)),
		}},
		{"slow-acquire", "Acquiring takes longer than the TTL", []variant{
			fails("no validity check", flawed(redlock, lockimpl.NoValidityCheck), "slow-acquire", onlyCausedBy(result.ExpiredGrant)),
			holds("redlock", redlock, "slow-acquire", refusesExpiredLease),
		}},
		{"dead-node", "One RedLock node never answers", []variant{
			holds("no node timeout", flawed(redlock, lockimpl.NoNodeTimeout), "dead-node", stalls(true)),
			holds("redlock", redlock, "dead-node", stalls(false)),
		}},
		{"paused-holder", "A holder and its renewer freeze past the lease", []variant{
			fails("renew", luaRenew, "paused-holder", overran, oversells),
			fails("fence", luaFence, "paused-holder", overran, fencesOff),
		}},
		{"eviction", "Memory runs out while a lock is held", []variant{
			fails("volatile-ttl", lua, "eviction", onlyCausedBy(result.Eviction)),
			holds("noeviction", lua, "no-eviction"),
		}},
		{"release-before-commit", "The lock is released inside the transaction, and the next buyer reads the old stock", []variant{
			commitsLate(fails("commit after release", lua, "next-buyer", oversellsWithNoOverlap)),
			holds("commit before release", lua, "next-buyer"),
		}},
	}
}
