package containers

import (
	"context"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// Attachment describes servers that another program started.
type Attachment struct {
	Target lockimpl.Target
	Facts  Facts
	// Nodes are the data nodes, masters first.
	Nodes  []AttachedNode
	Roster Roster
	// External means that the servers are not those of another lockbench, and so
	// may have an application's keys.
	External bool
}

// AttachedNode is one data node of an Attachment.
type AttachedNode struct {
	// Announced is the address that the other servers give for it.
	Announced string
	Client    *redis.Client
}

// Roster answers for attached servers, which others may fail over, reshard or add
// to. It is safe for concurrent use.
type Roster interface {
	// Masters returns the current masters, those of a cluster in the order of their slots.
	Masters(ctx context.Context) ([]AttachedNode, error)
	Usage(ctx context.Context) (Usage, error)
	// Close closes the connections to all the servers.
	Close()
}

// Attach returns the servers as a deployment, which refuses every fault, and whose
// Close only closes connections.
func (a Attachment) Attach() *Deployment {
	d := newDeployment(a.Target)
	d.roster, d.external, d.facts = a.Roster, a.External, a.Facts
	d.topology = attached{standalone{d}}
	// With no Faults in the config, Strike refuses them all.
	d.config = Config{Topology: a.Target.Topology, Nodes: len(a.Nodes)}
	d.nodes = attachedNodes(a.Nodes)
	for i, n := range d.nodes {
		n.number = i + 1
	}
	return d
}

// Roster is nil if the deployment started its own servers.
func (d *Deployment) Roster() Roster { return d.roster }

// External reports whether the servers are someone else's, and so may have an
// application's keys.
func (d *Deployment) External() bool { return d.external }

func attachedNodes(servers []AttachedNode) []*node {
	nodes := make([]*node, len(servers))
	for i, server := range servers {
		addr := server.Client.Options().Addr
		nodes[i] = &node{name: addr, announced: server.Announced, addr: addr, admin: server.Client}
	}
	return nodes
}

// attached is the topology of servers that are never formed or faulted, so that
// all there is to know is who the masters are.
type attached struct{ standalone }

func (a attached) masters(ctx context.Context) ([]*node, error) {
	masters, err := a.d.roster.Masters(ctx)
	return attachedNodes(masters), err
}
