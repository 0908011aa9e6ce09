package subprocess

import (
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"syscall"
	"time"
)

// pipeGrace bounds the wait for output that a dead child's descendants hold open.
const pipeGrace = time.Second

// process is a running program and the group that it leads.
type process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	exited chan struct{} // closed once it is reaped and its standard error is read

	mu     sync.Mutex
	stalls int
	reaped bool // after which its id may be a stranger's
}

func startProcess(words []string, stderr io.Writer) (*process, error) {
	cmd := exec.Command(words[0], words[1:]...) //nolint:gosec,noctx // The user's own command, which outlives the call.
	cmd.Stderr, cmd.SysProcAttr, cmd.WaitDelay = stderr, attributes(), pipeGrace
	// Wait would close a StdoutPipe before its last lines are read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childStdout.Close() }()
	cmd.Stdout = childStdout
	p := &process{cmd: cmd, stdout: stdout, exited: make(chan struct{})}
	p.stdin, err = cmd.StdinPipe()
	if err == nil {
		started := make(chan error)
		go p.run(started)
		err = <-started
	}
	if err != nil {
		_ = stdout.Close()
		return nil, err
	}
	return p, nil
}

func (p *process) run(started chan<- error) {
	// Linux sends the parent-death signal when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	_ = p.cmd.Wait() // ProcessState says how it ended.
	p.mu.Lock()
	p.signal(syscall.SIGKILL) // For what it left behind.
	p.reaped = true
	p.mu.Unlock()
	_ = p.stdout.SetReadDeadline(time.Now().Add(pipeGrace))
	close(p.exited)
}

// signal needs p.mu. It fails only if the group is already empty.
func (p *process) signal(signal syscall.Signal) {
	if !p.reaped {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

func (p *process) kill() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.signal(syscall.SIGKILL)
}

// stall stops the group until every stall has been resumed.
func (p *process) stall() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stalls++
	p.signal(syscall.SIGSTOP)
	return sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stalls--
		if p.stalls == 0 {
			p.signal(syscall.SIGCONT)
		}
	})
}

func (p *process) stalled() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stalls > 0
}
