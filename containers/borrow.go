package containers

import (
	"context"

	"github.com/lockbench/lockbench/lockimpl"
)

// Borrow attaches to the servers behind the Target of another process's
// deployment, and treats them as existing ones. It keeps to the target's routes.
func Borrow(ctx context.Context, target lockimpl.Target) (*Deployment, error) {
	return attach(ctx, target)
}
