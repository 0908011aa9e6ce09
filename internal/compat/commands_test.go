package compat

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/redistest"
)

func files(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	return paths
}

// combinations reads a dry run, which prints a command for each.
func combinations(t *testing.T, output string) []string {
	assert.NotEmpty(t, output)
	return strings.Split(strings.TrimSpace(output), "\n")
}

func statusOnly(*testing.T, string) []string { return nil }

func TestPlansGiveTheSameCombinations(t *testing.T) {
	for _, path := range files(t, "plans/*.yaml") {
		sameAnswer(t, combinations, "run", path, "--dry-run")
	}
}

// readersOwn matches a command that needs the reader's servers, files or programs.
var readersOwn = regexp.MustCompile(`--redis |\.yaml|\.csv|exec:`)

// A command is checked as far as it can be without running it: by a dry run, or
// else by parsing its flags.
func TestDocumentedCommandsAreStillAccepted(t *testing.T) {
	text, err := os.ReadFile("commands.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		words, err := shellwords.Parse(line)
		require.NoError(t, err)
		args := words[1:]
		switch {
		case readersOwn.MatchString(line) || !slices.Contains([]string{"run", "advise"}, args[0]):
			sameAnswer(t, statusOnly, append(args, "--help")...)
		case args[0] == "run" && len(args) > 1: // the default plan is free to change
			sameAnswer(t, combinations, append(args, "--dry-run")...)
		default:
			sameAnswer(t, statusOnly, append(args, "--dry-run")...)
		}
	}
}

func TestTheAdapterOfProtocol1StillHolds(t *testing.T) {
	out := t.TempDir()
	status, stdout, stderr := lockbench(t, "run", "--lock", "exec:"+redistest.Python(t)+" adapter.py", "--runtime", "process",
		"--fsync", "off", "--clients", "4", "--keys", "2", "--hold", "1ms", "--duration", "1s", "--out", out)
	require.Zero(t, status, stdout+stderr)
	results, err := result.Load(out)
	require.NoError(t, err)
	require.Len(t, results.Trials, 1)
	assert.Equal(t, result.Held, results.Trials[0].Verdict)
	assert.Equal(t, "redis-py", results.Trials[0].Library["library"])
}
