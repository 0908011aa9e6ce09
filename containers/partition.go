package containers

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/containers/internal/proxy"
)

const (
	// Partition silently blocks traffic, or cuts replication. See Cut.
	Partition FaultKind = "partition"
	// LostReply lets commands run and swallows their replies.
	LostReply FaultKind = "lost-reply"
)

func (a *ActiveFault) partition(ctx context.Context, n *node, f Fault) error {
	switch f.Cut {
	case CutReplica:
		return a.cutReplica(ctx, n)
	case CutReplies:
		a.impose(proxy.BlockReplies, f, "the proxy held back %d bytes of replies from %s")
	default:
		a.impose(proxy.BlockAll, f, "the proxy held back %d bytes between clients and %s")
	}
	return nil
}

func (a *ActiveFault) loseReplies(_ context.Context, _ *node, f Fault) error {
	a.impose(proxy.DropReplies, f, "the proxy swallowed %d bytes of replies from %s")
	return nil
}

// impose puts a rule of the proxy in force until the fault is healed. evidence is a
// format for the number of bytes that the rule caught, and the node's name.
func (a *ActiveFault) impose(mode proxy.Mode, f Fault, evidence string) {
	rule := a.d.network.Impose(mode, f.Node, f.Instances)
	a.update(func(e *Effect) { e.Struck = time.Now() })
	a.liveEvidence = func(e *Effect) {
		bytes := rule.Bytes()
		e.Took, e.Evidence = bytes > 0, fmt.Sprintf(evidence, bytes, a.d.nodes[f.Node-1].name)
	}
	a.undo = append(a.undo, func(context.Context) error {
		rule.Lift()
		return nil
	})
}
