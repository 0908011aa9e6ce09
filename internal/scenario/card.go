package scenario

import (
	"errors"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/lockimpl"
)

// Card returns a trial for each row of the card that verify prints, or the reason
// why the row does not apply. A row's id is that of its script. The subject's
// Params.Name is the card's.
func (s Subject) Card() (trials []bench.Trial, skipped []result.Skip) {
	add := func(scenario string, rows []cardrow.Row) {
		for _, row := range rows {
			s.Params.Scenario, s.Params.Variant = scenario, row.ID
			trial, err := s.row(id(row.ID))
			if err != nil {
				skipped = append(skipped, result.Skip{Params: trial.Describe(), Reason: err.Error()})
				continue
			}
			trials = append(trials, trial)
		}
	}
	add(result.ContractScenario, cardrow.Contract)
	add(result.FaultScenario, cardrow.Faults)
	return trials, skipped
}

// row moves a script that needs a replica to the nearest topology that has one. A
// lock that cannot run there says so when it is opened, with lockimpl.ErrUnsupported.
func (s Subject) row(id id) (bench.Trial, error) {
	trial, err := s.build(id)
	if err == nil || !catalogue[id].needsReplica() {
		return trial, err
	}
	switch {
	case s.Servers.Topology == lockimpl.Single:
		s.Servers.Topology = lockimpl.Sentinel
	case s.Params.Lock == string(lockimpl.RedLock):
		s.Servers.Topology = lockimpl.Cluster
	default:
		return trial, errors.New("independent nodes have no replica")
	}
	s.Servers.Nodes, s.Params.Topology = 0, string(s.Servers.Topology)
	return s.build(id)
}
