package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/redistest"
)

// runThreeShards returns the shards' folders.
func runThreeShards(t *testing.T, servers *containers.Deployment, start time.Time, flags string) (folders []string) {
	node := servers.Node(1).Options()
	var shards sync.WaitGroup
	for index := 1; index <= 3; index++ {
		out := t.TempDir()
		folders = append(folders, out)
		args := strings.Fields(fmt.Sprintf("run --redis redis://:%s@%s --shard %d/3 --start %s %s",
			node.Password, node.Addr, index, start.Format(time.RFC3339Nano), flags))
		shards.Go(func() { cli.Run(t.Context(), append(args, "--out", out), t.Output(), t.Output()) })
	}
	shards.Wait()
	return folders
}

func mergeShards(t *testing.T, status int, folders []string) result.Trial {
	t.Helper()
	out := t.TempDir()
	require.Equal(t, status, cli.Run(t.Context(), append([]string{"merge", "--out", out}, folders...), t.Output(), t.Output()))
	require.FileExists(t, filepath.Join(out, "report.html"))
	whole, err := result.Load(out)
	require.NoError(t, err)
	require.Len(t, whole.Trials, 1)
	return whole.Trials[0]
}

func TestThreeShardsMergeToTheServersOwnCount(t *testing.T) {
	t.Parallel()
	servers := containerstest.Start(t, containers.Config{})
	countGrants := redistest.CountGrants(t, servers.Node(1))
	// A shard may be as late as the warm-up is long.
	folders := runThreeShards(t, servers, time.Now().Add(2*time.Second),
		"--rate 300 --clients 8 --keys 1000 --warmup 2s --duration 2s --timeout 30s --require oversold=0 --fault crash --ttl 3s")
	whole := mergeShards(t, 0, folders)

	require.Equal(t, result.Held, whole.Verdict)
	p := whole.Params
	require.Equal(t, "300 8 3 1000 off", fmt.Sprint(p.Rate, " ", p.Clients, " ", p.Instances, " ", p.Keys, " ", p.Fsync))
	require.Len(t, whole.Checks, 1)
	require.Len(t, whole.Faults, 1)
	require.NotContains(t, fmt.Sprint(whole.Warnings), "clock")
	require.EqualValues(t, 4*300, whole.Exposure.Grants)
	require.Equal(t, countGrants(), whole.Exposure.Grants)

	var said strings.Builder
	out := filepath.Join(t.TempDir(), "whole")
	require.Equal(t, 2, cli.Run(t.Context(), []string{"merge", folders[0], folders[2], "--out", out}, &said, &said))
	require.Contains(t, said.String(), "shard 2/3 is missing")
	require.NoDirExists(t, out)
}

func TestLateShardsSendNothingAndMergeAsInconclusive(t *testing.T) {
	t.Parallel()
	servers := containerstest.Start(t, containers.Config{})
	whole := mergeShards(t, 3, runThreeShards(t, servers, time.Now().Add(-time.Second), ""))
	require.Equal(t, result.Inconclusive, whole.Verdict)
	require.Regexp(t, `shard 3: it was \S+ late for its slot`, whole.Error)
	require.Zero(t, whole.Exposure.Grants)
}
