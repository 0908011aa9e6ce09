package containers

import (
	"context"
	"maps"

	"github.com/lockbench/lockbench/lockimpl"
)

// AttachTarget attaches to the servers behind the Target of another process's
// deployment, and treats them as existing ones, but not as External. It
// keeps to the target's routes.
func AttachTarget(ctx context.Context, target lockimpl.Target) (*Deployment, error) {
	// A survey dials a node where its route leads.
	routes := maps.Clone(target.Routes)
	for _, direct := range target.Routes {
		routes[direct] = direct
	}
	target.Routes = routes
	d, err := attach(ctx, target)
	if err != nil {
		return nil, err
	}
	d.roster.borrowed = true
	return d, nil
}
