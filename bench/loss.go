package bench

import (
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/check"
)

// lossOf puts what the servers lost in the checker's terms: the run's clock and keys.
func (r *run) lossOf(lost containers.LostKeys, fault int) check.Loss {
	loss := check.Loss{
		Cause: result.Cause(lost.Loss), Fault: fault, Early: lost.Early,
		From: beforeAll, To: lost.To.Sub(r.epoch), Visible: lost.Visible.Sub(r.epoch),
	}
	if !lost.From.IsZero() {
		loss.From = lost.From.Sub(r.epoch)
	}
	switch {
	case lost.Keys != nil:
		gone := map[int]time.Duration{}
		for name, at := range lost.Keys {
			if key, ours := r.keys.index(name); ours {
				if before, known := gone[key]; !known || at.Sub(r.epoch) > before {
					gone[key] = at.Sub(r.epoch)
				}
			}
		}
		loss.Reaches = func(key int, written time.Duration) bool {
			at, known := gone[key]
			return known && written <= at
		}
	case lost.Slots != nil:
		loss.Reaches = func(key int, _ time.Duration) bool { return r.profile.isIn(r.keys.names[key], lost.Slots) }
	default:
		loss.Reaches = func(key int, _ time.Duration) bool { return r.profile.isOn(r.keys.names[key], lost.ReplicaSet) }
	}
	return loss
}
