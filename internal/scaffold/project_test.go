package scaffold_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/cmd/lockbench/cli"
	"github.com/lockbench/lockbench/internal/redistest"
)

// TestMain lets the test binary be lockbench, under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "lockbench" || len(os.Args) > 1 && os.Args[1] == "paired-worker" {
		cli.Main()
	}
	os.Exit(m.Run())
}

// project is a user's folder, with lockbench in its PATH.
type project struct {
	*testing.T
	dir, bin string
	env      []string
}

func newProject(t *testing.T) *project {
	t.Helper()
	// The space is there to catch a path that lacks its quotes.
	p := &project{T: t, dir: filepath.Join(t.TempDir(), "my shop"), bin: t.TempDir()}
	self, err := os.Executable()
	require.NoError(t, errors.Join(err, os.Mkdir(p.dir, 0o777), os.Symlink(self, filepath.Join(p.bin, "lockbench"))))
	p.env = append(os.Environ(), "PATH="+p.bin+":"+os.Getenv("PATH"), "LOCKBENCH_RUNTIME=process", "GOWORK=off",
		"GORACE=atexit_sleep_ms=0", // or each of a comparison's many processes lingers for a second
		"GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.com")
	return p
}

// try runs a script as GitHub does.
func (p *project) try(script string) (output string, status int) {
	p.Helper()
	ctx, cancel := context.WithTimeout(p.Context(), 8*time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script)
	command.Dir, command.Env, command.WaitDelay = p.dir, p.env, time.Second
	text, err := command.CombinedOutput()
	require.NotNil(p, command.ProcessState, "%v", err)
	return string(text), command.ProcessState.ExitCode()
}

// run returns the output of a script that must end with a status, with one space between words.
func (p *project) run(want int, script string) string {
	p.Helper()
	output, status := p.try(script)
	require.Equal(p, want, status, "%s\n%s", script, output)
	return strings.Join(strings.Fields(output), " ")
}

func (p *project) need(what, script string) {
	p.Helper()
	if output, status := p.try(script); status != 0 {
		redistest.Need(p, what, errors.New(output))
	}
}

func (p *project) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	require.NoError(p, err)
	return string(text)
}

func (p *project) write(name, text string) {
	p.Helper()
	require.NoError(p, os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o666))
}

func (p *project) replace(name, old, replacement string) {
	p.Helper()
	text := p.read(name)
	require.Equal(p, 1, strings.Count(text, old), "%s in %s", old, name)
	p.write(name, strings.Replace(text, old, replacement, 1))
}

// breakRelease makes the release a plain DEL.
func (p *project) breakRelease(adapter string) {
	p.Helper()
	p.replace("lockcheck/"+adapter, "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0", "return redis.call('del', KEYS[1])")
}

// searchUntil plays a search that must end with a status. On a busy machine, a short
// one may not reach a property or a flaw, so it is played again for longer. A FAIL is final.
func searchUntil(t *testing.T, want int, search func(budget string) (output string, status int)) string {
	t.Helper()
	for seconds := 2; ; seconds *= 3 {
		output, status := search(fmt.Sprintf("%ds", seconds))
		if status == want || status == 1 || seconds > 30 {
			require.Equal(t, want, status, output)
			return strings.Join(strings.Fields(output), " ")
		}
		t.Logf("exit status %d with a budget of %d s", status, seconds)
	}
}
