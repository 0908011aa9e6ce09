package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

const (
	slots              = admin.Slots
	defaultNodeTimeout = 15 * time.Second
)

// thirdTags hash to slots 3300, 7365 and 15495: one in each third.
var thirdTags = [...]string{"{b}", "{c}", "{a}"}

// cluster is a Redis Cluster whose replica sets each own one range of slots.
type cluster struct{ d *Deployment }

func (c cluster) settings() settings {
	timeout := defaultNodeTimeout
	if c.d.config.losesNodes() {
		timeout = c.d.config.failureTimeout()
	}
	return settings{
		"cluster-enabled":                 "yes",
		"cluster-node-timeout":            milliseconds(timeout),
		"cluster-require-full-coverage":   "no",
		"cluster-replica-validity-factor": "0",
		"cluster-allow-replica-migration": "no",
	}
}

// role leaves the role itself to the node's own nodes.conf.
func (cluster) role(_ context.Context, n *node) string {
	return fmt.Sprintf("cluster-port %d\ncluster-announce-ip %s\n", n.host.BusPort, n.host.IP)
}

func (c cluster) form(ctx context.Context) error {
	// Nodes gossip more often under a short node timeout, so it is short until they are joined.
	err := c.setTimeout(ctx, milliseconds(c.d.config.failureTimeout()), "yes")
	if err != nil {
		return err
	}
	for _, step := range []func(context.Context, *node) error{c.claim, c.meet, c.follow} {
		if err := onEach(c.d.nodes, func(_ int, n *node) error { return step(ctx, n) }); err != nil {
			return err
		}
	}
	if err := await(ctx, c.d.ready); err != nil {
		return err
	}
	return c.setTimeout(ctx, c.settings()["cluster-node-timeout"], "no")
}

func (c cluster) setTimeout(ctx context.Context, timeout, noFailover string) error {
	return onEach(c.d.nodes, func(_ int, n *node) error {
		return n.admin.Do(ctx, "CONFIG", "SET", "cluster-node-timeout", timeout, "cluster-replica-no-failover", noFailover).Err()
	})
}

// claim gives n an epoch of its own, which spares the nodes from resolving
// collisions, and its slots if it is a master.
func (c cluster) claim(ctx context.Context, n *node) error {
	if err := n.admin.Do(ctx, "CLUSTER", "SET-CONFIG-EPOCH", n.number).Err(); err != nil {
		return err
	}
	if n != n.replicaSet.nodes[0] {
		return nil
	}
	home := c.home(n.replicaSet)
	return n.admin.Do(ctx, "CLUSTER", "ADDSLOTSRANGE", home.First, home.Last).Err()
}

// home returns the slots that a replica set starts with.
func (c cluster) home(s *replicaSet) SlotRange {
	replicaSets := len(c.d.replicaSets)
	return SlotRange{s.index * slots / replicaSets, (s.index+1)*slots/replicaSets - 1}
}

func (c cluster) meet(ctx context.Context, n *node) error {
	for _, peer := range c.d.nodes[n.number:] {
		if err := n.admin.Do(ctx, "CLUSTER", "MEET", peer.host.IP, peer.host.Port, peer.host.BusPort).Err(); err != nil {
			return err
		}
	}
	return nil
}

func (c cluster) follow(ctx context.Context, n *node) error {
	master := n.replicaSet.nodes[0]
	if n == master {
		return nil
	}
	id, err := master.admin.Do(ctx, "CLUSTER", "MYID").Text()
	if err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		if err := n.admin.ClusterReplicate(ctx, id).Err(); err != nil {
			// A handshake is given up after a second, which a busy machine can exceed.
			return errors.Join(err, c.meet(ctx, master))
		}
		return nil
	})
}

// owners returns what each node that is up takes for the master of each slot.
// The outer index is that of the slot.
func (c cluster) owners(ctx context.Context, slots ...int) ([][]*node, error) {
	up := upOnly(c.d.nodes)
	owners := make([][]*node, len(slots))
	for i := range owners {
		owners[i] = make([]*node, len(up))
	}
	return owners, onEach(up, func(asked int, n *node) error {
		ranges, err := admin.SlotTable(ctx, n.admin)
		for _, r := range ranges {
			for i, slot := range slots {
				if r.Start <= slot && slot <= r.End {
					owners[i][asked] = c.d.nodeAt(r.Nodes[0].Addr)
				}
			}
		}
		return err
	})
}

// mastersOf goes by the majority, since a node that has just returned still
// believes in the roles that it left.
func (c cluster) mastersOf(ctx context.Context, slots ...int) ([]*node, error) {
	owners, err := c.owners(ctx, slots...)
	masters := make([]*node, len(slots))
	for i, slot := range slots {
		masters[i] = mostCommon(owners[i])
		if masters[i] == nil {
			return nil, errors.Join(fmt.Errorf("no node knows the master of slot %d", slot), err)
		}
	}
	return masters, nil
}

func (c cluster) masters(ctx context.Context) ([]*node, error) {
	var firsts []int
	for _, s := range c.d.replicaSets {
		firsts = append(firsts, c.home(s).First)
	}
	return c.mastersOf(ctx, firsts...)
}

func (c cluster) masterOf(ctx context.Context, key string) (*node, error) {
	up := upOnly(c.d.nodes)
	if len(up) == 0 {
		return nil, errors.New("every node is down")
	}
	slot, err := up[0].admin.ClusterKeySlot(ctx, key).Result()
	if err != nil {
		return nil, err
	}
	masters, err := c.mastersOf(ctx, int(slot))
	if err != nil {
		return nil, err
	}
	return masters[0], nil
}

// nominate has nothing to do, as cluster-replica-validity-factor is 0.
func (cluster) nominate(context.Context, *node) error { return nil }

func (c cluster) elected(ctx context.Context, n *node) error {
	owners, err := c.owners(ctx, c.home(n.replicaSet).First)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(owners[0], func(owner *node) bool { return owner != n }) {
		return fmt.Errorf("not every node takes %s for a master", n.name)
	}
	return n.admin.Exists(ctx, n.replicaSet.canaryKey()).Err()
}

func (c cluster) settled(ctx context.Context) error {
	masters, err := c.masters(ctx)
	if err != nil {
		return err
	}
	return onEach(c.d.nodes, func(_ int, n *node) error {
		text, err := n.admin.ClusterInfo(ctx).Result()
		if err != nil {
			return err
		}
		if state := admin.ParseInfo(text); state["cluster_state"] != "ok" || state.Number("cluster_slots_ok") != slots {
			return errors.New("it does not see all slots served")
		}
		ranges, err := admin.SlotTable(ctx, n.admin)
		if err != nil {
			return err
		}
		for _, r := range ranges {
			master := c.d.nodeAt(r.Nodes[0].Addr)
			// A replica is listed only while it is healthy and has data.
			if !slices.Contains(masters, master) || len(r.Nodes) != len(master.replicaSet.nodes) && master.replicaSet.cuts.Load() == 0 {
				return errors.New("it does not see every master with its replicas")
			}
		}
		return nil
	})
}
