package suite

import (
	"context"
	"errors"
	"sync"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/lockimpl"
)

// Planner turns a plan into the combinations that can run on this machine. It is
// safe for concurrent use.
type Planner struct {
	// Locks are the values of the lock setting. The first is the default.
	Locks []plan.Lock
	// Password is for existing servers whose URLs have none, and SentinelPassword for their Sentinels.
	Password, SentinelPassword string
	// Notify gets what the user should know of a runtime, such as why it is not Docker.
	Notify func(note string)

	mu       sync.Mutex
	runtimes map[plan.Host]placement
}

// Check returns the combinations that can exist, and the reasons for the others. It
// starts nothing, but asks existing servers for their topology.
func (p *Planner) Check(ctx context.Context, settings plan.Plan) (plan.Matrix, []result.Skip, error) {
	matrix, err := settings.Expand(p.Locks)
	if err != nil {
		return nil, nil, inputError(err)
	}
	topologies := map[string]lockimpl.Topology{}
	for _, c := range matrix {
		if !c.IsExisting() {
			continue
		}
		c.Existing.Password, c.Existing.SentinelPassword = p.Password, p.SentinelPassword
		if err := c.Existing.Check(); err != nil {
			return nil, nil, inputError(err)
		}
		urls := c.Existing.String()
		if topologies[urls] == "" {
			topologies[urls], err = topologyOf(ctx, c)
			if err != nil {
				return nil, nil, err
			}
		}
		c.Servers.Topology = topologies[urls]
	}
	matrix, skipped, err := matrix.Complete()
	return matrix, skipped, inputError(err)
}

func topologyOf(ctx context.Context, c *plan.Combination) (lockimpl.Topology, error) {
	servers, err := c.Existing.Attach(ctx)
	if err != nil {
		return "", err
	}
	target, err := servers.Target(1)
	return target.Topology, errors.Join(err, servers.Close())
}

// Prepare checks a plan whole, and only then finds a runtime for each combination.
func (p *Planner) Prepare(ctx context.Context, settings plan.Plan) (plan.Matrix, []result.Skip, error) {
	matrix, skipped, err := p.Check(ctx, settings)
	if err != nil {
		return nil, nil, err
	}
	matrix, unplaced, err := p.place(ctx, matrix)
	return matrix, append(skipped, unplaced...), err
}

// PrepareLocks is Prepare for a command that tests the lock itself, under no load.
func (p *Planner) PrepareLocks(ctx context.Context, settings plan.Plan) (plan.Matrix, []result.Skip, error) {
	matrix, skipped, err := p.Prepare(ctx, settings)
	if err != nil {
		return nil, nil, err
	}
	matrix, lockless, err := matrix.Locking()
	return matrix, append(skipped, lockless...), inputError(err)
}

// PlaceOne finds the runtime for one combination. If that runtime cannot do what the
// combination asks, it is left to the trial to say so.
func (p *Planner) PlaceOne(ctx context.Context, c *plan.Combination) error {
	_, _, err := p.place(ctx, plan.Matrix{c})
	if errors.Is(err, plan.ErrNothingToRun) && c.Servers.Runtime != nil {
		return nil
	}
	return err
}

func (p *Planner) place(ctx context.Context, matrix plan.Matrix) (plan.Matrix, []result.Skip, error) {
	matrix, skipped, err := matrix.Place(func(host plan.Host) (containers.Runtime, plan.Host, error) { return p.runtime(ctx, host) })
	if errors.Is(err, plan.ErrNothingToRun) {
		err = inputError(err)
	}
	return matrix, skipped, err
}
