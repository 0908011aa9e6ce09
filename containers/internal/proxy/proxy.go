// Package proxy stands between clients and servers, to delay, block or swallow
// their traffic.
package proxy

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Route is the path from one client instance to one server.
type Route struct {
	Instance int
	// Node is what rules name the server by. Zero is a server that none can name.
	Node    int
	Backend string
}

// Network is a set of routes, each with a listener on loopback.
type Network struct {
	oneWay time.Duration
	down   func(node int) bool
	life   context.Context
	end    context.CancelFunc
	busy   sync.WaitGroup
	rules  atomic.Pointer[[]*Rule]
	traces atomic.Pointer[[]*trace]

	mu    sync.Mutex // guards addrs, and changes of rules and traces
	addrs map[Route]string
}

// New returns a network that adds rtt to each round trip. It turns clients of a
// node away while down says so, because a stopped container's address is
// silent where a stopped process's refuses.
func New(rtt time.Duration, down func(node int) bool) *Network {
	n := &Network{oneWay: rtt / 2, down: down, addrs: map[Route]string{}}
	n.life, n.end = context.WithCancel(context.Background())
	n.rules.Store(new([]*Rule))
	n.traces.Store(new([]*trace))
	return n
}

// Addr returns the address at which a route starts.
func (n *Network) Addr(route Route) (string, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.life.Err() != nil {
		return "", net.ErrClosed
	}
	if addr, ok := n.addrs[route]; ok {
		return addr, nil
	}
	listener, err := new(net.ListenConfig).Listen(n.life, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(n.life, func() { _ = listener.Close() })
	n.busy.Go(func() { n.accept(listener, route) })
	n.addrs[route] = listener.Addr().String()
	return n.addrs[route], nil
}

func (n *Network) accept(listener net.Listener, route Route) {
	for {
		client, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // Out of descriptors: the client waits in the backlog.
		default:
			n.busy.Go(func() { n.serve(client, route) })
		}
	}
}

// Close ends every listener and connection, and waits for them.
func (n *Network) Close() {
	n.mu.Lock()
	n.end()
	n.mu.Unlock()
	n.busy.Wait()
}

// Mode is what a rule does.
type Mode int

// The modes.
const (
	// BlockAll delivers nothing either way, not even a close, until the rule is lifted.
	BlockAll Mode = iota
	// BlockReplies does the same to replies only.
	BlockReplies
	// DropReplies swallows all replies on a connection from its first command
	// that is not part of a handshake. Lifting the rule closes that connection.
	DropReplies
)

// Rule is a fault on the routes to one node.
type Rule struct {
	mode      Mode
	node      int
	instances []int
	bytes     atomic.Int64
	inForce   context.Context
	lift      func()
}

// Impose puts a rule in force for the given instances, or for all if there are none.
func (n *Network) Impose(mode Mode, node int, instances []int) *Rule {
	inForce, end := context.WithCancel(n.life)
	rule := &Rule{mode: mode, node: node, instances: slices.Clone(instances), inForce: inForce}
	rule.lift = func() {
		n.change(func(rules []*Rule) []*Rule {
			return slices.DeleteFunc(rules, func(r *Rule) bool { return r == rule })
		})
		end()
	}
	n.change(func(rules []*Rule) []*Rule { return append(rules, rule) })
	return rule
}

func (n *Network) change(edit func([]*Rule) []*Rule) {
	n.mu.Lock()
	defer n.mu.Unlock()
	rules := edit(slices.Clone(*n.rules.Load()))
	n.rules.Store(&rules)
}

// Lift ends the rule.
func (r *Rule) Lift() { r.lift() }

// Bytes is how much the rule has blocked or swallowed.
func (r *Rule) Bytes() int64 { return r.bytes.Load() }

// rulesFor returns the rules in force on a route that have one of the modes.
func (n *Network) rulesFor(route Route, modes ...Mode) []*Rule {
	var rules []*Rule
	for _, r := range *n.rules.Load() {
		if r.node == route.Node && slices.Contains(modes, r.mode) &&
			(len(r.instances) == 0 || slices.Contains(r.instances, route.Instance)) {
			rules = append(rules, r)
		}
	}
	return rules
}
