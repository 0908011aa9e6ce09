package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
)

// audit takes what was sold from the store's own records. It needs the recorder and
// the checker to have been reported.
func (r *run) audit(out *result.Trial) (err error) {
	defer catchPanic(&err)
	limit := choreTimeout
	if r.ctx.Err() != nil {
		limit = releaseTimeout
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), limit)
	defer cancel()
	audit, err := r.shop.store.Audit(ctx)
	if r.Store == nil && r.Load.Stock == 0 {
		// The witnesses' sales are not the load's, but a lock that oversells them is as wrong.
		spares, _ := r.shop.spares.Audit(ctx) // memory cannot fail
		audit.Oversold += spares.Oversold
	}
	// A breach stands even if the rest of the audit failed.
	out.Sold, out.Oversold, out.Unsold, out.Broken = audit.Sold, max(0, audit.Oversold), audit.Unsold, audit.Broken
	stock := r.Load.Stock * int64(r.keys.load)
	if stock > 0 {
		out.Oversold = max(out.Oversold, out.Sold-stock) // whatever a user's store makes of it
		if out.Sold >= stock && out.Unsold == 0 {
			out.SoldOutMS = result.MS(r.recorder.lastSaleAt())
		}
	}
	if r.shop.deadlocks != nil {
		out.Deadlocks, out.Deadlock = r.shop.deadlocks.Report()
	}
	r.blameLateCommits(out)
	switch {
	case r.ctx.Err() != nil: // the run has its error
	case err != nil:
		return fmt.Errorf("the store failed its audit: %w", err)
	case r.Store != nil && r.Script == nil && out.Grants > 0 && r.recorder.lastSaleAt() == 0:
		r.doubt("no sale was committed after the warm-up, so the store was not tested")
	}
	return nil
}

// blameLateCommits names them only where the store shows harm, since it may have
// locks of its own.
func (r *run) blameLateCommits(out *result.Trial) {
	if r.shop.lateCommits == nil {
		return
	}
	stale, examples := r.shop.lateCommits.Report()
	switch {
	case out.Oversold > 0 || out.Broken != "":
		out.Causes[result.ReleaseBeforeCommit] = stale
		out.Evidence = append(out.Evidence, examples...)
		slices.SortStableFunc(out.Evidence, func(a, b result.Violation) int { return cmp.Compare(a.AtMS, b.AtMS) })
	case stale == 0 && out.FencedOff == 0 && r.ctx.Err() == nil:
		r.doubt("no buyer read the stock between a release and its commit, so commit after-release was not tested; use fewer keys, or a higher rate")
	}
}
