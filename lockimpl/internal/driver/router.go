package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// Config describes a deployment to a Router.
type Config struct {
	// Addrs are the masters, or, with Locate, the nodes to ask for them.
	Addrs  []string
	Locate Locator
	// Announcements, if set, is the channel on which those nodes tell of a new
	// master. An old primary under Sentinel goes on taking writes for seconds.
	Announcements string
	Options       func(addr string) *redis.Options
	// SeedOptions, if set, replaces Options for the nodes that are asked.
	SeedOptions func(addr string) *redis.Options
	// Pipelined makes concurrent calls share round trips. Otherwise each takes
	// a connection from go-redis's default pool.
	Pipelined bool
	Ack       Ack
}

// ReplicaSet is one master, followed through failovers.
type ReplicaSet struct {
	// Tag, at the end of a key, puts the key on this replica set of a cluster.
	Tag   string
	place int // a slot, or an index among fixed masters
}

type route struct {
	last int // the route serves the places up to here
	node *Node
}

// Router knows the node for each key.
type Router struct {
	config      Config
	replicaSets []ReplicaSet
	routes      atomic.Pointer[[]route]
	seeds       []*redis.Client // the nodes that are asked for the masters

	mu    sync.Mutex
	nodes map[string]*member // by address

	stale    chan struct{}
	life     context.Context // ends when Close begins
	stop     context.CancelFunc
	tracking sync.WaitGroup
}

// Open finds the masters. It does not need them to be up.
func Open(ctx context.Context, config Config) (*Router, error) {
	if len(config.Addrs) == 0 {
		return nil, errors.New("no Redis address given")
	}
	r := &Router{config: config, nodes: map[string]*member{}, stale: make(chan struct{}, 1)}
	r.life, r.stop = context.WithCancel(context.Background())
	var spans []Span
	if config.Locate == nil {
		for i, addr := range config.Addrs {
			spans = append(spans, Span{i, i, addr})
			r.replicaSets = append(r.replicaSets, ReplicaSet{place: i})
		}
		r.follow(spans)
		return r, nil
	}
	seedOptions := config.SeedOptions
	if seedOptions == nil {
		seedOptions = config.Options
	}
	for _, addr := range config.Addrs {
		r.seeds = append(r.seeds, NewClient(seedOptions(addr)))
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	spans, err := poll(ctx, r.seeds, config.Locate)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	seen := map[string]bool{}
	for _, span := range spans {
		if !seen[span.Addr] {
			seen[span.Addr] = true
			tag := tagIn(span.First, span.Last)
			r.replicaSets = append(r.replicaSets, ReplicaSet{Tag: tag, place: Slot(tag)})
		}
	}
	r.follow(spans)
	r.tracking.Go(r.track)
	if config.Announcements != "" {
		r.subscribe()
	}
	return r, nil
}

// ReplicaSets has one entry for each master that there was at the start.
func (r *Router) ReplicaSets() []ReplicaSet { return r.replicaSets }

// Master returns the node that now serves the replica set.
func (r *Router) Master(replicaSet ReplicaSet) *Node { return r.at(replicaSet.place) }

// For returns the node that now serves key.
func (r *Router) For(key string) *Node {
	if routes := *r.routes.Load(); len(routes) == 1 {
		return routes[0].node
	}
	return r.at(Slot(key))
}

// at gives a slot that nobody serves to a neighbour, whose refusal is the
// caller's answer.
func (r *Router) at(place int) *Node {
	routes := *r.routes.Load()
	i := 0
	for i < len(routes)-1 && routes[i].last < place {
		i++
	}
	return routes[i].node
}

// follow routes by spans from now on.
func (r *Router) follow(spans []Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.nodes {
		if m.routed {
			m.routed, m.wanted = false, time.Now()
		}
	}
	routes := make([]route, len(spans))
	for i, span := range spans {
		routes[i] = route{span.Last, r.want(span.Addr)}
		r.nodes[span.Addr].routed = true
	}
	r.routes.Store(&routes)
}

// want returns the node at addr, and keeps it open for a while. r.mu is held.
func (r *Router) want(addr string) *Node {
	m := r.nodes[addr]
	if m == nil {
		m = &member{node: newNode(r, addr), heard: time.Now()}
		r.nodes[addr] = m
	}
	m.wanted = time.Now()
	return m.node
}

// Close closes every connection, which ends the calls in flight.
func (r *Router) Close() error {
	r.stop()
	var errs []error
	for _, seed := range r.seeds {
		errs = append(errs, seed.Close())
	}
	r.tracking.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range r.nodes {
		errs = append(errs, m.node.close())
	}
	return errors.Join(errs...)
}
