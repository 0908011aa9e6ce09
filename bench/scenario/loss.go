package scenario

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// The plays in this file are about servers that forget a good lease.

// ProbeFaults are those that Probe can strike.
var ProbeFaults = []containers.FaultKind{containers.Kill, containers.PowerLoss, containers.Failover, containers.ClockJump}

// Probe strikes at the worst moment. A client has just got the lock, on a bare
// majority if it spans nodes; one of ProbeFaults strikes a node that has the
// key; the node is back at once; and a second client tries to get in.
func Probe(kind containers.FaultKind) Play {
	switch kind {
	case containers.Failover:
		return failover(bareMajority)
	case containers.ClockJump:
		return clockJump(bareMajority)
	}
	return restart(kind)
}

// everySecRounds bounds the tries at striking between two syncs of everysec.
// Each misses if the sync happens to fall between the write and the strike.
const everySecRounds = 8

func restart(kind containers.FaultKind) Play {
	return Play{TTL: longTTL, Faults: []containers.FaultKind{kind}, Script: direct(func(d *director) error {
		voters := d.nodes[:len(d.nodes)/2+1]
		rounds := 1
		if settings := d.Servers.Facts().Settings; kind == containers.PowerLoss && settings["appendonly"] == "yes" &&
			settings["appendfsync"] == string(containers.FsyncEverySec) {
			rounds = everySecRounds
		}
		for round := 1; ; round++ {
			if rounds > 1 {
				if err := d.syncAbsence(voters[0]); err != nil {
					return err
				}
			}
			survived, err := d.restartUnderHolder(kind, voters)
			if err != nil {
				return err
			}
			if !survived || round == rounds {
				return d.challenge(d.rival, d.holder)
			}
			_ = d.holder.Release()
			if err := d.clear(); err != nil {
				return err
			}
		}
	})}
}

// syncAbsence makes sure that an everysec node's disk has no earlier key of the
// lock. A power loss could undo that key's release, and it would then keep the
// rival out in the lost key's place. This also uses up the sync that a quiet
// server makes at once.
func (d *director) syncAbsence(node int) error {
	server := d.Servers.Node(node)
	err := server.ConfigSet(d.ctx, "appendfsync", string(containers.FsyncAlways)).Err()
	for _, key := range d.keys[node] {
		err = errors.Join(err, server.Set(d.ctx, key, "", 0).Err(), server.Del(d.ctx, key).Err())
	}
	return errors.Join(err, server.ConfigSet(d.ctx, "appendfsync", string(containers.FsyncEverySec)).Err())
}

func (d *director) restartUnderHolder(kind containers.FaultKind, voters []int) (survived bool, err error) {
	// The other nodes still have the votes of somebody's failed attempt, and so
	// refuse at once. Were they silent, a lock that waits for them would give
	// everysec the time to sync.
	others := d.nodes[len(voters):]
	err = d.eachKey(others, func(node *redis.Client, key string) error { return node.Set(d.ctx, key, "another's", longTTL).Err() })
	if err := errors.Join(err, d.holdOn(voters), d.clearOn(others)); err != nil {
		return false, err
	}
	if err := d.strikeAndHeal(containers.Fault{Kind: kind, Node: voters[0]}); err != nil {
		return false, err
	}
	n, err := d.having(voters[:1])
	return n > 0, err
}

// restartTTL is the lease, and the delay, of delayedRestart.
const restartTTL = 4 * time.Second

// delayedRestart keeps the node down for one TTL, while the holder works for
// most of its lease.
func delayedRestart() Play {
	return Play{TTL: restartTTL, Faults: []containers.FaultKind{containers.Partition, containers.PowerLoss}, Script: direct(func(d *director) error {
		voters, err := d.isolate(bareMajority)
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		strike, err := d.Strike(containers.Fault{Kind: containers.PowerLoss, Node: voters[0]})
		if err != nil {
			return err
		}
		restarted := inBackground(func() error {
			select {
			case <-time.After(time.Until(strike.Effect().Struck.Add(restartTTL))):
			case <-d.ctx.Done():
			}
			return strike.Heal()
		})
		d.work(d.holder.LeaseEnd().Add(-restartTTL / 4))
		if err := restarted(); err != nil || d.rival.Holding() {
			return err
		}
		return d.rival.Acquire()
	})}
}

// failover cuts replication, lets the holder lock, and has the replica take over.
func failover(v votes) Play {
	return Play{TTL: longTTL, Faults: []containers.FaultKind{containers.Partition, containers.Failover}, Script: direct(func(d *director) error {
		voters, err := d.isolate(v)
		if err != nil {
			return err
		}
		cut, err := d.Strike(containers.Fault{Kind: containers.Partition, Cut: containers.CutReplica, Node: voters[0]})
		if err != nil {
			return err
		}
		// A lock that waits for replicas refuses here, and that is its cure.
		refused := 0
		waiting, cancel := context.WithTimeout(d.ctx, d.Load.Timeout) // each refusal can take seconds
		defer cancel()
		for refused < refusals && errors.Is(d.holder.Try(waiting), lockimpl.ErrNoQuorum) {
			refused++
		}
		if refused == refusals {
			// What it does grant, once it can, must then survive the failover.
			if err := cut.Heal(); err != nil {
				return err
			}
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		election, err := d.Strike(containers.Fault{Kind: containers.Failover, Node: voters[0]})
		if err != nil {
			return err
		}
		if err := errors.Join(cut.Heal(), election.Heal()); err != nil {
			return err
		}
		return d.challenge(d.rival, d.holder)
	})}
}

func clockJump(v votes) Play {
	return Play{TTL: longTTL, Faults: []containers.FaultKind{containers.Partition, containers.ClockJump}, Script: direct(func(d *director) error {
		voters, err := d.isolate(v)
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		if err := d.strikeAndHeal(containers.Fault{Kind: containers.ClockJump, Node: voters[0], By: 2 * longTTL}); err != nil {
			return err
		}
		return d.challenge(d.rival, d.holder)
	})}
}

// Eviction fills the memory of a node that has the lock, under a
// maxmemory-policy. A lock that spans nodes has a bare majority.
func Eviction(policy string) Play {
	return Play{TTL: longTTL, Faults: []containers.FaultKind{containers.Partition, containers.Evict}, Script: direct(func(d *director) error {
		voters, err := d.isolate(bareMajority)
		if err != nil {
			return err
		}
		if err := d.holdOn(voters); err != nil {
			return err
		}
		pressure, err := d.Strike(containers.Fault{Kind: containers.Evict, Node: voters[0], Policy: policy})
		if err != nil {
			return err
		}
		// The server evicts from a sample of its keys, so the lock's turn takes a while.
		err = d.Await("the server has evicted the lock, or refused a write", func() (bool, error) {
			n, err := d.having(voters[:1])
			return pressure.Effect().Took && (n == 0 || policy == "noeviction"), err
		})
		if err := errors.Join(err, pressure.Heal()); err != nil {
			return err
		}
		return d.challenge(d.rival, d.holder)
	})}
}
