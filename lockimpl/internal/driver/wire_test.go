package driver_test

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/lockimpl/internal/driver"
)

// ample is a timeout that only a hang reaches.
const ample = time.Minute

// wire records what a router writes to its servers.
type wire struct {
	// beforeDial and afterWrite, if set, can delay or break a connection.
	beforeDial func() error
	afterWrite func(conn net.Conn, text string)

	mu     sync.Mutex
	writes []string
}

type wireConn struct {
	net.Conn
	wire *wire
}

func (c wireConn) Write(p []byte) (int, error) {
	c.wire.mu.Lock()
	c.wire.writes = append(c.wire.writes, string(p))
	c.wire.mu.Unlock()
	n, err := c.Conn.Write(p)
	if c.wire.afterWrite != nil {
		c.wire.afterWrite(c.Conn, string(p))
	}
	return n, err
}

func (w *wire) options(addr string) *redis.Options {
	return &redis.Options{Addr: addr, Dialer: func(ctx context.Context, network, addr string) (net.Conn, error) {
		if w.beforeDial != nil {
			if err := w.beforeDial(); err != nil {
				return nil, err
			}
		}
		conn, err := new(net.Dialer).DialContext(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return wireConn{conn, w}, nil
	}}
}

// writesOf returns the writes that have a command in them.
func (w *wire) writesOf(command string) (found []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, text := range w.writes {
		if hasWord(text, command) {
			found = append(found, text)
		}
	}
	return found
}

func hasWord(resp, word string) bool { return strings.Contains(resp, "\r\n"+word+"\r\n") }

func open(t *testing.T, config driver.Config) *driver.Router {
	t.Helper()
	router, err := driver.Open(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, router.Close()) })
	return router
}

// nodeOf connects to one server through the wire.
func (w *wire) nodeOf(t *testing.T, server *redistest.Server, config driver.Config) *driver.Node {
	t.Helper()
	config.Addrs, config.Options = []string{server.Addr}, w.options
	return open(t, config).For("")
}

// roundOf makes a round with a call for each command, all to one node.
func roundOf(node *driver.Node, commands ...[]any) *driver.Round {
	round := &driver.Round{Calls: make([]driver.Call, len(commands))}
	for i, args := range commands {
		round.Calls[i].Node, round.Calls[i].Cmd = node, redis.NewCmd(context.Background(), args...)
	}
	return round
}

// call runs one command, and returns how it ended.
func call(t *testing.T, node *driver.Node, args ...any) error {
	round := roundOf(node, args)
	round.Run(t.Context(), ample)
	return round.Calls[0].Err()
}

func onBothTransports(t *testing.T, test func(t *testing.T, config driver.Config)) {
	t.Parallel()
	t.Run("pipelined", func(t *testing.T) { test(t, driver.Config{Pipelined: true}) })
	t.Run("pool", func(t *testing.T) { test(t, driver.Config{}) })
}
