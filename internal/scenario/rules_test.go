package scenario_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

var everyCell = flag.Bool("every-cell", false, "run each probe of the default plan, to check the table of what they find")

// holdsInTheDefaultPlan is what the probes of the default plan find: the lock holds
// in these cells, and a second client gets in in all the others. After a change to
// the probes or the plan: go test ./internal/scenario -run DefaultPlan -every-cell
var holdsInTheDefaultPlan = []string{
	"lua/single no kill",
	"lua/single always kill",
	"lua/single always power-loss",
	"redlock/independent no kill",
	"redlock/independent always kill",
	"redlock/independent always power-loss",
}

// rulesSayItSurvives asks the adviser about a lock on some servers.
func rulesSayItSurvives(lock lockimpl.Config, servers containers.Config, fault containers.FaultKind) bool {
	design := advise.Design{Lock: lock.Algorithm, Topology: servers.Topology, Fsync: servers.Fsync, Wait: lock.Ack == lockimpl.AckWait}
	return design.Survives(fault)
}

func TestTheAdvisersRulesAgreeWithTheProbesOfTheDefaultPlan(t *testing.T) {
	p, err := plan.ReadFile("../../cmd/lockbench/cli/default.yaml")
	require.NoError(t, err)
	matrix, err := p.Expand([]plan.Lock{{Name: "lua"}, {Name: "redlock"}, {Name: "none"}, {Name: "del"}, {Name: "getdel"}})
	require.NoError(t, err)
	matrix, _, err = matrix.Complete()
	require.NoError(t, err)

	var cells []string
	probes := newMarker(t)
	defer probes.running.Wait()
	for _, c := range matrix {
		params := c.Trial(1).Params
		if params.Scenario != result.ProbeScenario {
			continue
		}
		cell := fmt.Sprintf("%s/%s %s %s", params.Lock, params.Topology, params.Fsync, params.Variant)
		cells = append(cells, cell)
		holds := slices.Contains(holdsInTheDefaultPlan, cell)
		assert.Equal(t, holds, rulesSayItSurvives(c.Subject().Builtin, c.Servers, containers.FaultKind(params.Variant)), cell)
		if !*everyCell {
			continue
		}
		want := result.Violated
		if holds {
			want = result.Held
		}
		c.Servers.Runtime = containerstest.Runtime(t)
		probes.start(func() {
			got, err := bench.Run(t.Context(), c.Trial(1))
			assert.Equal(t, want, got.Verdict, "%s: %v", cell, err)
		})
	}
	assert.Subset(t, cells, holdsInTheDefaultPlan)
}
