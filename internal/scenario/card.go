package scenario

import (
	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/lockimpl"
)

// Subject is a lock to verify.
type Subject struct {
	Open lockimpl.Opener
	// Params label the lock. Their Name is that of its card.
	Params  result.Params
	Servers containers.Config
	// Exec means that the lock is another process, which no context reaches.
	Exec bool
}

// Card returns a trial for each row of the lock's card, or the reason why the
// row does not apply.
func (s Subject) Card() (trials []bench.Trial, skipped []result.Skip) {
	plays := map[string]Play{
		cardrow.Excludes:      excludes(),
		cardrow.TTL:           asksForTTL(),
		cardrow.Expiry:        alwaysExpires(),
		cardrow.LateRelease:   lateRelease(),
		cardrow.ReleaseRace:   releaseRace(),
		cardrow.LostReply:     survivesLostReply(),
		cardrow.ScriptFlush:   survivesScriptFlush(),
		cardrow.CancelAcquire: cancelledAcquire(),
		cardrow.CancelRelease: cancelledRelease(),
		cardrow.Renewal:       stopsRenewing(),

		cardrow.Overrun:      Overrun(),
		cardrow.PausedHolder: pausedHolder(),
		cardrow.Kill:         Probe(containers.Kill),
		cardrow.PowerLoss:    Probe(containers.PowerLoss),
		cardrow.Failover:     Probe(containers.Failover),
		cardrow.ClockJump:    Probe(containers.ClockJump),
		cardrow.Eviction:     Eviction("volatile-ttl"),
	}
	add := func(scenario string, rows []cardrow.Row) {
		for _, row := range rows {
			s.Params.Scenario, s.Params.Variant = scenario, row.ID
			if trial, objection := s.trial(plays[row.ID]); objection != "" {
				skipped = append(skipped, result.Skip{Params: trial.Describe(), Reason: objection})
			} else {
				trials = append(trials, trial)
			}
		}
	}
	add(result.ContractScenario, cardrow.Contract)
	add(result.FaultScenario, cardrow.Faults)
	return trials, skipped
}

func (s Subject) trial(play Play) (trial bench.Trial, objection string) {
	// The other plays make holders overlap on purpose.
	trial = bench.Trial{Open: s.Open, Params: s.Params, Expect: result.Any}
	play.Prepare(&trial, &s.Servers)
	switch s.Params.Variant {
	case cardrow.Excludes:
		trial.Expect = result.Held
	case cardrow.CancelAcquire, cardrow.CancelRelease:
		if s.Exec {
			return trial, "the exec protocol has no cancellation"
		}
	case cardrow.Failover:
		switch {
		case s.Servers.Topology == lockimpl.Single:
			move(&trial, &s.Servers, lockimpl.Sentinel)
		case s.Servers.Topology == lockimpl.Independent && s.Params.Lock == string(lockimpl.RedLock):
			move(&trial, &s.Servers, lockimpl.Cluster)
		case s.Servers.Topology == lockimpl.Independent:
			return trial, "independent nodes have no replica"
		}
	}
	trial.Deploy = s.Servers.Start
	return trial, ""
}

// move puts a trial on a topology that has a replica. The row does not apply
// only if the lock itself answers lockimpl.ErrUnsupported there.
func move(trial *bench.Trial, servers *containers.Config, topology lockimpl.Topology) {
	servers.Topology, servers.Nodes, trial.Params.Topology = topology, 0, string(topology)
}
