package subprocess

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/lockimpl"
)

var (
	errCrashed = fmt.Errorf("%w: the crash fault killed the lock's process", lockimpl.ErrUnknown)
	errClosed  = fmt.Errorf("%w: it is closed", lockimpl.ErrBroken)
)

// child is the conversation with one process.
type child struct {
	process  *process
	name     string
	limits   limits
	redactor redactor
	stderr   tail
	unsent   chan struct{} // wakes the writer
	ended    chan struct{} // closed once err is set

	mu      sync.Mutex
	outbox  bytes.Buffer
	encoder *json.Encoder // into outbox
	lastID  uint64
	calls   map[uint64]*call  // that await a reply
	leases  map[uint64]*lease // by the id of their acquire
	// clock runs only while the child does, and heard is its reading at the last
	// reply. The watchdog judges by these, so a stall is never taken for a hang.
	clock, heard time.Duration
	cause        error // why the process was killed, if it was
	err          error // what every call returns once the process has ended
}

// call is a request in flight.
type call struct {
	request
	due       time.Duration // on the child's clock
	sent      time.Time
	lease     *lease // that an acquire would grant
	abandoned bool
	done      chan struct{} // closed once reply and err are set
	reply     message
	err       error
}

func pingCall() *call { return &call{request: request{Op: opPing}} }

func releaseCall(lease uint64) *call { return &call{request: request{Op: opRelease, Lease: lease}} }

func startChild(words []string, target lockimpl.Target, limits limits) (*child, error) {
	c := &child{
		name: secret.Hide(words[0]), limits: limits, redactor: newRedactor(target, words...),
		unsent: make(chan struct{}, 1), ended: make(chan struct{}),
		calls: map[uint64]*call{}, leases: map[uint64]*lease{},
	}
	c.stderr.redactor, c.encoder = c.redactor, json.NewEncoder(&c.outbox)
	var err error
	if c.process, err = startProcess(words, &c.stderr); err != nil {
		return nil, fmt.Errorf("%w: %w", lockimpl.ErrBroken, err)
	}
	go c.write()
	go c.runWatchdog()
	go func() {
		c.read()
		<-c.process.exited
		c.end()
	}()
	return c, nil
}

// do sends a request and waits for its reply. If ctx ends first, the request
// stays in flight, so that a late grant can be released.
func (c *child) do(ctx context.Context, call *call) error {
	c.mu.Lock()
	c.send(call)
	c.mu.Unlock()
	select {
	case <-call.done:
		return call.err
	case <-ctx.Done():
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	select {
	case <-call.done:
		return call.err
	default:
		call.abandoned = true
		return ctx.Err()
	}
}

// send needs c.mu. It never blocks, even when the child is not reading.
func (c *child) send(call *call) {
	call.done = make(chan struct{})
	if c.err != nil {
		call.finish(c.err)
		return
	}
	c.lastID++
	call.ID, call.sent = c.lastID, time.Now()
	call.due = c.clock + time.Duration(call.WaitMS)*time.Millisecond + c.limits.overdue
	if err := c.encoder.Encode(&call.request); err != nil {
		call.finish(err)
		return
	}
	c.calls[call.ID] = call
	select {
	case c.unsent <- struct{}{}:
	default:
	}
}

func (call *call) finish(err error) {
	call.err = err
	close(call.done)
}

// write sends all the requests that have gathered in one system call.
func (c *child) write() {
	var batch []byte
	var crowded bool
	for {
		select {
		case <-c.unsent:
		case <-c.ended:
			return
		}
		if crowded {
			runtime.Gosched() // Callers that are about to send join this batch.
		}
		c.mu.Lock()
		batch = append(batch[:0], c.outbox.Bytes()...)
		c.outbox.Reset()
		crowded = len(c.calls) > 1
		c.mu.Unlock()
		if len(batch) == 0 {
			continue
		}
		if _, err := c.process.stdin.Write(batch); err != nil {
			return // Its exit or its silence will say more than this error.
		}
	}
}

// kill ends the process. The first cause is the one that is reported.
func (c *child) kill(cause error) {
	c.blame(cause)
	c.process.kill()
}

// blame records why the process ends, unless that is already known.
func (c *child) blame(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cause == nil {
		c.cause = cause
	}
}

// crashed reports whether the crash fault ended the process, and nothing earlier.
func (c *child) crashed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return errors.Is(c.cause, errCrashed)
}

// end fails the calls and the leases of a process that has exited.
func (c *child) end() {
	_ = c.process.stdout.Close()
	c.blame(fmt.Errorf("ended unasked (%s)", c.process.cmd.ProcessState))
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = c.cause
	if !errors.Is(c.err, errCrashed) && !errors.Is(c.err, errClosed) {
		stderr := "its standard error is empty"
		if text := c.stderr.String(); text != "" {
			stderr = "its standard error ends:\n" + text
		}
		c.err = fmt.Errorf("%w: %s %w; %s", lockimpl.ErrBroken, c.name, c.cause, stderr)
	}
	close(c.ended)
	for _, call := range c.calls {
		call.finish(c.err)
	}
	for _, lease := range c.leases {
		close(lease.lost)
	}
	c.calls, c.leases = nil, nil
}

// close lets the requests in flight end, so that late grants are released, then
// asks the process to exit, and at last kills it. The error wraps
// lockimpl.ErrBroken, and says that the process hung or had already failed.
func (c *child) close() error {
	if !c.process.stalled() {
		if err := c.drain(); err != nil {
			c.kill(err)
		}
		c.blame(errClosed)
		_ = c.process.stdin.Close()
		select {
		case <-c.ended:
		case <-time.After(c.limits.exit):
		}
	}
	c.kill(errClosed)
	<-c.ended
	if errors.Is(c.err, errClosed) || errors.Is(c.err, errCrashed) {
		return nil
	}
	return c.err
}

func (c *child) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.calls) > 0
}
