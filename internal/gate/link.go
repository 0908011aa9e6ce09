package gate

import (
	"bufio"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// bufferSize suits a lock's short commands, on thousands of connections.
const bufferSize = 1024

// link is one connection of an instance to a node.
type link struct {
	gate           *Gate
	instance       int
	node           Node
	client, server *net.TCPConn

	// lastTap is that of the last command that named a key.
	lastTap    atomic.Pointer[Tap]
	subscribed atomic.Bool
	// Only the goroutine that relays commands uses these.
	lastSent                   time.Time
	inTransaction, hasNamedKey bool

	mu      sync.Mutex
	awaited []exchange // in the order of their replies
	ended   bool       // no reply will be read
}

// exchange is a command on its way, and what is to become of it.
type exchange struct {
	tap *Tap // nil for a command that passes unseen
	// request is what the server gets. reply, if set, is what the client gets.
	request, reply Frame
	fault          Fault
	// healed is closed when a command or reply that is held may go on.
	healed <-chan struct{}
	// prompt means that the server answers at once.
	prompt bool
}

// abort closes a connection at once, and leaves no port in TIME_WAIT.
func abort(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // It fails only if conn is closed.
	conn.Close()
}

// cut ends the client's side as a server that closes it would.
func (l *link) cut() {
	l.client.Close()
	abort(l.server)
}

func (l *link) relay() {
	var replies sync.WaitGroup
	replies.Go(l.relayReplies)
	l.relayCommands()
	l.mu.Lock()
	unanswered := len(l.awaited) > 0
	l.mu.Unlock()
	if unanswered {
		_ = l.server.CloseWrite() // A command that was sent runs, even if its client has gone.
	} else {
		abort(l.server)
	}
	replies.Wait()
}

func (l *link) relayCommands() {
	in, out := bufio.NewReaderSize(l.client, bufferSize), bufio.NewWriterSize(l.server, bufferSize)
	defer out.Flush()
	for {
		frame, err := readFrame(in)
		if err != nil {
			return
		}
		if c := parseCommand(frame); c.name != "" && !l.forward(c, out) {
			return
		}
		if in.Buffered() == 0 && out.Flush() != nil {
			return
		}
	}
}

// forward sends a command on, and reports false if the connection is to end instead.
func (l *link) forward(c command, out *bufio.Writer) bool {
	x := exchange{request: c.frame}
	if tap := l.tapOf(c); tap != nil {
		x = tap.catch(l, c)
		if x.fault == HoldRequest {
			out.Flush()
			<-x.healed
		}
		if x.fault == DropRequest || !tap.send(l, c, &x, out) {
			l.client.Close()
			return false
		}
	} else if c.name == "SCRIPT" {
		l.gate.scriptsLoaded(l.node, c)
	}
	l.lastSent = time.Now()
	l.inTransaction = c.name == "MULTI" || l.inTransaction && c.name != "EXEC" && c.name != "DISCARD"
	if c.subscribes() && x.reply == nil {
		l.subscribed.Store(true)
	} else if !l.await(x) {
		return false
	}
	_, err := out.Write(x.request)
	return err == nil
}

func (l *link) tapOf(c command) *Tap {
	if tap, named := l.gate.tapNamedIn(c.frame); named {
		l.lastTap.Store(tap)
		l.hasNamedKey = true
		return tap
	}
	if c.name == "WAIT" && !l.hasNamedKey {
		l.gate.loneWait.Store(true)
	}
	if !c.concludes() {
		return nil
	}
	if sole := l.gate.soleTap(); sole != nil && c.awaitsReplicas() {
		return sole // A lock may send it on any connection.
	}
	return l.lastTap.Load()
}

func (l *link) await(x exchange) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ended {
		return false
	}
	if x.tap != nil && x.prompt {
		x.tap.inFlight[l.instance].Add(1)
	}
	l.awaited = append(l.awaited, x)
	return true
}

// answered returns the exchange that the next reply ends, if there is one.
func (l *link) answered() (x exchange, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.awaited) == 0 {
		return x, false
	}
	x = l.awaited[0]
	l.awaited = append(l.awaited[:0], l.awaited[1:]...)
	if x.tap != nil && x.prompt {
		x.tap.inFlight[l.instance].Add(-1)
	}
	return x, true
}

func (l *link) relayReplies() {
	in, out := bufio.NewReaderSize(l.server, bufferSize), bufio.NewWriterSize(l.client, bufferSize)
	defer l.endReplies()
	defer out.Flush()
	for {
		frame, err := readFrame(in)
		if err != nil || !l.deliver(frame, out) {
			return
		}
		if in.Buffered() == 0 {
			out.Flush() // If the client has gone, the server's end follows.
		}
	}
}

// deliver sends a reply or a push on, and reports false if the connection is to end instead.
func (l *link) deliver(frame Frame, out *bufio.Writer) bool {
	var x exchange
	answers := !frame.isPush(l.subscribed.Load())
	if answers {
		x, answers = l.answered()
	}
	if !answers {
		var named bool
		if x.tap, named = l.gate.tapNamedIn(frame); !named {
			x.tap = l.gate.soleTap()
		}
	}
	if x.reply != nil {
		frame = x.reply
	}
	if x.tap != nil && !x.tap.answer(l, x, frame, out) {
		return false
	}
	_, _ = out.Write(frame) // as for Flush
	return true
}

func (l *link) endReplies() {
	l.cut()
	l.mu.Lock()
	l.ended = true
	l.mu.Unlock()
	for more := true; more; {
		_, more = l.answered()
	}
}
