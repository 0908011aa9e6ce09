package lockimpl

import (
	"net"
	"sync/atomic"
	"syscall"
)

// Traffic counts what lock clients put on the wire, whichever driver they use.
type Traffic struct {
	// Commands leaves out those that scripts run inside the server.
	Commands atomic.Int64
	// Writes is the number of round trips: pipelined commands share one.
	Writes atomic.Int64
}

func (t *Traffic) count(conn net.Conn) net.Conn {
	counted := &countedConn{Conn: conn, traffic: t}
	if raw, ok := conn.(syscall.Conn); ok {
		// go-redis looks for closed connections through syscall.Conn, and would
		// behave differently without it.
		return struct {
			*countedConn
			syscall.Conn
		}{counted, raw}
	}
	return counted
}

type countedConn struct {
	net.Conn
	traffic *Traffic
	scanner commandScanner
}

func (c *countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.traffic.Writes.Add(1)
	c.traffic.Commands.Add(c.scanner.scan(p[:n]))
	return n, err
}

// commandScanner counts the commands in a stream of RESP arrays of bulk
// strings, however the stream is cut into writes.
type commandScanner struct {
	inBulkHeader bool
	length       int // of the bulk string whose header is being read
	skip         int // bytes left of a bulk string and its CRLF
}

func (s *commandScanner) scan(p []byte) (commands int64) {
	i := s.skip
	for ; i < len(p); i++ {
		switch b := p[i]; {
		case b == '*':
			commands++
		case b == '$':
			s.inBulkHeader, s.length = true, 0
		case !s.inBulkHeader || b == '\r':
		case b == '\n':
			s.inBulkHeader = false
			i += s.length + 2
		default:
			s.length = s.length*10 + int(b-'0')
		}
	}
	s.skip = i - len(p)
	return commands
}
