package scaffold_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/scaffold"
)

type workflow struct {
	Env  map[string]string
	Jobs map[string]struct {
		Steps []struct {
			Name, If, Run string
			With          map[string]string
		}
	}
}

// job is what a run of the workflow left.
type job struct{ log, summary, out, commit string }

// pullRequest commits the work tree to a branch, merges that as GitHub does, and plays
// the workflow in a shallow clone, until it ends with a status.
func (p *project) pullRequest(want int) (last job) {
	p.Helper()
	p.run(0, `git checkout -qB change; git add -A; git commit -qm change; git checkout -q main; git merge -q --no-ff -m merge change`)
	last.commit = p.run(0, "git rev-parse HEAD")
	var w workflow
	require.NoError(p, yaml.Unmarshal([]byte(p.read(scaffold.Workflow)), &w))
	steps := w.Jobs["lock"].Steps
	last.log = searchUntil(p.T, want, func(budget string) (log string, status int) {
		temp := filepath.Join(p.TempDir(), "runner temp")
		runner := &project{T: p.T, dir: p.TempDir(), env: slices.Clone(p.env)}
		runner.run(0, "mkdir '"+temp+"'; git clone -q --depth "+steps[0].With["fetch-depth"]+" 'file://"+p.dir+"' .")
		for name, value := range w.Env {
			runner.env = append(runner.env, name+"="+value)
		}
		// Other tests share the machine, so only a gross change of speed may count.
		runner.env = append(runner.env, "VERIFY_BUDGET="+budget, "COMPARE_BUDGET=2m", "MIN_CHANGE=50%", "RUNNER_TEMP="+temp, "GITHUB_STEP_SUMMARY="+temp+"/summary")
		for _, step := range steps {
			if step.Run == "" || step.Name == "Install" || status != 0 && step.If == "" {
				continue
			}
			output, stepStatus := runner.try(step.Run)
			require.True(p, status == 0 || stepStatus == 0, output)
			log, status = log+output, status+stepStatus
		}
		summary, err := os.ReadFile(temp + "/summary")
		require.NoError(p, err, log)
		last.summary, last.out = string(summary), temp+"/lockbench"
		return log, status
	})
	return last
}

func TestTheWorkflowPassesItsOwnPullRequestAndAHarmlessOneAndFailsAPlainDEL(t *testing.T) {
	t.Parallel()
	p := start(t, "php")
	p.run(0, "git init -qb main; git commit -qm start --allow-empty")

	first := p.pullRequest(0)
	require.Contains(t, first.summary, "The base has no adapter yet")
	require.Contains(t, first.summary, "# lockbench verify")
	results, err := result.Load(first.out + "/run")
	require.NoError(t, err)
	require.Equal(t, first.commit, results.Environment.Revision())

	p.replace("lockcheck/adapter.php", "random_bytes(16)", "random_bytes(20)")
	harmless := p.pullRequest(0)
	require.Contains(t, harmless.summary, "# lockbench comparison")
	require.Equal(t, 2, strings.Count(harmless.summary, "| commands under load |"), harmless.summary)

	p.breakRelease("adapter.php")
	broken := p.pullRequest(1)
	require.Contains(t, broken.summary, "FAIL")
	require.DirExists(t, broken.out+"/verify/schedules")
}
