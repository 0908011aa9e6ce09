package compat

import (
	"encoding/json"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/cmd/lockbench/cli"
)

const answersFile = "answers.json"

var release = flag.String("release", "", "the absolute path of the release's program, to record its answers")

// answer is the part of a command's outcome that must not change.
type answer struct {
	Status int      `json:"status"`
	Facts  []string `json:"facts,omitempty"`
}

// answers are the release's, by command line.
var answers map[string]answer

func TestMain(m *testing.M) {
	if err := runInTestdata(m); err != nil {
		log.Fatal(err)
	}
}

func runInTestdata(m *testing.M) error {
	// Settings in the environment would show in the combinations.
	for _, name := range []string{"LOCKBENCH_IMAGE", "LOCKBENCH_RUNTIME", "LOCKBENCH_SERVER"} {
		if err := os.Unsetenv(name); err != nil {
			return err
		}
	}
	if err := os.Chdir("testdata"); err != nil {
		return err
	}
	text, err := os.ReadFile(answersFile)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &answers); err != nil {
		return err
	}
	m.Run()
	if *release == "" {
		return nil
	}
	text, err = json.MarshalIndent(answers, "", "\t")
	if err != nil {
		return err
	}
	return os.WriteFile(answersFile, append(text, '\n'), 0o644)
}

// lockbench runs today's command, or the release's while recording.
func lockbench(t *testing.T, args ...string) (status int, stdout, stderr string) {
	t.Helper()
	var out, messages strings.Builder
	if *release == "" {
		status = cli.Run(t.Context(), args, &out, &messages)
		return status, out.String(), messages.String()
	}
	command := exec.CommandContext(t.Context(), *release, args...)
	command.Stdout, command.Stderr = &out, &messages
	var exit *exec.ExitError
	if err := command.Run(); !errors.As(err, &exit) {
		require.NoError(t, err)
	}
	return command.ProcessState.ExitCode(), out.String(), messages.String()
}

// reader picks the facts that must not change from a command's output.
type reader func(t *testing.T, output string) []string

// sameAnswer checks a command against the release's answer to it.
func sameAnswer(t *testing.T, read reader, args ...string) {
	t.Helper()
	status, stdout, stderr := lockbench(t, args...)
	line := strings.Join(args, " ")
	got := answer{status, read(t, stdout)}
	if *release != "" {
		answers[line] = got
	}
	want, recorded := answers[line]
	require.True(t, recorded, "no answer is recorded for %s", line)
	assert.Equal(t, want, got, "%s\n%s", line, stderr)
}
