package containers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/containers/internal/proxy"
	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// Deployment is a running set of servers. It is safe for concurrent use.
type Deployment struct {
	target    lockimpl.Target // reaches the servers directly
	topology  topology
	nodes     []*node // data nodes, the first masters first
	sentinels []*node
	facts     Facts
	meter     admin.Meter

	// These are set only for attached servers.
	roster   Roster
	external bool

	// These are set only for servers that the deployment started.
	config      Config
	site        *Site
	replicaSets []*replicaSet
	network     *proxy.Network // nil if clients reach the servers directly
	watcher     string         // path of the fsync watcher, if the nodes run under it

	// election has room for one failover: a cluster without two masters elects nobody.
	election chan struct{}
	reshards reshardings

	died  chan error
	life  context.Context // ends when Close begins
	close func() error
}

var errClosed = errors.New("the deployment is closed")

func newDeployment(target lockimpl.Target) *Deployment {
	life, end := context.WithCancel(context.Background())
	d := &Deployment{target: target, life: life, died: make(chan error, 1), election: make(chan struct{}, 1)}
	d.close = sync.OnceValue(func() error {
		end()
		return d.remove()
	})
	return d
}

// bound limits ctx to the deployment's life, and to patience plus a planned wait.
func (d *Deployment) bound(ctx context.Context, wait time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	unhook := context.AfterFunc(d.life, func() { cancel(errClosed) })
	ctx, stop := context.WithTimeoutCause(ctx, patience+wait, fmt.Errorf("gave up after %v", patience))
	return ctx, func() { unhook(); stop(); cancel(nil) }
}

// Target tells one client instance, counted from 1, how to reach the servers.
// A cluster's Addrs are all its nodes, the first masters first.
func (d *Deployment) Target(instance int) (lockimpl.Target, error) {
	if instance < 1 {
		return lockimpl.Target{}, fmt.Errorf("instance %d: instances count from 1", instance)
	}
	target := d.target
	target.Addrs, target.Routes = slices.Clone(target.Addrs), maps.Clone(target.Routes)
	if d.config.restarts() {
		target.Down = func(addr string) bool {
			return slices.ContainsFunc(d.nodes, func(n *node) bool { return target.Routes[n.announced] == addr && n.down.Load() })
		}
	}
	if d.network == nil {
		return target, nil
	}
	for _, n := range slices.Concat(d.nodes, d.sentinels) {
		route := proxy.Route{Instance: instance, Backend: n.addr}
		if n.replicaSet != nil {
			route.Node = n.number
		}
		addr, err := d.network.Addr(route)
		if err != nil {
			return lockimpl.Target{}, fmt.Errorf("proxy for instance %d: %w", instance, err)
		}
		target.Routes[n.announced] = addr
		if i := slices.Index(d.target.Addrs, n.addr); i >= 0 {
			target.Addrs[i] = addr
		}
	}
	return target, nil
}

// Node returns a client of data node n that bypasses the proxy, never retries
// and keeps to deadlines. The deployment closes it. Nodes count from 1, masters
// first: in a cluster, node k starts as the master of the k-th third of the
// slots, and nodes k+3, k+6 and so on as its replicas. Node panics
// if there is no such node.
func (d *Deployment) Node(n int) *redis.Client { return d.nodes[n-1].admin }

// nodeAt returns the data node that is announced at addr, or nil.
func (d *Deployment) nodeAt(addr string) *node {
	for _, n := range d.nodes {
		if n.announced == addr {
			return n
		}
	}
	return nil
}

// Master returns the number of the node that is now the master of node n's replica set.
func (d *Deployment) Master(ctx context.Context, n int) int {
	return d.masterOf(ctx, d.nodes[n-1]).number
}

// MasterOf returns the number of the node that is now the master for key.
func (d *Deployment) MasterOf(ctx context.Context, key string) (int, error) {
	if d.config.Topology.HasSlots() {
		master, err := cluster{d}.masterOf(ctx, key)
		if err != nil {
			return 0, err
		}
		return master.number, nil
	}
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return 0, err
	}
	if len(masters) > 1 {
		return 0, fmt.Errorf("one master for a key is %w on independent nodes", lockimpl.ErrUnsupported)
	}
	master := d.nodeAt(masters[0].announced)
	if master == nil {
		return 0, fmt.Errorf("the master, %s, has joined since the start and has no number", masters[0].name)
	}
	return master.number, nil
}

// Died delivers an error when a server ends without a fault having ordered it.
// The error names the node and has the end of its log.
func (d *Deployment) Died() <-chan error { return d.died }

// Close ends the servers and removes all that they left, in bounded time.
// Close the clients of its targets first: once a Docker network is gone, its
// addresses may be someone else's. Further calls return the same result.
func (d *Deployment) Close() error { return d.close() }

func (d *Deployment) remove() error {
	if d.roster != nil {
		d.roster.Close()
		return nil
	}
	if d.network != nil {
		d.network.Close()
	}
	for _, n := range slices.Concat(d.nodes, d.sentinels) {
		_ = n.admin.Close() // It fails only if a caller of Node closed it.
		// A restart that is under way must end before the site goes.
		n.mu.Lock()
		defer n.mu.Unlock()
	}
	if d.site == nil {
		return nil
	}
	return d.site.Remove()
}
