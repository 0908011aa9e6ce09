package lockimpl_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/lockbench/lockbench/lockimpl"
)

func TestATopologyTakesOnlyTheNumbersThatCanBeChosen(t *testing.T) {
	for _, c := range []struct {
		topology                     lockimpl.Topology
		masters, replicas, processes int
		setting                      string
	}{
		{lockimpl.Single, 5, 2, 1, "single"},
		{lockimpl.Independent, 0, 0, 3, "independent"},
		{lockimpl.Independent, 3, 0, 3, "independent"},
		{lockimpl.Independent, 5, 2, 5, "independent:5"},
		{lockimpl.Cluster, 0, 0, 6, "cluster"},
		{lockimpl.Cluster, 5, 2, 9, "cluster"},
		{lockimpl.Sentinel, 0, 0, 5, "sentinel"},
		{lockimpl.Sentinel, 0, 2, 6, "sentinel"},
	} {
		assert.Equal(t, c.processes, c.topology.Processes(c.masters, c.replicas), "%+v", c)
		assert.Equal(t, c.setting, c.topology.Setting(c.masters), "%+v", c)
	}
}

func TestTopologiesAreNamedByTheirFacts(t *testing.T) {
	for want, fact := range map[string]func(lockimpl.Topology) bool{
		"single, cluster, independent or sentinel": lockimpl.Topology.Known,
		"single, cluster or sentinel":              lockimpl.Topology.OneKeyspace,
		"cluster or sentinel":                      lockimpl.Topology.Replicated,
		"cluster or independent":                   lockimpl.Topology.SeveralMasters,
		"independent":                              lockimpl.Topology.Resizable,
		"cluster":                                  lockimpl.Topology.HasSlots,
	} {
		assert.Equal(t, want, lockimpl.TopologiesThat(fact))
	}
	assert.False(t, lockimpl.Topology("ring").Known())
}
