package driver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// replyGrace is the least time that a batch waits for its replies after its
// callers have gone. Hanging up sooner would strand the releases queued behind
// it, while a frozen node would still run the acquires when it thaws.
const replyGrace = 2 * time.Second

var (
	// ErrNotSent means that the node could not be reached, so nothing ran.
	ErrNotSent = errors.New("not sent")
	// ErrUnconfirmed means that the write ran but was not acknowledged in time.
	ErrUnconfirmed = errors.New("write not confirmed")
)

// Ack says what must confirm a write. The zero value asks for nothing.
type Ack struct {
	// Synced waits with WAITAOF for the disk, rather than with WAIT for memory.
	Synced   bool
	Replicas int
}

// Node is the connections to one server.
type Node struct {
	// Client is for the commands that do not go in rounds.
	Client *redis.Client

	router   *Router
	pipeline *pipeline // nil for the pool transport

	// Batches begun, ended and answered, by which a silent node is noticed.
	begun, ended, answered atomic.Int64
}

// NewClient returns a go-redis client that never re-sends or redials behind
// its caller's back, and that is bounded by contexts alone.
func NewClient(options *redis.Options) *redis.Client {
	dial := options.Dialer
	options.Dialer = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return refusedConn{err: fmt.Errorf("%w: %w", ErrNotSent, err)}, nil
		}
		return conn, nil
	}
	options.MaxRetries = -1
	options.ContextTimeoutEnabled = true
	options.ReadTimeout, options.WriteTimeout = -1, -1
	options.PoolTimeout = 24 * time.Hour
	options.PipelinePoolSize = -1
	options.DisableIdentity = true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(options)
}

func newNode(router *Router, addr string) *Node {
	n, config := &Node{router: router}, router.config
	options := config.Options(addr)
	if config.Pipelined {
		// RESP3 costs a look for push messages before each reply.
		options.Protocol = 2
		n.pipeline = newPipeline(n, len(router.replicaSets))
		options.PoolSize = n.pipeline.senders() + 2 // for a caller alone, and for Client
	}
	n.Client = NewClient(options)
	return n
}

func (n *Node) close() error {
	if n.pipeline != nil {
		n.pipeline.close()
	}
	return n.Client.Close()
}

// sendInline makes the call on the caller's goroutine, unless it is better off
// sharing a round trip.
func (n *Node) sendInline(ctx context.Context, call *Call) bool {
	if n.pipeline != nil {
		if !n.pipeline.enterAlone() {
			return false
		}
		defer n.pipeline.leaveAlone()
	}
	if deadline, ok := ctx.Deadline(); !ok || call.round.deadline.Before(deadline) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, call.round.deadline)
		defer cancel()
	}
	n.send(ctx, []*Call{call})
	return true
}

// submit sends the call in the background.
func (n *Node) submit(call *Call) {
	if n.pipeline == nil || !n.pipeline.enqueue(call) {
		go n.sendDetached([]*Call{call})
	}
}

// sendDetached sends a batch for callers that wait elsewhere.
func (n *Node) sendDetached(batch []*Call) {
	now := time.Now()
	deadline := now.Add(replyGrace)
	wanted := batch[:0]
	for _, call := range batch {
		if call.round.Abandoned() && !call.round.MustSend {
			call.finish(fmt.Errorf("%w: %w", ErrNotSent, context.DeadlineExceeded))
			continue
		}
		wanted = append(wanted, call)
		if call.round.deadline.After(deadline) {
			deadline = call.round.deadline
		}
	}
	if len(wanted) > 0 {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		n.send(ctx, wanted)
	}
}

// send makes one round trip, and finishes or redirects every call.
func (n *Node) send(ctx context.Context, batch []*Call) {
	n.begun.Add(1)
	confirmed := n.exchange(ctx, batch)
	n.ended.Add(1)
	if err := batch[0].Cmd.Err(); err == nil || Refused(err) {
		n.answered.Add(1)
	}
	var uncached []*Call
	for _, call := range batch {
		if err := call.Cmd.Err(); err != nil && call.round.Script != nil && redis.HasErrorPrefix(err, "NOSCRIPT") {
			uncached = append(uncached, call)
		} else {
			n.conclude(call, confirmed)
		}
	}
	if uncached != nil {
		n.sendSource(ctx, uncached)
	}
}

