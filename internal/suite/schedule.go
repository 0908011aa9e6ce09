package suite

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/lockimpl"
)

// A trial that measures speed has the machine to itself. The others run side by side.
const (
	// scriptsAtOnce is high, since scripts spend their time waiting for leases and
	// elections.
	scriptsAtOnce = 6
	// LightLoadsAtOnce is for trials that have a slow load, only to give a fault
	// something to strike.
	LightLoadsAtOnce = 4
)

// order returns the indexes of the loads as they come, and the chains of scripts with
// the longest first, so that no long one runs alone at the end.
func order(jobs []Job, left []int, shared sharing) (loads []int, scripts [][]int) {
	var scripted []int
	for _, i := range left {
		if jobs[i].Trial.Script == nil {
			loads = append(loads, i)
		} else {
			scripted = append(scripted, i)
		}
	}
	length := func(chain []int) time.Duration { return jobs[chain[0]].estimate() * time.Duration(len(chain)) }
	scripts = shared.chains(scripted)
	slices.SortStableFunc(scripts, func(a, b []int) int { return cmp.Compare(length(b), length(a)) })
	return loads, scripts
}

// chainsAtOnce is higher if scripts share servers, since starting those is most of a
// script's work.
func chainsAtOnce(scripts [][]int) int {
	if slices.ContainsFunc(scripts, func(chain []int) bool { return len(chain) == 1 }) {
		return scriptsAtOnce
	}
	return 2 * scriptsAtOnce
}

// inParallel calls run for each item, at most limit at once. It begins no more
// once ctx has ended or one has failed, and a failure cancels the others.
func inParallel[Item any](ctx context.Context, limit int, items []Item, run func(context.Context, Item) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for _, item := range items {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			return run(ctx, item)
		})
	}
	return group.Wait()
}

// SideBySide calls run for each item, LightLoadsAtOnce at a time, and returns what
// it made of each, in order. It is for callers of RunOne.
func SideBySide[Item, Outcome any](items []Item, run func(Item) Outcome) []Outcome {
	outcomes := make([]Outcome, len(items))
	_ = inParallel(context.Background(), LightLoadsAtOnce, indexes(len(items)), func(_ context.Context, i int) error {
		outcomes[i] = run(items[i])
		return nil
	})
	return outcomes
}

// indexes are those of a slice of n items.
func indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// Estimate is a guess at how long Run takes over the jobs.
func Estimate(jobs []Job) (total time.Duration) {
	for _, job := range jobs {
		total += job.estimate()
	}
	return total
}

// estimate is the job's share of the run's time.
func (j Job) estimate() time.Duration {
	const scriptTime, searchSteps = 3 * time.Second, 11
	// Beyond its budget, a search learns the lock and proves its last findings.
	const searchExtra = 8 * time.Second
	const resetTime = 300 * time.Millisecond
	start := StartTime(j.Describe().Topology)
	load := j.Trial.Load.Warmup + j.Trial.Load.Duration
	switch {
	case j.Search != nil && j.Search.Only != nil:
		return start + searchExtra
	case j.Search != nil:
		return start + cmp.Or(j.Search.Budget, search.DefaultBudget) + searchExtra
	case j.Trial.Script != nil:
		return (2*start + scriptTime) / scriptsAtOnce
	case j.Shared != nil:
		return resetTime + load
	case j.SeekCapacity:
		return start + searchSteps*load
	}
	return start + load
}

// StartTime is a guess at how long servers take to be ready. It takes a topology as
// the setting spells it, such as independent:5.
func StartTime(setting string) time.Duration {
	topology, _, _ := strings.Cut(setting, ":")
	return lockimpl.Topology(topology).StartTime()
}
