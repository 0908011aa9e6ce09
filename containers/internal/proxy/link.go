package proxy

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/internal/alarm"
)

const dialTimeout = 3 * time.Second

// link is one client connection with its connection to the server.
type link struct {
	network *Network
	route   Route
	life    context.Context
	end     context.CancelFunc
	// droppedBy is the DropReplies rules that were in force when a command passed.
	// Once it is set, the client gets no further answer to a command on this link.
	droppedBy atomic.Pointer[[]*Rule]
	dropping  bool // a reply has been swallowed; used by the replies' goroutine only
}

func (n *Network) serve(client net.Conn, route Route) {
	l := &link{network: n, route: route}
	l.life, l.end = context.WithCancel(n.life)
	defer l.end()
	commands := l.receive(client, BlockAll)
	// A connection that is given up during a partition never reaches the server.
	if !l.awaitUnblocked(commands, commands.ended) {
		return
	}
	server, err := l.dial()
	if err != nil {
		return
	}
	replies := l.receive(server, BlockAll, BlockReplies)
	n.busy.Go(func() { l.deliver(replies, client, l.keepReply) })
	l.deliver(commands, server, l.keepCommand)
}

func (l *link) dial() (net.Conn, error) {
	if l.network.down(l.route.Node) {
		return nil, errors.New("the node is down")
	}
	return (&net.Dialer{Timeout: dialTimeout}).DialContext(l.life, "tcp", l.route.Backend)
}

// chunk is the result of one read. Without data it is the end of the stream.
type chunk struct {
	data    []byte
	due     time.Time
	counted bool
}

// stream is one direction of a link. Reading never waits for delivery, so a
// delay does not limit throughput.
type stream struct {
	blockedBy []Mode
	ended     chan struct{} // closed when the sender has gone
	more      chan struct{}

	mu     sync.Mutex
	chunks []chunk
}

// receive reads from conn until the link ends, and then closes it.
func (l *link) receive(conn net.Conn, blockedBy ...Mode) *stream {
	s := &stream{blockedBy: blockedBy, ended: make(chan struct{}), more: make(chan struct{}, 1)}
	context.AfterFunc(l.life, func() { _ = conn.Close() })
	l.network.busy.Go(func() {
		defer close(s.ended)
		buffer := make([]byte, 16<<10)
		for {
			size, _ := conn.Read(buffer) // A TCP read has either data or an error.
			c := chunk{data: bytes.Clone(buffer[:size]), due: time.Now().Add(l.network.oneWay)}
			c.counted = l.count(l.network.rulesFor(l.route, blockedBy...), c.data)
			s.mu.Lock()
			s.chunks = append(s.chunks, c)
			s.mu.Unlock()
			select {
			case s.more <- struct{}{}:
			default:
			}
			if size == 0 {
				return
			}
		}
	})
	return s
}

// count credits data to the rules, and reports whether there were any.
func (l *link) count(rules []*Rule, data []byte) bool {
	for _, rule := range rules {
		if rule.inForce.Err() == nil {
			rule.bytes.Add(int64(len(data)))
		}
	}
	return len(rules) > 0
}

// awaitUnblocked waits until no rule blocks the stream. It reports false if the link ends
// or giveUp is closed first.
func (l *link) awaitUnblocked(s *stream, giveUp <-chan struct{}) bool {
	for l.life.Err() == nil {
		rules := l.network.rulesFor(l.route, s.blockedBy...)
		if len(rules) == 0 {
			return true
		}
		select {
		case <-rules[0].inForce.Done():
		case <-l.life.Done():
		case <-giveUp:
			return false
		}
	}
	return false
}

// deliver writes each chunk that keep accepts to conn when it is due, and ends
// the link after the last.
func (l *link) deliver(s *stream, conn net.Conn, keep func([]byte) bool) {
	defer l.end()
	var timer alarm.Alarm
	var batch []chunk
	for {
		select {
		case <-s.more:
		case <-l.life.Done():
			return
		}
		clear(batch)
		s.mu.Lock()
		batch, s.chunks = s.chunks, batch[:0]
		s.mu.Unlock()
		for _, c := range batch {
			if !timer.Until(c.due, l.life.Done(), nil) {
				return
			}
			if !c.counted {
				l.count(l.network.rulesFor(l.route, s.blockedBy...), c.data)
			}
			if !l.awaitUnblocked(s, nil) || len(c.data) == 0 {
				return
			}
			if keep(c.data) {
				// If the peer has gone, the other direction says so in its turn.
				_, _ = conn.Write(c.data)
			}
		}
	}
}

func (l *link) keepCommand(data []byte) bool {
	l.network.noteCommand(l.route.Node, data)
	rules := l.network.rulesFor(l.route, DropReplies)
	if len(rules) == 0 || l.droppedBy.Load() != nil || onlyHandshake(data) {
		return true
	}
	l.droppedBy.Store(&rules)
	stop := context.AfterFunc(rules[0].inForce, l.end)
	context.AfterFunc(l.life, func() { stop() })
	return true
}

func (l *link) keepReply(data []byte) bool {
	rules := l.droppedBy.Load()
	if rules == nil || !l.dropping && onlyRefusals(data) {
		return true
	}
	l.dropping = true
	l.count(*rules, data)
	return false
}
