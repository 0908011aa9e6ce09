package containers

import (
	"context"
	"maps"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// node is one server. An attached one has only its number, name, addresses and
// client.
type node struct {
	number int // from 1, among the data nodes or among the Sentinels
	name   string
	// announced is the address that other servers give for it, and addr
	// reaches it from here.
	announced, addr string
	admin           *redis.Client

	host       Host
	replicaSet *replicaSet // nil for a Sentinel
	// These say what faults have done to it.
	down, frozen, shortOfMemory atomic.Bool

	mu        sync.Mutex // held while the server is started, signalled or reconfigured
	server    *server
	kills     int      // faults that keep it down
	overrides settings // what faults have set, and have set back
}

func newNode(kind string, number int, announced, addr string, target lockimpl.Target) *node {
	return &node{
		number: number, name: kind + " " + strconv.Itoa(number),
		announced: announced, addr: addr, admin: admin.NewClient(target, addr),
		overrides: settings{},
	}
}

// up reports whether no fault keeps the node from answering.
func (n *node) up() bool { return !n.down.Load() && !n.frozen.Load() }

func upOnly(nodes []*node) []*node {
	var up []*node
	for _, n := range nodes {
		if n.up() {
			up = append(up, n)
		}
	}
	return up
}

// serving returns nil once the server has loaded its data. It first dials by
// itself, because go-redis logs failed dials and backs off after a few.
func (n *node) serving(ctx context.Context) error {
	conn, err := n.dial(ctx, 250*time.Millisecond)
	if err != nil {
		return err
	}
	_ = conn.Close()
	return n.admin.Ping(ctx).Err()
}

func (n *node) dial(ctx context.Context, timeout time.Duration) (net.Conn, error) {
	return (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", n.addr)
}

// override changes settings now, or when the node is next up, and keeps them
// over a restart.
func (n *node) override(ctx context.Context, changes settings) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.Copy(n.overrides, changes)
	return n.applyOverrides(ctx)
}

// applyOverrides needs n.mu held.
func (n *node) applyOverrides(ctx context.Context) error {
	if !n.up() || len(n.overrides) == 0 {
		return nil
	}
	command := []any{"CONFIG", "SET"}
	for name, value := range n.overrides {
		command = append(command, name, value)
	}
	return await(ctx, func(ctx context.Context) error { return n.admin.Do(ctx, command...).Err() })
}

func (n *node) info(ctx context.Context) (admin.Info, error) { return admin.ReadInfo(ctx, n.admin) }
