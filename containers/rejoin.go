package containers

import (
	"context"
	"errors"
)

// rejoin makes a replica of each replaced master that has come back and stayed a
// master with no slots.
//
// Redis demotes an old master only when one message takes its last slots, and they
// are all that the sender has. If slots moved while it was away, that may never
// happen: its successor has gained some, or a third master claims the last ones.
func (c cluster) rejoin(ctx context.Context) error {
	masters, err := c.masters(ctx)
	if err != nil {
		return err
	}
	return onEach(c.d.nodes, func(_ int, n *node) error {
		master := masters[n.replicaSet.index]
		if n == master {
			return nil
		}
		state, err := n.info(ctx)
		if err != nil || !state.IsMaster() {
			return err
		}
		served, err := slotsOf(ctx, n, []*node{n})
		if err != nil {
			return err
		}
		if len(served) > 0 {
			return errors.New("it still acts as a master")
		}
		id, err := master.admin.Do(ctx, "CLUSTER", "MYID").Text()
		if err != nil {
			return err
		}
		// Only an empty master can become a replica. It serves none of the keys it has.
		if err := n.admin.FlushAll(ctx).Err(); err != nil {
			return err
		}
		return n.admin.ClusterReplicate(ctx, id).Err()
	})
}
