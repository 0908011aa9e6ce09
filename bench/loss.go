package bench

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/check"
	"github.com/lockbench/lockbench/lockimpl"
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
		loss.Took = r.lossesByKey(lost.Keys).take
	case lost.Slots != nil:
		loss.Took = func(key int, _, _ time.Duration) bool { return r.profile.isIn(r.keys.names[key], lost.Slots) }
	default:
		loss.Took = func(key int, _, _ time.Duration) bool { return r.profile.isOn(r.keys.names[key], lost.ReplicaSet) }
	}
	return loss
}

// reportDelay is how long after a key has gone that lockbench may hear of it.
const reportDelay = 500 * time.Millisecond

// keyLosses has, for each of the run's keys, the times at which it was seen to go, in order.
type keyLosses map[int][]time.Duration

func (r *run) lossesByKey(byName map[string][]time.Time) keyLosses {
	losses := keyLosses{}
	for name, times := range byName {
		key, ours := r.keys.index(name)
		if !ours || !lockimpl.IsLockKey(name) {
			continue
		}
		for _, at := range times {
			losses[key] = append(losses[key], at.Sub(r.epoch))
		}
		slices.Sort(losses[key])
	}
	return losses
}

// take uses up the first loss of key since it was written. One loss displaces one
// holder, so a broken lock cannot hide its overlaps behind a few evictions.
func (l keyLosses) take(key int, written, regranted time.Duration) bool {
	i, _ := slices.BinarySearch(l[key], written)
	if i == len(l[key]) || l[key][i] > regranted+reportDelay {
		return false
	}
	l[key] = slices.Delete(l[key], i, i+1)
	return true
}
