package scenario

import (
	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
)

// ProbeFaults are the faults that have a probe of their own name.
var ProbeFaults = lists.Map(cardrow.FaultProbes, func(id string) containers.FaultKind { return containers.FaultKind(id) })

// probing is what a probe asks of its script, beyond what a card's row does.
type probing struct {
	// comparesVotes plays the timing that broke a bare majority again, with all the votes.
	comparesVotes bool
	// restartDelay keeps a node that died down for one TTL, or until a replica has replaced it.
	restartDelay bool
}

// Probe returns the trial of one of cardrow.Probes. A client has just got the lock, on
// a bare majority if it spans nodes; the fault strikes a node that has the key; and a
// second client tries to get in. That is played at every timing that the deployment
// has, until one lets the second client in. Each timing that was played is a check of
// the result, and one that cannot be set up makes it inconclusive.
//
// If the servers cannot have the fault, the error wraps lockimpl.ErrUnsupported, and
// the trial is good only for its labels.
func (s Subject) Probe(name string) (bench.Trial, error) {
	s.Params.Scenario, s.Params.Variant = result.ProbeScenario, name
	script := catalogue[id(name)]
	script.probing = probing{comparesVotes: true, restartDelay: s.Params.RestartDelay}
	return s.trialOf(script)
}

// ServersOfProbe adds to a deployment what one of cardrow.Probes needs.
func ServersOfProbe(name string, servers containers.Config) containers.Config {
	servers.RoughLossWindow = true
	return catalogue[id(name)].servers(servers)
}
