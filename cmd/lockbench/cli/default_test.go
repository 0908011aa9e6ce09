package cli_test

import (
	"flag"
	"path/filepath"
	"strings"
	"testing"

	"charm.land/lipgloss/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/advise"
	"github.com/lockbench/lockbench/internal/cardrow"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/lockimpl"
)

var defaultPlan = flag.Bool("default-plan", false, "run the default plan, which needs the machine to itself")

// defaultCells are the columns from "node down" on, of each row of the default run.
var defaultCells = []string{
	"no broke broke outage broke",
	"no held broke outage broke",
	"no broke broke outage broke",
	"no held held outage broke",
	"yes bare bare bare bare",
	"yes bare bare bare bare",
	"yes bare bare bare bare",
	"yes bare bare bare bare",
	"yes held held held bare",
	"yes held held held bare",
	"later broke broke broke broke",
	"later held held held fenced",
}

// After a change to the probes or the plan: go test ./cmd/lockbench/cli -run DefaultPlan -default-plan
func TestTheDefaultPlanAnswersOnOneScreen(t *testing.T) {
	if !*defaultPlan {
		t.Skip("it takes over a minute: add -default-plan")
	}
	out := t.TempDir()
	var stdout, stderr strings.Builder
	status := cli.Run(t.Context(), []string{"run", "--runtime", "process", "--image", "host", "--out", out}, &stdout, &stderr)
	require.Zero(t, status, "%s%s", &stdout, &stderr)

	assert.LessOrEqual(t, strings.Count(stdout.String()+stderr.String(), "\n"), 45, "%s%s", &stdout, &stderr)
	assert.LessOrEqual(t, lipgloss.Width(stdout.String()), 80)
	var cells []string
	for line := range strings.Lines(stdout.String()[:strings.Index(stdout.String(), "Speed:")]) {
		if words := strings.Fields(line); strings.HasPrefix(line, "  ") && !strings.Contains(line, " p99 ") && !strings.Contains(line, " ms ") {
			cells = append(cells, strings.Join(words[len(words)-5:], " "))
		}
	}
	assert.Equal(t, defaultCells, cells)
	for _, want := range []string{"Fastest of these to survive a kill", "a TTL of 50 ms let a second client in", "advise --hold"} {
		assert.Contains(t, strings.Join(strings.Fields(stdout.String()), " "), want)
	}

	results, err := result.Load(filepath.Join(out, result.FileName))
	require.NoError(t, err)
	s, err := summary.Of(results)
	require.NoError(t, err)
	for _, row := range s.TradeOff.Rows {
		assert.NotNil(t, row.Pooled, row.Name())
		p := row.Design
		design := advise.Design{
			Lock: lockimpl.Algorithm(p.Lock), Topology: lockimpl.Topology(p.Topology), Fsync: containers.Fsync(p.Fsync),
			Wait: p.Ack == string(lockimpl.AckWait), Fence: p.Fence, Delay: p.RestartDelay,
		}
		for _, fault := range cardrow.FaultProbes {
			survived := row.Survival(fault) == summary.Held || row.Survival(fault) == summary.Fenced
			assert.Equal(t, survived, design.Survives(containers.FaultKind(fault)), "the adviser's rules on %s, %s", row.Name(), fault)
		}
	}
}
