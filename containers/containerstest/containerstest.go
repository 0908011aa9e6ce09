// Package containerstest starts real servers for tests.
package containerstest

import (
	"testing"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/lockimpl"
)

// Runtime returns the process runtime, and fails the test if this machine has
// no server.
func Runtime(t testing.TB) containers.Runtime {
	t.Helper()
	runtime, err := process.New(process.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return runtime
}

// Single returns one server without persistence, closed when the test ends.
func Single(t testing.TB) *containers.Deployment {
	t.Helper()
	return Start(t, containers.Config{})
}

// Start returns a deployment that is closed when the test ends. Fields left
// empty mean the process runtime, a single node and FsyncOff.
func Start(t testing.TB, config containers.Config) *containers.Deployment {
	t.Helper()
	if config.Runtime == nil {
		config.Runtime = Runtime(t)
	}
	if config.Topology == "" {
		config.Topology = lockimpl.Single
	}
	if config.Fsync == "" {
		config.Fsync = containers.FsyncOff
	}
	deployment, err := config.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := deployment.Close(); err != nil {
			t.Error(err)
		}
	})
	return deployment
}
