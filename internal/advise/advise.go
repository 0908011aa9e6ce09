// Package advise finds the cheapest way to run a lock that meets a user's
// demands, within the limits of what they can have (limits.go). A design is
// recommended only if the rules (gap.go) find no way for the user's faults to harm
// it, and it then passes trials under those faults (drill.go).
package advise

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/workloads"
)

// Adviser holds demands that have been checked.
type Adviser struct {
	demands Demands
	given   *plan.Combination // the settings, parsed
	work    work
	limits  limits
	// load is what trials run. It has scale times the user's rate and keys.
	load  workloads.Load
	scale int
	// hottestKeyRate is the arrivals a second for the most wanted key.
	hottestKeyRate float64
}

// Run measures designs from the cheapest up, until one meets the demands and is
// confirmed. What is left of the budget goes to the evidence around that answer.
func (a *Adviser) Run(ctx context.Context, measure Measure) (*Advice, error) {
	start := time.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, a.demands.Budget-teardown, errBudget)
	defer cancel()
	learning := *a // the lab adds to its limits what trials show of the locks
	l := &lab{Adviser: &learning, measure: measure}
	l.ctx, l.abort = context.WithCancelCause(ctx)
	defer l.abort(nil)

	advice := &Advice{Asked: a.Asked(), Accepted: a.demands.OverrunRisk, MaxBlocked: a.demands.MaxBlocked}
	l.search(advice)
	advice.WayOut = l.wayOut(advice)
	measured := slices.ContainsFunc(advice.Options, func(o Option) bool { return o.Trial != nil && o.Trial.Error == "" })
	if measured {
		l.gatherEvidence(advice)
	}
	if err := context.Cause(l.ctx); err != nil && !errors.Is(err, errBudget) {
		return nil, err
	}
	advice.Took = time.Since(start)
	return advice, l.conclude(advice)
}
