package suite_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
)

func newPlanner() *suite.Planner {
	return &suite.Planner{Locks: []plan.Lock{{Name: "lua"}, {Name: "redlock"}}, Notify: func(string) {}}
}

func planOf(t *testing.T, text string) plan.Plan {
	p, err := plan.Parse("plan.yaml", []byte(text))
	require.NoError(t, err)
	return p
}

func matrixOf(t *testing.T, text string) plan.Matrix {
	matrix, _, err := newPlanner().Check(t.Context(), planOf(t, text))
	require.NoError(t, err)
	return matrix
}

func TestEveryCombinationRunsOnceBeforeAnyRunsAgain(t *testing.T) {
	jobs, err := suite.MatrixJobs(matrixOf(t, "trials:\n- {name: a, repeat: 3}\n- {name: b}\n- {name: c, repeat: 2}"), "lockbench")
	require.NoError(t, err)
	var order []string
	for _, job := range jobs {
		order = append(order, fmt.Sprint(job.Trial.Params.Name, job.Trial.Repetition))
	}
	assert.Equal(t, []string{"a1", "b1", "c1", "a2", "c2", "a3"}, order)
}

func TestACardAndAProbeGetTheNodeTimeoutOfScripts(t *testing.T) {
	for settings, want := range map[string]string{
		"lock: lua":                                   "",
		"lock: redlock":                               "150ms",
		"lock: redlock\nrtt: 5ms":                     "160ms",
		"lock: redlock\nnode-timeout: 20ms":           "20ms",
		"lock: redlock\nack: waitaof":                 "4s",
		"lock: redlock\nack: wait\ntopology: cluster": "600ms",
	} {
		jobs, _ := suite.CardJobs(matrixOf(t, settings), suite.CardConfig{})
		jobs = append(jobs[1:], suite.JobOf(matrixOf(t, settings+"\nprobe: kill")[0], 1, ""))
		for _, job := range jobs {
			assert.Equal(t, want, job.Trial.Params.NodeTimeout, "%s: %s", settings, job.Trial.Params.Variant)
		}
	}
}

func TestEachCardHasASearchOfTheLockAsUsersGetIt(t *testing.T) {
	config := suite.CardConfig{Budget: time.Minute, Seed: 7, Allow: []string{"orphan", "overrun"}}
	jobs, _ := suite.CardJobs(matrixOf(t, "lock: [lua, redlock]"), config)
	var searches, allowed []string
	for _, job := range jobs {
		if s := job.Search; s != nil {
			searches = append(searches, fmt.Sprint(s.Folder, " ", s.Params.NodeTimeout, " ", s.Budget, s.Seed, s.Allow))
		} else if job.Allowed {
			allowed = append(allowed, job.Describe().Variant)
		}
	}
	assert.Equal(t, []string{"schedules/lua  1m0s 7 [orphan]", "schedules/redlock 50ms 1m0s 7 [orphan]"}, searches)
	assert.Equal(t, []string{"overrun", "overrun"}, allowed)
}

func TestLocksThatDifferOnlyInTheirLoadShareACard(t *testing.T) {
	one, _ := suite.CardJobs(matrixOf(t, "lock: lua"), suite.CardConfig{})
	two, _ := suite.CardJobs(matrixOf(t, "waiting: [poll, backoff, queue]"), suite.CardConfig{})
	assert.Len(t, two, 2*len(one), "a queue is part of the lock")
}

func TestAutoTakesProcessesWhereNoDockerEngineAnswersAndSaysSoOnce(t *testing.T) {
	t.Setenv("DOCKER_HOST", "unix://"+filepath.Join(t.TempDir(), "none"))
	planner := newPlanner()
	var notes []string
	planner.Notify = func(note string) { notes = append(notes, note) }
	matrix, _, err := planner.Prepare(t.Context(), planOf(t, "fsync: [off, always]"))
	require.NoError(t, err)
	assert.Equal(t, plan.Process, matrix[1].Host.Runtime)
	assert.Len(t, notes, 1)

	_, _, err = planner.Prepare(t.Context(), planOf(t, "runtime: docker"))
	require.ErrorIs(t, err, docker.ErrUnavailable)
	assert.NotErrorAs(t, err, new(suite.InputError))

	_, _, err = planner.Prepare(t.Context(), planOf(t, "runtime: process\nimage: redis:7"))
	require.ErrorAs(t, err, new(suite.InputError))
}
