package scaffold_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/scaffold"
)

func TestInitWritesNothingIfAnythingIsInTheWay(t *testing.T) {
	t.Parallel()
	for clash, setUp := range map[string]string{
		scaffold.Workflow:      "mkdir -p .github/workflows; echo mine > " + scaffold.Workflow,
		"lockcheck/adapter.py": "mkdir lockcheck; echo mine > lockcheck/adapter.py",
		"lockcheck/plan.yaml":  "mkdir lockcheck; ln -s ../nowhere lockcheck/plan.yaml",
		".github":              "echo mine > .github",
	} {
		p := newProject(t)
		const everything = "find . | sort; grep -r . || true"
		before := p.run(0, setUp+";"+everything)
		require.Contains(t, p.run(2, "lockbench init python"), "nothing was written, because these exist: "+clash+";")
		require.Equal(t, before, p.run(0, everything))
	}
}

func TestAFailedWriteLeavesNoFile(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.run(0, "ln -s nowhere .github")
	p.run(3, "lockbench init ruby")
	require.Empty(t, p.run(0, "find . -type f"))
}

func TestInitNamesTheLanguages(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	require.Contains(t, p.run(2, "lockbench init"), "go, python, php, ruby, node, java")
	require.Contains(t, p.run(2, "lockbench init pyhton"), `did you mean "python"`)
	require.Contains(t, p.run(0, "lockbench init Go"), "go mod init example.com/lock go mod tidy lockcheck/build.sh lockbench verify")
}

func TestTheWorkflowInstallsTheReleaseThatWroteIt(t *testing.T) {
	for version, want := range map[string]string{"v1.2.3": "v1.2.3", "v1.2.3-4-gabcdef0-dirty": "latest", "(devel)": "latest"} {
		root := t.TempDir()
		_, err := scaffold.Languages[0].Write(root, version)
		require.NoError(t, err)
		workflow, err := os.ReadFile(filepath.Join(root, scaffold.Workflow))
		require.NoError(t, err)
		require.Contains(t, string(workflow), "/cmd/lockbench@"+want+"\n")
	}
}
