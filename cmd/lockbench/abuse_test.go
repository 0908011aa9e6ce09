package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/internal/redistest"
)

// twoTrials has one trial that ends at once, and then one that never would.
const twoTrials = "exec lockbench run --out out --clients 2 --hold 1ms --warmup 0 --duration 100ms,1h"

func (s *shell) await(what string, met func() bool) {
	s.Helper()
	require.Eventually(s, met, 2*time.Minute, 5*time.Millisecond, "waiting until "+what)
}

func (s *shell) awaitTrials(n int) {
	s.await(fmt.Sprint(n, " trials are saved"), func() bool {
		results, err := result.Load(filepath.Join(s.dir, "out"))
		return err == nil && len(results.Trials) >= n
	})
}

// awaitServers returns once the command has n server processes.
func (s *shell) awaitServers(r *running, n int) (servers []*process.Process) {
	s.await("the servers are up", func() bool {
		servers, _ = (&process.Process{Pid: int32(r.Process.Pid)}).Children()
		return len(servers) >= n
	})
	return servers
}

// awaitLoad returns the server once it has used more CPU than starting takes. The
// command's first child only asks for the server's version.
func (s *shell) awaitLoad(r *running) (server *process.Process) {
	s.await("the load has begun", func() bool {
		children, _ := (&process.Process{Pid: int32(r.Process.Pid)}).Children()
		for _, server = range children {
			if times, err := server.Times(); err == nil && times.User+times.System > 0.1 {
				return true
			}
		}
		return false
	})
	return server
}

// leftovers lists the data folders, containers, volumes and networks of a run,
// all of which have its process id in their owner's mark.
func (s *shell) leftovers(r *running, runtime string) (left []string) {
	mark := fmt.Sprintf("-%d-", r.Process.Pid)
	cache, err := os.UserCacheDir()
	require.NoError(s, err)
	left, _ = filepath.Glob(filepath.Join(cache, "lockbench", "data", "*"+mark+"*"))
	if runtime == "docker" {
		const list = " --format '{{.Labels}}' && docker "
		left = slices.Collect(strings.Lines(s.run(0, "docker ps -a"+list+"volume ls"+list+"network ls --format '{{.Labels}}'").stdout.String()))
	}
	return slices.DeleteFunc(left, func(thing string) bool { return !strings.Contains(thing, mark) })
}

func TestSignalsAtEachStageLoseNoTrialAndLeaveNothing(t *testing.T) {
	for _, runtime := range []string{"process", "docker"} {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
			for stage, line := range map[string]string{
				"deploying":     "exec lockbench run --out out --topology cluster --duration 1h",
				"under load":    twoTrials,
				"under a fault": twoTrials + " --fault 'pause at=50ms for=1h' --timeout 200ms",
			} {
				t.Run(fmt.Sprint(runtime, " ", signal, " ", stage), func(t *testing.T) {
					t.Parallel()
					s := newShell(t)
					if runtime == "docker" {
						needDocker(t)
					}
					r := s.start(line + " --runtime " + runtime)
					if stage != "deploying" {
						s.awaitTrials(1)
					}
					s.await("it has made something", func() bool { return len(s.leftovers(r, runtime)) > 0 })
					var servers []*process.Process
					if runtime == "process" {
						servers = s.awaitServers(r, 1)
					}
					require.NoError(t, r.Process.Signal(signal))
					if signal == syscall.SIGINT {
						r.exits(130)
						assert.Empty(t, s.leftovers(r, runtime))
					} else {
						r.exits(-1)
						// The engine may still be making what the run last asked for.
						s.await("clean has removed it all", func() bool {
							_ = s.start("lockbench clean").Wait()
							return len(s.leftovers(r, runtime)) == 0
						})
					}
					for _, server := range servers {
						s.await("the server has ended", func() bool {
							status, err := server.Status()
							return err != nil || slices.Contains(status, process.Zombie)
						})
					}
					if stage != "deploying" {
						assert.Positive(t, s.results("out").Trials[0].Exposure.Grants)
						// The second trial is kept if its load had begun when it was interrupted.
						assert.Regexp(t, "cut short after 1 of 2|interrupted after", s.run(0, "lockbench report out").said())
					}
				})
			}
		}
	}
}

func needDocker(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("docker")
	redistest.Need(t, "Docker", err)
	_, err = docker.New(t.Context(), docker.Config{Image: docker.HostImage})
	if errors.Is(err, docker.ErrUnavailable) {
		redistest.Need(t, "Docker", err)
	}
	require.NoError(t, err)
}

func TestAServerThatDiesOrHangsEndsTheTrialAndTheReportSaysSo(t *testing.T) {
	for signal, said := range map[syscall.Signal]string{syscall.SIGKILL: "node 1", syscall.SIGSTOP: "do not answer"} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			s := newShell(t)
			r := s.start("exec lockbench run --out out --clients 4 --duration 1h")
			require.NoError(t, s.awaitLoad(r).SendSignal(signal))
			assert.Contains(t, r.exits(3).said(), said)
			trial := s.results("out").Trials[0]
			assert.Equal(t, result.Inconclusive, trial.Verdict)
			assert.Contains(t, trial.Error, said)
			assert.Empty(t, s.leftovers(r, "process"))
		})
	}
}

func TestResultsAreNeverOverwritten(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const line = "lockbench run --lock lua --duration 100ms --warmup 0"
	s.run(0, line+" --out out && cp -r out before")
	assert.Contains(t, s.run(2, line+" --out out").said(), "already holds a results.json")
	s.run(0, "diff -r out before")

	first, second := s.start(line), s.start(line)
	first.exits(0)
	second.exits(0)
	assert.Len(t, strings.Fields(s.run(0, "ls results/*/results.json").said()), 2)
}

func TestAnOutputFolderThatCannotBeMadeIsRefusedAtOnce(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("file", "mine")
	assert.Contains(t, s.run(3, "lockbench run --lock lua --duration 1h --out file/out").said(), "choose another with --out")
}

func TestAFullDiskKeepsTheTrialsThatWereSaved(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	disk := filepath.Join(s.dir, "disk")
	require.NoError(t, os.Mkdir(disk, 0o700))
	redistest.Need(t, "root on Linux", redistest.AsRoot("mount", "-t", "tmpfs", "-o", "size=128k,mode=1777", "tmpfs", disk))
	t.Cleanup(func() { assert.NoError(t, redistest.AsRoot("umount", disk)) })
	r := s.run(3, "exec lockbench run --lock lua --duration 100ms --warmup 0 --repeat 1000 --out disk/out")
	assert.Contains(t, r.said(), "no space left on device")
	assert.Contains(t, r.stdout.String(), "grants/s")
	assert.NotEmpty(t, s.results("disk/out").Trials)
	assert.Empty(t, s.leftovers(r, "process"))
}

func TestTooFewDescriptorsAreNotBlamedOnRedis(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	r := s.run(3, "ulimit -n 60 && exec lockbench run --clients 200 --instances 200 --duration 1h --out out")
	assert.Contains(t, r.said(), "ulimit -n")
	assert.Empty(t, s.leftovers(r, "process"))
}

func TestWithoutDockerAutoUsesProcesses(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	const line = "DOCKER_HOST=unix://$PWD/no.sock lockbench run --lock lua --duration 100ms --out out --runtime "
	assert.Contains(t, s.run(3, line+"docker").said(), "no Docker engine")
	assert.Contains(t, s.run(0, line+"auto").said(), "local processes")
	assert.Equal(t, "process", s.results("out").Environment.Runtime)
}
