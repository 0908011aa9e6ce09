package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/internal/redistest"
)

// asCommand makes the test binary be lockbench.
const asCommand = "RUN_AS_LOCKBENCH"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	os.Exit(m.Run())
}

// shell is an empty folder in which command lines find lockbench.
type shell struct {
	*testing.T
	dir string
	env []string
}

func newShell(t *testing.T) *shell {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	bin := t.TempDir()
	require.NoError(t, os.Symlink(self, filepath.Join(bin, "lockbench")))
	return &shell{t, t.TempDir(), append(os.Environ(),
		asCommand+"=1", "PATH="+bin+":"+os.Getenv("PATH"), "LOCKBENCH_IMAGE=host", "LOCKBENCH_RUNTIME=process")}
}

// output is safe to read while a command writes it.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

type running struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr output
}

func (s *shell) start(line string) *running {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 4*time.Minute)
	s.Cleanup(cancel)
	r := &running{Cmd: exec.CommandContext(ctx, "sh", "-c", line), t: s.T}
	r.Dir, r.Env, r.Stdout, r.Stderr, r.WaitDelay = s.dir, s.env, &r.stdout, &r.stderr, time.Second
	require.NoError(s, r.Start())
	return r
}

func (r *running) exits(status int) *running {
	r.t.Helper()
	_ = r.Wait() // the status says it
	require.Equal(r.t, status, r.ProcessState.ExitCode(), "%s\n%s%s", r.Args[2], &r.stdout, &r.stderr)
	return r
}

// said is all the output, with its wrapping undone.
func (r *running) said() string {
	return strings.Join(strings.Fields(r.stdout.String()+r.stderr.String()), " ")
}

func (s *shell) run(status int, line string) *running {
	s.Helper()
	return s.start(line).exits(status)
}

func (s *shell) results(folder string) *result.Results {
	s.Helper()
	results, err := result.Load(filepath.Join(s.dir, folder))
	require.NoError(s, err)
	return results
}

func (s *shell) write(name, text string) {
	s.Helper()
	require.NoError(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func TestARunSavesWhatEveryReportNeeds(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("plan.yaml", "lock: [lua, redlock]\ntopology: single\nfsync: [no, always]\nduration: 1h\nrepeat: 2\n")
	run := s.run(0, "lockbench run plan.yaml --duration 200ms --warmup 0 --out out")
	results := s.results("out")
	var order []string
	for _, trial := range results.Trials {
		order = append(order, trial.Deployment.Settings["appendfsync"])
		assert.Equal(t, result.Held, trial.Verdict)
	}
	assert.Equal(t, []string{"no", "always", "no", "always"}, order, "repetitions are interleaved")
	assert.Equal(t, "process", results.Environment.Runtime)
	assert.Len(t, results.Skipped, 2)
	assert.Contains(t, run.stderr.String(), "[4/4]")

	assert.Equal(t, run.stdout.String(), s.run(0, "lockbench report out").stdout.String())
	s.run(0, "lockbench report out/results.json --format html | cmp - out/report.html && ls out/plots/*.svg")
	for _, format := range []string{"md", "csv", "junit", "benchfmt", "hlog"} {
		assert.Contains(t, s.run(0, "lockbench report out --format "+format).stdout.String(), "always")
	}
	s.run(0, results.Trials[1].Command+" --out again")
	assert.Equal(t, results.Trials[1].Params, s.results("again").Trials[0].Params)
}

func TestExitStatusTellsTheOutcome(t *testing.T) {
	t.Parallel()
	const brief = "lockbench run --duration 200ms --warmup 0 "
	for line, want := range map[string]struct {
		status int
		said   string
	}{
		"lockbench --version":                        {0, "lockbench version"},
		"lockbench run --dry-run":                    {0, "--lock redlock --topology cluster"},
		brief + "--lock none --expect violated":      {0, "did as expected"},
		brief + "--renew on --fence --keys 1":        {0, "fence=on"},
		brief + "--lock none":                        {1, "expected held"},
		brief + "--lock lua --expect violated":       {1, "expected violated"},
		brief + "--require 'p99<1ns'":                {1, "not met: p99<1ns"},
		brief + "--fsnyc no":                         {2, `did you mean "--fsync"`},
		brief + "--lock redlock --topology single":   {2, "several masters"},
		brief + "--ttl 100":                          {2, "needs a unit"},
		"LOCKBENCH_CLIENTS=many lockbench run":       {2, "LOCKBENCH_CLIENTS"},
		"lockbench run missing.yaml":                 {2, "missing.yaml"},
		"lockbench run redis://me:hunter2@db":        {2, "***@db"},
		"lockbench scenario overun":                  {2, `did you mean "overrun"`},
		"lockbench report . --format pdf":            {2, "unknown format"},
		"lockbench rnu":                              {2, "run"},
		brief + "--lock lua --server no-such-server": {3, "no-such-server"},
		brief + "--lock none --fault clock-jump --keys own --clients 1 --hold 1ms": {1, "did not take effect"},
		brief + "--rate 100 --require 'p99.99<1m'":                                 {3, "takes 10,000 requests"},
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			said := newShell(t).run(want.status, line).said()
			assert.Contains(t, said, want.said)
			assert.NotContains(t, said, "hunter2")
		})
	}
}

func TestServersAreAnAxisAndAreAskedWhatTheySupport(t *testing.T) {
	t.Parallel()
	_, err := process.New(process.Config{Server: "valkey-server"})
	redistest.Need(t, "Valkey", err)
	s := newShell(t)
	s.run(0, "lockbench run --server redis-server,valkey-server --ack none,waitaof --topology sentinel --fsync always --probe failover --out out")
	results := s.results("out")
	verdicts := map[string]result.Verdict{}
	for _, trial := range results.Trials {
		verdicts[strings.Fields(trial.Deployment.Server)[0]+" "+trial.Params.Ack] = trial.Verdict
	}
	want := map[string]result.Verdict{"redis none": result.Violated, "valkey none": result.Violated, "valkey waitaof": result.Held}
	if len(results.Skipped) == 0 { // Redis 7.2 or later
		want["redis waitaof"] = result.Held
	} else {
		assert.Contains(t, results.Skipped[0].Reason, "needs WAITAOF")
	}
	assert.Equal(t, want, verdicts)
}
