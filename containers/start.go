package containers

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/containers/internal/proxy"
	"github.com/lockbench/lockbench/lockimpl"
)

// Start returns a deployment that is ready: every node serves, and a write has
// reached every replica. ctx bounds the start only.
func (c Config) Start(ctx context.Context) (*Deployment, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	if c.Runtime == nil {
		return nil, errors.New("containers.Config has no Runtime: take one from process.New or docker.New")
	}
	d := newDeployment(lockimpl.Target{Topology: c.Topology, Password: rand.Text()})
	d.config = c
	if err := d.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start %s deployment: %w", c.Topology, err), d.Close())
	}
	return d, nil
}

func (d *Deployment) start(ctx context.Context) error {
	shape, err := d.config.shape()
	if err != nil {
		return err
	}
	if d.config.watched() {
		_, arch := d.config.Runtime.Platform()
		if d.watcher, err = findWatcher(ctx, arch); err != nil {
			return err
		}
	}
	if d.config.proxied() {
		d.network = proxy.New(d.config.RTT, func(node int) bool { return node > 0 && d.nodes[node-1].down.Load() })
	}
	began := time.Now()
	ctx, cancel := d.bound(ctx, 0)
	defer cancel()
	if d.site, err = d.config.Runtime.Provision(ctx, shape.dataNodes()+shape.sentinels); err != nil {
		return err
	}
	d.place(shape)
	if err := onEach(d.nodes, func(_ int, n *node) error { return d.bootDataNode(ctx, n) }); err != nil {
		return err
	}
	if err := d.form(ctx); err != nil {
		return err
	}
	d.facts = Facts{
		Runtime: d.site.Runtime, Image: d.site.Image, Network: d.site.Network, Storage: d.site.Storage,
		Ready: time.Since(began), Masters: shape.masters, Replicas: shape.replicas,
	}
	return d.learn(ctx)
}

// form gives up at once if a server dies, rather than wait for it.
func (d *Deployment) form(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var err error
	formed := make(chan struct{})
	go func() {
		defer close(formed)
		err = d.topology.form(ctx)
	}()
	select {
	case <-formed:
		return err
	case death := <-d.died:
		cancel(death)
		<-formed
		return death
	}
}

// place gives each host of the site its part, and completes the target.
func (d *Deployment) place(shape shape) {
	d.topology = newTopology(d)
	for i := range shape.masters {
		d.replicaSets = append(d.replicaSets, &replicaSet{index: i, tag: thirdTags[i%len(thirdTags)]})
	}
	routes := map[string]string{}
	for i, host := range d.site.Hosts {
		announced := net.JoinHostPort(host.IP, strconv.Itoa(host.Port))
		routes[announced] = host.Addr
		var n *node
		if i < shape.dataNodes() {
			n = newNode("node", i+1, announced, host.Addr, d.target)
			n.replicaSet = d.replicaSets[i%shape.masters]
			n.replicaSet.nodes = append(n.replicaSet.nodes, n)
			d.nodes = append(d.nodes, n)
		} else {
			n = newNode("Sentinel", len(d.sentinels)+1, announced, host.Addr, d.target)
			d.sentinels = append(d.sentinels, n)
		}
		n.host = host
	}
	entries := d.nodes
	if len(d.sentinels) > 0 {
		entries, d.target.Primary = d.sentinels, primaryName
	}
	for _, n := range entries {
		d.target.Addrs = append(d.target.Addrs, n.addr)
	}
	d.target.Routes = routes
}
