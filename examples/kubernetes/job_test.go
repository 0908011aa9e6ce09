package kubernetes_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/internal/plan"
)

type object struct {
	Data map[string]string
	Spec struct {
		Completions, Parallelism int
		Template                 struct {
			Spec struct{ Containers []struct{ Command []string } }
		}
	}
}

func TestTheJobHasASoundPlanAndNumbersItsShardsFromOne(t *testing.T) {
	text, err := os.ReadFile("job.yaml")
	require.NoError(t, err)
	var config, job object
	documents := yaml.NewDecoder(strings.NewReader(string(text)))
	require.NoError(t, documents.Decode(&config))
	require.NoError(t, documents.Decode(&job))
	p, err := plan.Parse("plan.yaml", []byte(config.Data["plan.yaml"]))
	require.NoError(t, err)
	_, err = p.Expand([]plan.Lock{{Name: "lua"}})
	require.NoError(t, err)
	require.Equal(t, []int{3, 3}, []int{job.Spec.Completions, job.Spec.Parallelism})

	// In lockbench's place is a program that prints its arguments.
	bin := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(bin, "lockbench"), []byte("#!/bin/sh\necho \"$@\"\n"), 0o700))
	words := job.Spec.Template.Spec.Containers[0].Command
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	command.Env = []string{"PATH=" + bin, "JOB_COMPLETION_INDEX=0", "LOCKBENCH_START=7"}
	output, err := command.Output()
	require.NoError(t, err)
	require.Equal(t, "run plan/plan.yaml --shard 1/3 --out results/7/shard-1\n", string(output))
}
