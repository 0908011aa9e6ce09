package scenario

import (
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// worstMoments strikes a fault on a node that has the lock, at each timing that can
// lose the key, until one lets a second client in.
func worstMoments(kind containers.FaultKind, v votes) script {
	s := script{ttl: longTTL, faults: []containers.FaultKind{kind}, steps: func(d *director) error { return striker{d, kind, v}.play() }}
	switch kind {
	case containers.Failover:
		s.faults = append(s.faults, containers.Partition)
	case containers.Kill, containers.PowerLoss:
		s.configure = func(servers *containers.Config) {
			servers.BlocksSyncs = servers.Fsync == containers.FsyncEverySec
			allowElections(servers)
		}
	}
	return s
}

// allowElections asks for replication that can be cut before a quick election.
func allowElections(servers *containers.Config) {
	if servers.Topology.Replicated() {
		servers.Faults, servers.SlowFailureDetection = append(slices.Clone(servers.Faults), containers.Partition), false
	}
}

// striker plays one fault on a holder with some votes.
type striker struct {
	*director
	kind  containers.FaultKind
	votes votes
}

// timing is one moment at which to strike.
type timing struct {
	name string
	// play gives the holder the lock, strikes and heals the fault, and reports whether
	// the rival got in.
	play func() (broke bool, err error)
}

// contested is the timing in which the rival tries once strike has healed its fault.
func (r striker) contested(name string, strike func() error) timing {
	return timing{name, func() (bool, error) {
		if err := strike(); err != nil {
			return false, err
		}
		if err := r.clearOn(r.others()); err != nil {
			return false, err
		}
		return r.contest()
	}}
}

func (r striker) timings() []timing {
	switch r.kind {
	case containers.Failover:
		return []timing{r.contested("a lagging replica is elected", r.failOver)}
	case containers.ClockJump:
		return []timing{r.contested("the clock jumps just after the grant", r.jumpClock)}
	}
	return r.restartTimings()
}

func (r striker) play() error {
	for i, t := range r.timings() {
		broke, err := r.playTiming(t)
		switch {
		case err != nil:
			return err
		case broke && r.comparesVotes && len(r.others()) > 0:
			all := striker{r.director, r.kind, allVotes}
			_, err := all.playTiming(all.timings()[i])
			return err
		case broke:
			return nil
		}
	}
	return r.untried()
}

// playTiming also records how the timing came out.
func (r striker) playTiming(t timing) (broke bool, err error) {
	played := result.Timing{Name: t.name, AllVotes: r.isReplay()}
	if err = r.setScene(); err == nil {
		played.Broke, err = t.play()
	}
	if err != nil {
		return false, fmt.Errorf("%s (%s): %w", r.kind, played.Title(), err)
	}
	r.record(played)
	return played.Broke, nil
}

func (r striker) record(played result.Timing) {
	r.AddCheck(result.Check{Claim: "this timing was played", Met: true, Observed: played.String(), Timing: played})
}

// untried returns an error if a lock that held at each timing may still break, at
// a timing that could not be played.
func (r striker) untried() error {
	facts := r.Servers.Facts()
	restarts := r.kind == containers.Kill || r.kind == containers.PowerLoss
	switch {
	case r.kind == containers.ClockJump: // which says itself if it found no key
	case len(r.keys) == 0 && (facts.Masters > 1 || restarts && r.fsync() == containers.FsyncEverySec):
		return r.unaimed(r.kind)
	case restarts && !r.restartDelay && facts.Masters == 1 && facts.Replicas > 1:
		// That is Sentinel. A master of a cluster refuses writes for 2 s after it starts.
		return errors.New("one timing cannot be set up: a master that restarts while Sentinel promotes one replica " +
			"can grant a lock that only another replica confirms; keep a dead master down until the election is over (restart-delay)")
	}
	return nil
}

// setScene leaves the lock free, and the masters in their places until the script says.
func (r striker) setScene() error {
	if err := r.Servers.DeferElections(r.ctx); err != nil {
		return err
	}
	r.followMasters()
	return r.reset()
}

// voters are the nodes whose votes the holder gets, and others are the rest.
func (r striker) voters() []int { return r.nodes[:r.votes.of(len(r.nodes))] }
func (r striker) others() []int { return r.nodes[len(r.voters()):] }

// target is the node to strike.
func (r striker) target() int { return r.nodes[0] }

// isReplay reports whether the timing has already broken a bare majority.
func (r striker) isReplay() bool { return r.comparesVotes && r.votes == allVotes }

func (r striker) replicated() bool { return r.Servers.Facts().Replicas > 0 }

func (r striker) fsync() containers.Fsync {
	settings := r.Servers.Facts().Settings
	if settings["appendonly"] != "yes" {
		return containers.FsyncOff
	}
	return containers.Fsync(settings["appendfsync"])
}

// reset frees the lock, and leaves only the voters able to grant it. The other
// nodes get the key with another value, so that they refuse at once. If they were
// cut off instead, a lock that waits for them would give everysec the time to sync.
func (r striker) reset() error {
	_, _ = r.rival.Release(), r.holder.Release() // what they leave is removed below
	occupy := func(node *redis.Client, key string) error { return node.Set(r.ctx, key, "another's", longTTL).Err() }
	return errors.Join(r.clearOn(r.voters()), r.eachKey(r.others(), occupy), r.syncRemoval(), r.Servers.AwaitReplicas(r.ctx))
}

// failOver cuts replication, lets the holder lock, and has a replica take over.
func (r striker) failOver() error {
	cut, err := r.holdAheadOfReplicas(r.voters())
	if err != nil {
		return err
	}
	if err := r.Servers.ResumeElections(r.ctx); err != nil {
		return err
	}
	election, err := r.Strike(containers.Fault{Kind: containers.Failover, Node: r.target()})
	if err != nil {
		return err
	}
	return errors.Join(cut.Heal(), election.Heal())
}

// jumpClock expires the key of one voter, just after the grant.
func (r striker) jumpClock() error {
	if err := r.holdOn(r.voters()); err != nil {
		return err
	}
	return r.strikeAndHeal(containers.Fault{Kind: containers.ClockJump, Node: r.target(), By: 2 * longTTL})
}
