// Package gate stands between a lock's instances and the servers, reads every command,
// and strikes only those that name a chosen key. Many keys can so have faults of their
// own at once, on the same servers.
package gate

import (
	"bytes"
	"crypto/rand"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// A key is keyPrefix, idLength random letters, and keySuffix.
const (
	keyPrefix = "lb:" + keyMark
	keyMark   = "search-"
	idLength  = 10
	keySuffix = "bab"
	// staleSuffix differs from keySuffix by the polynomial of Redis's CRC16. A name with
	// one in place of the other is therefore in the same cluster slot.
	staleSuffix = "cqC"
)

// NewKey returns a key that has never been used.
func NewKey() string { return keyPrefix + strings.ToLower(rand.Text()[:idLength]) + keySuffix }

// Core is the part of a key that a lock must keep in every name that it makes from it.
func Core(key string) string { return key[len(keyPrefix)-len(keyMark):] }

// StaleName is where the replicas' view of a name is kept while they lag.
func StaleName(name, key string) string {
	core := Core(key)
	return strings.ReplaceAll(name, core, strings.TrimSuffix(core, keySuffix)+staleSuffix)
}

// Node is a server behind the gate.
type Node struct {
	Addr string
	// Master is the number, from 1, of the node or of the master that it copies.
	Master  int
	Replica bool
}

// Gate has a listener on loopback for each instance and node.
type Gate struct {
	listeners [][]net.Listener
	loneWait  atomic.Bool

	mu    sync.Mutex
	taps  map[string]*Tap // by the core of the key
	sole  *Tap            // has the instances to itself, if it is not nil
	links map[*link]struct{}
}

// Open listens for a number of instances.
func Open(instances int, nodes []Node) (*Gate, error) {
	g := &Gate{listeners: make([][]net.Listener, instances), taps: map[string]*Tap{}, links: map[*link]struct{}{}}
	for instance := range instances {
		for _, node := range nodes {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			if err != nil {
				g.Close()
				return nil, err
			}
			g.listeners[instance] = append(g.listeners[instance], listener)
			go g.accept(listener, instance, node)
		}
	}
	return g, nil
}

// Addr is what an instance dials to reach a node. Both count from 0.
func (g *Gate) Addr(instance, node int) string { return g.listeners[instance][node].Addr().String() }

// SawLoneWait reports whether WAIT has come on a connection that had named no key, and so
// belongs to no tap.
func (g *Gate) SawLoneWait() bool { return g.loneWait.Load() }

// Close ends every connection. Close the taps first.
func (g *Gate) Close() {
	for _, listeners := range g.listeners {
		for _, listener := range listeners {
			listener.Close()
		}
	}
	g.cut(func(*link) bool { return true })
}

func (g *Gate) accept(listener net.Listener, instance int, node Node) {
	for {
		client, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(10 * time.Millisecond) // as when the process is out of files
		default:
			go g.serve(client.(*net.TCPConn), instance, node)
		}
	}
}

func (g *Gate) serve(client *net.TCPConn, instance int, node Node) {
	defer abort(client)
	if tap := g.soleTap(); tap != nil && tap.hasCrashed(instance) {
		return
	}
	server, err := net.Dial("tcp", node.Addr)
	if err != nil {
		return
	}
	l := &link{gate: g, instance: instance, node: node, client: client, server: server.(*net.TCPConn)}
	g.mu.Lock()
	g.links[l] = struct{}{}
	g.mu.Unlock()
	l.relay()
	g.mu.Lock()
	delete(g.links, l)
	g.mu.Unlock()
}

func (g *Gate) cut(chosen func(*link) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for l := range g.links {
		if chosen(l) {
			l.cut()
		}
	}
}

func (g *Gate) soleTap() *Tap {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sole
}

// tapNamedIn returns the tap of the first key in a frame. named is false if the frame
// has no key, and the tap is nil if that key has no tap.
func (g *Gate) tapNamedIn(frame Frame) (tap *Tap, named bool) {
	const coreLength = len(keyMark) + idLength + len(keySuffix)
	at := bytes.Index(frame, []byte(keyMark))
	if at < 0 || at+coreLength > len(frame) {
		return nil, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.taps[string(frame[at:at+coreLength])], true
}
