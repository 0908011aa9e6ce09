package scenario

import (
	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/lists"
)

// ProbeFaults are the values of the probe setting. Each is also the id of its script.
var ProbeFaults = lists.Map(cardrow.Probes, func(id string) containers.FaultKind { return containers.FaultKind(id) })

// Probe returns the trial that strikes one of ProbeFaults at the worst moments. A
// client has just got the lock, on a bare majority if it spans nodes; the fault
// strikes a node that has the key; and a second client tries to get in. That is
// played at every timing that the deployment has, until one lets the second client
// in. Each timing that was played is a check of the result, and one that cannot be
// set up makes it inconclusive.
//
// If the servers cannot have the fault, the error wraps lockimpl.ErrUnsupported, and
// the trial is good only for its labels.
func (s Subject) Probe(kind containers.FaultKind) (bench.Trial, error) {
	s.Params.Scenario, s.Params.Variant = result.ProbeScenario, string(kind)
	return s.build(id(kind))
}

// FaultsOfProbe are all the kinds that a probe strikes, those that set it up included.
func FaultsOfProbe(kind containers.FaultKind) []containers.FaultKind {
	return catalogue[id(kind)].faults
}
