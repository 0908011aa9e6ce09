// Package gotest has the Go code of the release's docs. lock_test.go is its example.
package gotest

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/lockimpl/redislock"
	"github.com/lockbench/lockbench/lockimpl/redsync"
	"github.com/lockbench/lockbench/lockimpl/rueidislock"
	"github.com/lockbench/lockbench/workloads"
)

func open(_ context.Context, to lockimpl.Target) (lockimpl.Locker, error) {
	return lock{to.Client()}, nil
}

func holds(t *testing.T, trial bench.Trial) {
	t.Helper()
	run, err := bench.Run(t.Context(), trial)
	require.NoError(t, err)
	require.Len(t, run.Faults, len(trial.Faults))
	if run.Verdict != "held" {
		t.Fatal(run.Surprise())
	}
}

// The three rows of the table in own-lock.md.

func TestPressHarder(t *testing.T) {
	holds(t, bench.Trial{On: containerstest.Single(t), Open: open, Load: workloads.Load{Instances: 4, Keys: workloads.Keys{Count: 1}}})
}

func TestUseAnotherTopology(t *testing.T) {
	holds(t, bench.Trial{On: containerstest.Start(t, containers.Config{Topology: lockimpl.Sentinel}), Open: open})
}

func TestStrikeFaults(t *testing.T) {
	holds(t, bench.Trial{
		On:     containerstest.Start(t, containers.Config{Fsync: containers.FsyncAlways, Faults: []containers.FaultKind{containers.Kill}}),
		Open:   open,
		Faults: []bench.Fault{{Fault: containers.Fault{Kind: containers.Kill, Node: 1}, At: 300 * time.Millisecond, For: 100 * time.Millisecond}},
	})
}

// The program in deployments.md.
func TestStartADeployment(t *testing.T) {
	ctx := t.Context()
	runtime, err := process.New(process.Config{})
	require.NoError(t, err)
	deployment, err := containers.Config{
		Runtime: runtime, Topology: lockimpl.Cluster, Fsync: containers.FsyncAlways,
	}.Start(ctx)
	require.NoError(t, err)
	defer deployment.Close()
	target, err := deployment.Target(1)
	require.NoError(t, err)
	client := target.Client()
	defer client.Close()
	require.NoError(t, client.Set(ctx, "key", "value", 0).Err())
}

// libraries.md: the options are the fields of Options, whose Open is an Opener.
func TestLibrariesOptionsOpenALock(t *testing.T) {
	for name, open := range map[string]lockimpl.Opener{
		"redsync":     redsync.Options{Tries: 8, PoolSize: 64}.Open,
		"redislock":   redislock.Options{Backoff: time.Millisecond}.Open,
		"rueidislock": rueidislock.Options{KeyMajority: 1, TryNextAfter: time.Second}.Open,
	} {
		t.Run(name, func(t *testing.T) {
			holds(t, bench.Trial{On: containerstest.Single(t), Open: open, Load: workloads.Load{Clients: 4, Duration: 500 * time.Millisecond}})
		})
	}
}
