package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/internal/lists"
)

func TestOnlyTrialsThatAskForItShareServers(t *testing.T) {
	const load = "--fsync off,always --duration 50ms --warmup 0 "
	for flags, want := range map[string][]bool{
		load:                           {false, false},
		load + "--reuse":               {false, true},
		load + "--reuse --rtt 0ms,1ms": {false, false, true, true},
		"--fsync off,always --reuse --probe kill,clock-jump": {false, true, false, true},
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			args := onProcesses(t, strings.Fields("run "+flags)...)
			var output strings.Builder
			require.Zero(t, cli.Run(t.Context(), args, &output, &output), output.String())
			results, err := result.Load(filepath.Join(args[len(args)-1], result.FileName))
			require.NoError(t, err)
			assert.Equal(t, want, lists.Map(results.Trials, func(t result.Trial) bool { return t.Deployment.Reused }))
			for _, trial := range results.Trials {
				assert.Equal(t, trial.Params.Fsync != "off", trial.Deployment.Settings["appendonly"] == "yes")
			}
		})
	}
}
