package containers

import (
	"context"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/containers/internal/proxy"
)

func (o *Outage) partition(ctx context.Context, n *node, f Fault) error {
	switch f.Cut {
	case CutReplica:
		return o.cutReplica(ctx, n)
	case CutReplies:
		o.impose(proxy.HoldReplies, f, "the proxy held back %d bytes of replies from %s")
	default:
		o.impose(proxy.HoldAll, f, "the proxy held back %d bytes between clients and %s")
	}
	return nil
}

func (o *Outage) loseReplies(_ context.Context, _ *node, f Fault) error {
	o.impose(proxy.DropReplies, f, "the proxy swallowed %d bytes of replies from %s")
	return nil
}

// impose takes evidence as a format for the bytes and the node's name.
func (o *Outage) impose(mode proxy.Mode, f Fault, evidence string) {
	rule := o.d.network.Impose(mode, f.Node, f.Instances)
	o.update(func(e *Effect) { e.Struck = time.Now() })
	o.live = func(e *Effect) {
		bytes := rule.Bytes()
		e.Took, e.Evidence = bytes > 0, fmt.Sprintf(evidence, bytes, o.d.nodes[f.Node-1].name)
	}
	o.undo = append(o.undo, func(context.Context) error {
		rule.Lift()
		return nil
	})
}
