package scenario

import (
	"errors"
	"fmt"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/workloads"
)

// nextBuyer has a rival, which was refused, take the lock and read the stock as soon
// as the holder has released.
func nextBuyer() script {
	return script{ttl: longTTL, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		if d.try(d.rival) == nil {
			return nil // the verdict says so
		}
		var rivalErr error
		err := d.holder.ReleaseThen(func() { rivalErr = d.rival.Acquire() })
		return errors.Join(err, rivalErr, d.rival.Release())
	}}
}

func commitsLate(v variant) variant {
	v.commit = workloads.AfterRelease
	return v
}

func oversellsWithNoOverlap(t *result.Trial) result.Check {
	stale := t.Causes[result.ReleaseBeforeCommit]
	return result.Check{
		Claim: "stock is oversold, though no two holds overlap", Met: t.Oversold > 0 && stale == t.Oversold && t.Violations == 0,
		Observed: fmt.Sprintf("%d oversold, %d on a stale count, %d overlaps", t.Oversold, stale, t.Violations),
	}
}
