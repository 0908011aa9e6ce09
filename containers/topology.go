package containers

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/lockimpl"
)

// topology is what differs between the shapes of a deployment.
type topology interface {
	layout
	roles
	// nominate makes a replica eligible, however long it has been cut off.
	nominate(ctx context.Context, replica *node) error
}

// newTopology returns the way in which d's servers work together.
func newTopology(d *Deployment) topology {
	switch d.config.Topology {
	case lockimpl.Cluster:
		return cluster{d}
	case lockimpl.Sentinel:
		return sentinels{d}
	}
	return standalone{d}
}

// layout puts the nodes in their places.
type layout interface {
	// settings are added to those of every data node.
	settings() settings
	// role returns the configuration lines that place n when it starts.
	role(ctx context.Context, n *node) string
	// form joins freshly started data nodes, and returns when they are ready.
	form(ctx context.Context) error
}

// roles tells which nodes are masters.
type roles interface {
	// masters returns the current master of each replica set, in order. A master may
	// be down.
	masters(ctx context.Context) ([]*node, error)
	// elected returns nil if n serves as a master and all who are up say so.
	elected(ctx context.Context, n *node) error
	// settled returns nil if every server sees every other as healthy, and in
	// the same role.
	settled(ctx context.Context) error
}

// replicaSet is a master and its replicas, in whichever order.
type replicaSet struct {
	index int
	nodes []*node
	// tag is a hash tag that maps to the replica set in a cluster.
	tag string

	mu   sync.Mutex   // held while replication is cut or restored
	cuts atomic.Int32 // faults that keep replication cut

	checkpoints checkpoints
}

func (s *replicaSet) canaryKey() string { return "lockbench-canary:" + s.tag }

// writeCanary adds a write to the replica set that leaves no key.
func (s *replicaSet) writeCanary(ctx context.Context, pipe redis.Pipeliner) {
	pipe.Set(ctx, s.canaryKey(), "", replyTimeout)
	pipe.Del(ctx, s.canaryKey())
}

// ready returns nil if the roles are settled and a write to each master has
// reached its replicas, unless a fault has cut them off.
func (d *Deployment) ready(ctx context.Context) error {
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return err
	}
	err = onEach(masters, func(_ int, n *node) error {
		if len(n.replicaSet.nodes) == 1 || n.replicaSet.cuts.Load() > 0 {
			return nil
		}
		return replicates(ctx, n)
	})
	if err != nil {
		return err
	}
	return d.topology.settled(ctx)
}

func replicates(ctx context.Context, master *node) error {
	conn := master.admin.Conn() // WAIT speaks only for its own connection.
	defer func() { _ = conn.Close() }()
	pipe := conn.Pipeline()
	master.replicaSet.writeCanary(ctx, pipe)
	replicas := len(master.replicaSet.nodes) - 1
	wait := pipe.Do(ctx, "WAIT", replicas, (replyTimeout / 4).Milliseconds())
	if _, err := pipe.Exec(ctx); err != nil {
		return err
	}
	if reached, _ := wait.Int(); reached < replicas {
		return fmt.Errorf("a write has reached %d of its %s", reached, counted(int64(replicas), "replica"))
	}
	return nil
}

// standalone is one node, or several that do not know each other.
type standalone struct{ d *Deployment }

func (standalone) settings() settings                         { return nil }
func (standalone) role(context.Context, *node) string         { return "" }
func (standalone) form(context.Context) error                 { return nil }
func (standalone) elected(context.Context, *node) error       { return nil }
func (standalone) nominate(context.Context, *node) error      { return nil }
func (standalone) settled(context.Context) error              { return nil }
func (s standalone) masters(context.Context) ([]*node, error) { return s.d.nodes, nil }

// mostCommon returns the answer that most servers gave, ignoring nil.
func mostCommon(answers []*node) *node {
	votes := map[*node]int{}
	var best *node
	for _, n := range answers {
		if n == nil {
			continue
		}
		votes[n]++
		if votes[n] > votes[best] {
			best = n
		}
	}
	return best
}
