package scenario

import (
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// All returns every scenario.
func All() []Scenario {
	var (
		del         = lockimpl.Config{Algorithm: lockimpl.Del}
		getdel      = lockimpl.Config{Algorithm: lockimpl.GetDel}
		lua         = lockimpl.Config{Algorithm: lockimpl.Lua}
		luaRenew    = lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true}
		luaFence    = lockimpl.Config{Algorithm: lockimpl.Lua, Renew: true, Fence: true}
		luaWait     = lockimpl.Config{Algorithm: lockimpl.Lua, Ack: lockimpl.AckWait, NodeTimeout: 4 * NodeTimeout}
		redlock     = lockimpl.Config{Algorithm: lockimpl.RedLock}
		redlockWait = lockimpl.Config{Algorithm: lockimpl.RedLock, Ack: lockimpl.AckWait, NodeTimeout: 4 * NodeTimeout}
		patient     = lockimpl.Config{Algorithm: lockimpl.RedLock, NodeTimeout: 30 * time.Second}
	)
	without := func(lock lockimpl.Config, flaw lockimpl.Flaw) lockimpl.Config {
		lock.Flaw = flaw
		return lock
	}
	fails := func(name string, lock lockimpl.Config, play Play, claims ...claim) Variant {
		return Variant{Name: name, Lock: lock, Play: play, Expect: result.Violated, Claims: claims}
	}
	holds := func(name string, lock lockimpl.Config, play Play, claims ...claim) Variant {
		return Variant{Name: name, Lock: lock, Play: play, Expect: result.Held, Claims: claims}
	}
	replicated := func(topology lockimpl.Topology, v Variant) Variant {
		v.Topology, v.Fsync = topology, containers.FsyncAlways
		return v
	}
	synced := func(fsync containers.Fsync, v Variant) Variant {
		v.Fsync, v.timed = fsync, true
		return v
	}
	powerLoss, lostWrite := Probe(containers.PowerLoss), onlyCausedBy(result.LostWrite)
	overran, failedOver := onlyCausedBy(result.LeaseOverrun), onlyCausedBy(result.Failover)

	return []Scenario{
		{"overrun", "Work outlasts the TTL", []Variant{
			fails("lua", lua, Overrun(), overran),
			holds("renew", luaRenew, Overrun()),
		}},
		{"foreign-release", "A late DEL frees the next holder's lock, and a third enters", []Variant{
			fails("del", del, ForeignRelease(), causedBy(result.ForeignRelease)),
			fails("lua", lua, ForeignRelease(), overran),
		}},
		{"check-then-delete", "The key expires between GET and DEL", []Variant{
			fails("getdel", getdel, checkThenDelete(), onlyCausedBy(result.ForeignRelease)),
			holds("lua", lua, checkThenDelete()),
		}},
		{"failover", "A replica that never got the key is promoted", []Variant{
			replicated(lockimpl.Sentinel, fails("lua on sentinel", lua, failover(allVotes), failedOver)),
			replicated(lockimpl.Cluster, fails("lua on cluster", lua, failover(allVotes), failedOver)),
			replicated(lockimpl.Cluster, holds("redlock, all votes", redlock, failover(allVotes))),
			replicated(lockimpl.Sentinel, holds("ack wait on sentinel", luaWait, failover(allVotes), refusesUnconfirmed)),
			replicated(lockimpl.Cluster, holds("ack wait on cluster", luaWait, failover(allVotes), refusesUnconfirmed)),
		}},
		{"redlock-failover", "RedLock has two of three votes, and one of them fails over", []Variant{
			replicated(lockimpl.Cluster, fails("two votes", redlock, failover(bareMajority), failedOver)),
			replicated(lockimpl.Cluster, holds("ack wait", redlockWait, failover(bareMajority), refusesUnconfirmed)),
		}},
		{"power-loss", "RedLock has a bare majority, and one of its nodes loses power", []Variant{
			synced(containers.FsyncOff, fails("off", redlock, powerLoss, lostWrite)),
			synced(containers.FsyncNo, fails("no", redlock, powerLoss, lostWrite)),
			synced(containers.FsyncEverySec, fails("everysec", redlock, powerLoss, lostWrite)),
			synced(containers.FsyncAlways, holds("always", redlock, powerLoss)),
			synced(containers.FsyncNo, holds("delayed restart", redlock, delayedRestart(), unavailableFor(restartTTL))),
		}},
		{"clock-jump", "One RedLock node's clock jumps past the lease (emulated)", []Variant{
			fails("two votes", redlock, clockJump(bareMajority), onlyCausedBy(result.ClockJump)),
			holds("all votes", redlock, clockJump(allVotes)),
		}},
		{"lost-reply", "The nodes take the key, and their replies are lost", []Variant{
			holds("no release everywhere", without(redlock, lockimpl.NoCleanup), lostReply(true)),
			holds("redlock", redlock, lostReply(false)),
		}},
		{"slow-acquire", "Acquiring takes longer than the TTL", []Variant{
			fails("no validity check", without(patient, lockimpl.NoValidityCheck), slowAcquire(false), onlyCausedBy(result.ExpiredGrant)),
			holds("redlock", patient, slowAcquire(true)),
		}},
		{"dead-node", "One RedLock node is frozen", []Variant{
			holds("no node timeout", without(redlock, lockimpl.NoNodeTimeout), deadNode(true)),
			holds("redlock", redlock, deadNode(false)),
		}},
		{"paused-holder", "A holder and its renewer freeze past the lease", []Variant{
			fails("renew", luaRenew, pausedHolder(), overran, oversells),
			fails("fence", luaFence, pausedHolder(), overran, fencesOff),
		}},
		{"eviction", "Memory runs out while a lock is held", []Variant{
			fails("volatile-ttl", lua, Eviction("volatile-ttl"), onlyCausedBy(result.Eviction)),
			holds("noeviction", lua, Eviction("noeviction")),
		}},
	}
}
