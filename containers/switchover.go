package containers

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Switchover has a replica take over from a master that stays up.
const Switchover FaultKind = "switchover"

// switchoverTime outlasts one attempt, which can fail: a cluster gives up after 5 s,
// and the other Sentinels may demote the chosen replica before they hear of the order.
const switchoverTime = 6 * time.Second

// switchOver has a replica take over from a master that stays up. It has nothing
// to undo: the roles stay as they are.
func (a *ActiveFault) switchOver(ctx context.Context, n *node, _ Fault) error {
	done, err := a.d.takeElectionTurn(ctx)
	if err != nil {
		return err
	}
	defer done()
	master := a.d.masterOf(ctx, n)
	if !a.hasReplica(master) {
		return nil
	}
	underSentinel := len(a.d.sentinels) > 0
	if !underSentinel && master.replicaSet.cuts.Load() > 0 {
		a.missed("replication was cut, so no replica could catch up with %s", master.name)
		return nil
	}
	a.needsRecovery = true
	a.d.checkpoint(ctx, master)
	command, asked := []any{"CLUSTER", "FAILOVER"}, replicasOf(master)
	if underSentinel {
		command, asked = []any{"SENTINEL", "FAILOVER", primaryName}, a.d.sentinels
	}
	var ordered time.Time
	var successor *node
	for giveUp := time.Now().Add(electionTimeout); successor == nil; {
		if ctx.Err() != nil || time.Now().After(giveUp) {
			a.missed("no replica took over from %s within %v", master.name, electionTimeout)
			return context.Cause(ctx)
		}
		if ordered.IsZero() || a.d.masterOf(ctx, master) == master {
			if ordered, err = order(ctx, asked, command); err != nil {
				a.missed("%s %s was refused: %v", command[0], command[1], err)
				return context.Cause(ctx)
			}
		}
		// A cluster's master pauses writes until its replica has them all.
		// Sentinel tells the master nothing until the replica has replaced it.
		if underSentinel && a.unseating == nil {
			a.unseating = &unseating{master: master, began: ordered, stopped: ordered, returned: ordered}
		}
		attempt, cancel := context.WithTimeout(ctx, switchoverTime)
		successor, _ = a.d.awaitSuccessor(attempt, master) // the loop looks at ctx
		cancel()
	}
	a.update(func(e *Effect) {
		e.Struck, e.Took = ordered, true
		e.Evidence = fmt.Sprintf("%s %s took %v", command[0], command[1], time.Since(ordered).Round(time.Millisecond))
		if !underSentinel {
			e.Evidence += replaced(master, successor)
		}
	})
	a.noteElection(ctx)
	return nil
}

// order sends command to the first of the servers that is up, and returns when. It
// tries for a while, since a failover is refused just after a change of roles.
func order(ctx context.Context, servers []*node, command []any) (sent time.Time, err error) {
	accepting, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	err = await(accepting, func(context.Context) error {
		up := upOnly(servers)
		if len(up) == 0 {
			return errors.New("every replica is down")
		}
		sent = time.Now()
		return up[0].admin.Do(ctx, command...).Err()
	})
	return sent, err
}
