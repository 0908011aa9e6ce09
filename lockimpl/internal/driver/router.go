package driver

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// A node that fails, or is silent for silence, makes the router ask who the
	// masters are, at most once in each askEvery.
	silence  = 50 * time.Millisecond
	askEvery = 10 * time.Millisecond
	askFor   = time.Second
)

// Config describes a deployment to a Router.
type Config struct {
	// Addrs are the masters, or, with Locate, the nodes to ask for them.
	Addrs   []string
	Locate  Locator
	Options func(addr string) *redis.Options
	// Pipelined makes concurrent calls share round trips. Otherwise each takes
	// a connection from go-redis's default pool.
	Pipelined bool
	Ack       Ack
}

// Shard is one master, followed through failovers.
type Shard struct {
	// Tag, at the end of a key, puts the key on this shard of a cluster.
	Tag   string
	place int // a slot, or an index among fixed masters
}

type route struct {
	last int // the route serves the places up to here
	node *Node
}

// Router knows the node for each key.
type Router struct {
	config Config
	shards []Shard
	routes atomic.Pointer[[]route]
	guides []*redis.Client
	nodes  map[string]*Node // the watcher's, until it has stopped

	trouble chan struct{}
	stop    context.CancelFunc
	watcher sync.WaitGroup
}

// Open finds the masters. It does not need them to be up.
func Open(ctx context.Context, config Config) (*Router, error) {
	if len(config.Addrs) == 0 {
		return nil, errors.New("no Redis address given")
	}
	watchCtx, stop := context.WithCancel(context.Background())
	r := &Router{config: config, trouble: make(chan struct{}, 1), stop: stop}
	var spans []Span
	if config.Locate == nil {
		for i, addr := range config.Addrs {
			spans = append(spans, Span{i, i, addr})
			r.shards = append(r.shards, Shard{place: i})
		}
		r.follow(spans)
		return r, nil
	}
	for _, addr := range config.Addrs {
		options := config.Options(addr)
		options.DB = 0 // A Sentinel has no SELECT.
		r.guides = append(r.guides, NewClient(options))
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	spans, err := poll(ctx, r.guides, config.Locate)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	seen := map[string]bool{}
	for _, span := range spans {
		if !seen[span.Addr] {
			seen[span.Addr] = true
			tag := tagIn(span.First, span.Last)
			r.shards = append(r.shards, Shard{Tag: tag, place: Slot(tag)})
		}
	}
	r.follow(spans)
	r.watcher.Go(func() { r.watch(watchCtx) })
	return r, nil
}

// Shards has one entry for each master that there was at the start.
func (r *Router) Shards() []Shard { return r.shards }

// Master returns the node that now serves shard.
func (r *Router) Master(shard Shard) *Node { return r.at(shard.place) }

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

// follow routes by spans from now on. Calls that wait on a deposed master fail
// at once.
func (r *Router) follow(spans []Span) {
	nodes := map[string]*Node{}
	routes := make([]route, len(spans))
	for i, span := range spans {
		if nodes[span.Addr] == nil {
			nodes[span.Addr] = r.nodes[span.Addr]
		}
		if nodes[span.Addr] == nil {
			nodes[span.Addr] = newNode(r.config, span.Addr, len(r.shards), r.suspect)
		}
		routes[i] = route{span.Last, nodes[span.Addr]}
	}
	r.routes.Store(&routes)
	for addr, node := range r.nodes {
		if nodes[addr] == nil {
			_ = node.close() // nothing more is asked of it
		}
	}
	r.nodes = nodes
}

func (r *Router) suspect() {
	select {
	case r.trouble <- struct{}{}:
	default:
	}
}

func (r *Router) watch(ctx context.Context) {
	tick := time.NewTicker(silence)
	defer tick.Stop()
	owed := map[*Node]int64{}
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
			for node, begun := range owed {
				if node.ended.Load() < begun {
					r.suspect()
				}
			}
			clear(owed)
			for _, node := range r.nodes {
				owed[node] = node.begun.Load()
			}
		case <-r.trouble:
			askCtx, cancel := context.WithTimeout(ctx, askFor)
			if spans, err := poll(askCtx, r.guides, r.config.Locate); err == nil {
				r.follow(spans)
			}
			cancel()
			time.Sleep(askEvery)
		}
	}
}

// Close closes every connection, which ends the calls in flight.
func (r *Router) Close() error {
	r.stop()
	var errs []error
	for _, guide := range r.guides {
		errs = append(errs, guide.Close())
	}
	r.watcher.Wait()
	for _, node := range r.nodes {
		errs = append(errs, node.close())
	}
	return errors.Join(errs...)
}
