package process

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/internal/server"
)

const (
	logFile = "server.log"
	// pidFile is locked for as long as the process that it names lives.
	pidFile     = "server.pid"
	stopTimeout = 10 * time.Second
)

// machine runs a server in a process group of its own, so that Ctrl-C does not
// reach it and a signal reaches the children that it forks.
type machine struct {
	program, dir string

	mu    sync.Mutex
	pid   int           // zero while no server runs
	ended chan struct{} // closed when the last server has been reaped
}

func (m *machine) Start(_ context.Context, launch containers.Launch) (<-chan containers.Exit, error) {
	if err := os.WriteFile(filepath.Join(m.dir, containers.ConfigFile), []byte(launch.Config), 0o600); err != nil {
		return nil, err
	}
	argv := slices.Concat([]string{m.program}, launch.Args)
	if launch.Watcher != "" {
		argv = slices.Concat([]string{launch.Watcher}, launch.WatcherArgs, argv)
	}
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // The server outlives the call.
	cmd.Dir, cmd.SysProcAttr = m.dir, childAttributes()
	cmd.Env = append(os.Environ(), server.Locale)

	started, exit, ended := make(chan error), make(chan containers.Exit, 1), make(chan struct{})
	go func() {
		// Linux sends the parent-death signal when the starting thread ends.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := m.spawn(cmd, ended)
		started <- err
		if cmd.Process == nil {
			return
		}
		_ = cmd.Wait() // ProcessState has the outcome.
		m.mu.Lock()
		m.pid = 0
		m.mu.Unlock()
		exit <- containers.Exit{Status: cmd.ProcessState.String(), Log: m.logTail()}
		close(ended)
	}()
	return exit, <-started
}

func (m *machine) spawn(cmd *exec.Cmd, ended chan struct{}) error {
	log, err := os.Create(filepath.Join(m.dir, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	// A child of the last server may not have let go of the old file yet.
	_ = os.Remove(filepath.Join(m.dir, pidFile))
	pid, err := os.Create(filepath.Join(m.dir, pidFile))
	if err != nil {
		return err
	}
	defer func() { _ = pid.Close() }()
	if err := syscall.Flock(int(pid.Fd()), syscall.LOCK_EX); err != nil {
		return fmt.Errorf("lock %s: %w", pid.Name(), err)
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{pid}
	if err := cmd.Start(); err != nil {
		return err
	}
	m.mu.Lock()
	m.pid, m.ended = cmd.Process.Pid, ended
	m.mu.Unlock()
	_, err = fmt.Fprint(pid, cmd.Process.Pid)
	return err
}

func (m *machine) logTail() string {
	const lines = 12
	log, err := os.ReadFile(filepath.Join(m.dir, logFile))
	if err != nil {
		return err.Error()
	}
	all := slices.Collect(strings.Lines(string(log)))
	return strings.Join(all[max(0, len(all)-lines):], "")
}

func (m *machine) Signal(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.pid == 0 {
		return os.ErrProcessDone
	}
	return syscall.Kill(-m.pid, unix.SignalNum(name))
}

func (m *machine) stop() error {
	_ = m.Signal(context.Background(), "SIGKILL") // It fails if the server has ended.
	m.mu.Lock()
	ended := m.ended
	m.mu.Unlock()
	if ended == nil {
		return nil
	}
	select {
	case <-ended:
		return nil
	case <-time.After(stopTimeout):
		return errors.New("the server in " + m.dir + " did not end when it was killed")
	}
}