// sendSource repeats as EVAL the calls that got NOSCRIPT, and so did not run.
func (n *Node) sendSource(ctx context.Context, batch []*Call) {
	for _, call := range batch {
		args := call.Cmd.Args()
		args[0], args[1] = "eval", call.round.Script.Source
	}
	confirmed := n.exchange(ctx, batch)
	for _, call := range batch {
		args := call.Cmd.Args()
		args[0], args[1] = "evalsha", call.round.Script.SHA
		n.conclude(call, confirmed)
	}
}

// conclude acts on the reply to a call, which is then no longer this node's.
func (n *Node) conclude(call *Call, confirmed bool) {
	switch err := call.Cmd.Err(); {
	case err == nil && call.round.Ack > 0 && !confirmed:
		call.finish(ErrUnconfirmed)
	case err == nil || errors.Is(err, redis.Nil) || !n.router.redirect(call, err):
		call.finish(err)
	}
}

// Refused reports whether err is the server's own answer.
func Refused(err error) bool {
	_, ok := errors.AsType[redis.Error](err)
	return ok
}

// exchange leaves each reply or error in its command, and reports whether the
// writes were acknowledged. WAIT covers only its own connection's writes, so it
// goes at the end of their pipeline, once for them all.
func (n *Node) exchange(ctx context.Context, batch []*Call) (confirmed bool) {
	var ack time.Duration
	for _, call := range batch {
		call.Cmd.SetErr(nil)
		ack = max(ack, call.round.Ack)
	}
	if len(batch) == 1 && ack == 0 && !batch[0].asking {
		_ = n.Client.Process(ctx, batch[0].Cmd)
		return false
	}
	cmds := make([]redis.Cmder, 0, len(batch)+1)
	for _, call := range batch {
		if call.asking {
			cmds = append(cmds, redis.NewStatusCmd(ctx, "asking"))
		}
		cmds = append(cmds, call.Cmd)
	}
	var wait *redis.Cmd
	if ack > 0 {
		wait = n.router.config.Ack.command(ctx, ack)
		cmds = append(cmds, wait)
	}
	pipe := n.Client.Pipeline()
	_ = pipe.BatchProcess(ctx, cmds...)
	_, _ = pipe.Exec(ctx)
	return wait != nil && n.router.config.Ack.met(wait)
}

func (a Ack) command(ctx context.Context, timeout time.Duration) *redis.Cmd {
	ms := max(1, timeout.Milliseconds()) // 0 would wait for ever
	if a.Synced {
		return redis.NewCmd(ctx, "waitaof", 1, a.Replicas, ms)
	}
	return redis.NewCmd(ctx, "wait", a.Replicas, ms)
}

// met reads the counts, since neither command fails when it times out.
func (a Ack) met(reply *redis.Cmd) bool {
	if a.Synced {
		counts, err := reply.Int64Slice()
		return err == nil && len(counts) == 2 && counts[0] >= 1 && counts[1] >= int64(a.Replicas)
	}
	replicas, err := reply.Int()
	return err == nil && replicas >= a.Replicas
}

// refusedConn stands for a failed dial. Told of a few of those, go-redis would
// stop dialling and try only once a second, and that second would be blamed on the
// server.
type refusedConn struct{ err error }

func (c refusedConn) Read([]byte) (int, error)       { return 0, c.err }
func (c refusedConn) Write([]byte) (int, error)      { return 0, c.err }
func (refusedConn) Close() error                     { return nil }
func (refusedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (refusedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (refusedConn) SetDeadline(time.Time) error      { return nil }
func (refusedConn) SetReadDeadline(time.Time) error  { return nil }
func (refusedConn) SetWriteDeadline(time.Time) error { return nil }
