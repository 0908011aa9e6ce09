package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/internal/owner"
)

func TestCleanEndsOrphansOfDeadRunsAndNothingElse(t *testing.T) {
	ended := exec.CommandContext(t.Context(), "true")
	require.NoError(t, ended.Run())
	machineID, _, _ := strings.Cut(owner.Self(), "-")
	dead := fmt.Sprintf("%s-%d-1", machineID, ended.Process.Pid)

	root := t.TempDir()
	start := func(site string) (*machine, <-chan containers.Exit) {
		m := &machine{program: "sleep", dir: filepath.Join(root, site, "1")}
		require.NoError(t, os.MkdirAll(m.dir, 0o700))
		exit, err := m.Start(t.Context(), containers.Launch{Args: []string{"600"}})
		require.NoError(t, err)
		t.Cleanup(func() { require.NoError(t, m.stop()) })
		return m, exit
	}
	_, orphanExit := start(dead + ".1")
	kept := []string{owner.Self() + ".2", fmt.Sprintf("elsewhere-%d-1.3", ended.Process.Pid), "notes"}
	var survivors []*machine
	for _, site := range kept {
		m, _ := start(site)
		survivors = append(survivors, m)
	}
	// The id in an unlocked file may have passed to any other program.
	stale := filepath.Join(root, dead+".4", "1")
	require.NoError(t, os.MkdirAll(stale, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(stale, pidFile), fmt.Append(nil, survivors[0].pid), 0o600))

	removed, err := Clean(Config{Dir: root})
	require.NoError(t, err)
	require.Len(t, removed, 3, "one process and two folders")
	require.Contains(t, (<-orphanExit).Status, "killed")
	for _, m := range survivors {
		require.DirExists(t, m.dir)
		require.NoError(t, m.Signal(t.Context(), "SIGCONT"))
	}
}

func TestMissingServerSaysHowToGetOne(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	_, err := New(Config{Dir: t.TempDir()})
	require.ErrorContains(t, err, "redis-server")
	require.ErrorContains(t, err, "apt install redis-tools")
}
