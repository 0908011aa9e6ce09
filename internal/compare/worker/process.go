package worker

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/secret"
)

const (
	// patience is how long a worker may take, besides the load that it was
	// asked for.
	patience = 2 * time.Minute
	// grace is how long it gets to remove its keys before it is killed.
	grace = 10 * time.Second
	// stderrBytes is how much of its standard error is kept for an error.
	stderrBytes = 4 << 10
)

// ErrRefused means that the program is no worker, or cannot run the settings.
var ErrRefused = errors.New("cannot be compared")

// Process is a running worker. One goroutine uses it at a time.
type Process struct {
	command  *exec.Cmd
	stop     context.CancelFunc
	requests *json.Encoder
	output   *bufio.Reader
	stderr   tail
	secrets  secret.Set
}

// Start runs a build of lockbench, or of a program that calls cli.Main, as a
// worker. The worker ends with ctx.
func Start(ctx context.Context, program string, setup Setup) (*Process, error) {
	p := &Process{secrets: secret.Set{}.With(setup.Servers.Password, setup.Servers.SentinelPassword)}
	for _, values := range setup.Values {
		for _, value := range values {
			p.secrets = p.secrets.With(secret.In(value.Text)...)
		}
	}
	ctx, p.stop = context.WithCancel(ctx)
	if err := p.launch(ctx, program); err != nil {
		p.stop()
		return nil, fmt.Errorf("%w: %w", ErrRefused, err)
	}
	answer, err := p.ask(request{Setup: &setup})
	switch {
	case err != nil:
		err = fmt.Errorf("%w: it is no build of lockbench or of a cli.Main program, or one without paired mode: %w", ErrRefused, err)
	case answer.Refusal != "":
		err = fmt.Errorf("%w: %s", ErrRefused, p.secrets.Hide(answer.Refusal))
	case answer.Trial.Error != "":
		err = errors.New(answer.Trial.Error)
	default:
		return p, nil
	}
	p.Close()
	return nil, err
}

func (p *Process) launch(ctx context.Context, program string) error {
	p.command = exec.CommandContext(ctx, program, Argument)
	stdin, inErr := p.command.StdinPipe()
	stdout, outErr := p.command.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return err
	}
	p.requests, p.output = json.NewEncoder(stdin), bufio.NewReader(stdout)
	p.command.Stderr = &p.stderr
	p.command.Cancel, p.command.WaitDelay = stdin.Close, grace
	// A child of the worker's may hold the pipe open.
	context.AfterFunc(ctx, func() { _ = stdout.Close() })
	return p.command.Start()
}

// Slice runs the load for length, with the random streams of a repetition. The
// error is the worker's; a trial that failed says so itself.
func (p *Process) Slice(length time.Duration, repetition int) (result.Trial, error) {
	answer, err := p.ask(request{Length: length, Repetition: repetition})
	return answer.Trial, err
}

// Count returns a trial whose Cost is that of a lone client, within about length.
func (p *Process) Count(length time.Duration) (result.Trial, error) {
	answer, err := p.ask(request{Count: true, Length: length})
	return answer.Trial, err
}

func (p *Process) ask(r request) (answer reply, err error) {
	r.Version = version
	limit := patience + 2*r.Length
	watchdog := time.AfterFunc(limit, p.stop)
	defer watchdog.Stop()
	err = p.requests.Encode(r)
	for err == nil {
		var line string
		line, err = p.output.ReadString('\n')
		if text, marked := strings.CutPrefix(line, mark); marked && err == nil {
			err = json.Unmarshal([]byte(text), &answer)
			answer.Trial.Hide(p.secrets) // an older build hides less
			return answer, err
		}
	}
	if !watchdog.Stop() {
		return answer, fmt.Errorf("the worker did not answer in %v", limit)
	}
	p.Close()
	last := p.secrets.Hide(strings.TrimSpace(string(p.stderr)))
	return answer, fmt.Errorf("the worker ended (%v), and last said %q", p.command.ProcessState, last)
}

// Close ends the worker, and waits until it has gone.
func (p *Process) Close() {
	p.stop()
	_ = p.command.Wait() // a worker that failed has failed a request
}

// tail keeps the last whole lines that are written to it, so that no password is
// cut in two.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	if len(*t) > stderrBytes {
		_, lines, _ := strings.Cut(string((*t)[len(*t)-stderrBytes:]), "\n")
		*t = tail(lines)
	}
	return len(p), nil
}
