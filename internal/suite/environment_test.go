package suite

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestGitStateTellsACleanCommitFromADirtyOne(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", "/dev/null")
	after := func(script string) (printed, commit string, dirty bool) {
		command := exec.CommandContext(t.Context(), "sh", "-ec", script)
		command.Dir = folder
		output, err := command.CombinedOutput()
		require.NoError(t, err, "%s", output)
		commit, dirty = gitState(folder)
		return strings.TrimSpace(string(output)), commit, dirty
	}
	for _, script := range []string{"echo 1 > lock", "git init -q; git add lock"} {
		_, commit, dirty := after(script)
		require.Empty(t, commit, script)
		require.False(t, dirty, script)
	}
	for _, step := range []struct {
		script string
		dirty  bool
	}{
		{"git -c user.name=test -c user.email=test@example.com commit -qm lock", false},
		{"mkdir results; echo 1 > results/results.json", false},
		{"echo 2 > lock", true},
		{"git add lock", true},
	} {
		head, commit, dirty := after(step.script + "; git rev-parse HEAD")
		require.Equal(t, head, commit)
		require.Equal(t, step.dirty, dirty, step.script)
	}
}
