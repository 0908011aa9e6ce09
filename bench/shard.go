package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/workloads"
)

// connectAhead is how long before its start a shard connects. Connections made
// much earlier could be dropped as idle.
const connectAhead = 10 * time.Second

// Shard makes a trial one of several that load the same servers at the same time
// from different processes. result.Merge joins their results.
type Shard struct {
	workloads.Share
	// Start is when the warm-up of every shard begins.
	Start time.Time
	// Require are thresholds on the whole, left for the merge to judge.
	Require []string
}

// takeShare cuts a shard's trial down to its share, and waits until it is time
// to connect.
func (t *Trial) takeShare(ctx context.Context, out *result.Trial) (err error) {
	s := t.Shard
	if s.Count == 0 {
		return nil
	}
	out.Shard = &result.Shard{Index: s.Index, Count: s.Count, Start: s.Start.UTC(), Whole: out.Params, Require: s.Require}
	if t.Script != nil || slices.ContainsFunc(t.Faults, func(f Fault) bool { return !f.InHolder() }) {
		return errors.New("a shard can have no script, and no fault in the servers: the other shards would not know of it")
	}
	if t.Load, err = t.Load.Divide(s.Share); err != nil {
		return err
	}
	if s.Index > 1 { // a fault strikes once in the whole trial
		t.Faults, t.Params.Fault = nil, ""
	}
	out.Params = t.Describe()
	return sleepUntil(ctx, s.Start.Add(-connectAhead))
}

// sleepUntil follows the wall clock, which may be corrected during a long wait.
func sleepUntil(ctx context.Context, t time.Time) error {
	for time.Until(t) > 0 && ctx.Err() == nil {
		select {
		case <-time.After(min(time.Until(t), time.Second)):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// awaitStart returns when the warm-up begins, which for a shard is the common
// start. A shard that would miss part of the window sends nothing.
func (r *run) awaitStart(out *result.Trial) (time.Time, error) {
	if out.Shard == nil {
		return time.Now(), nil
	}
	out.Shard.Clock = r.readClock()
	if err := sleepUntil(r.ctx, r.Shard.Start); err != nil {
		return time.Time{}, err
	}
	now := time.Now()
	late := now.Sub(r.Shard.Start)
	switch shown := late.Round(time.Millisecond); {
	case late > r.Load.Warmup+result.ShardTolerance:
		return time.Time{}, fmt.Errorf("it was %v late for its slot at %s, and sent no load; give all shards a later start",
			shown, out.Shard.Start.Format(time.RFC3339Nano))
	case late > result.ShardTolerance:
		out.Warnings = append(out.Warnings, fmt.Sprintf("it joined the warm-up %v late", shown))
	}
	return now.Add(-late), nil // unlike Start, this has a monotonic reading
}

// readClock returns the zero value if the first server will not tell its time.
func (r *run) readClock() result.Clock {
	ctx, cancel := context.WithTimeout(r.ctx, grace)
	defer cancel()
	asked := time.Now()
	info := r.servers.Node(1).InfoMap(ctx, "server")
	answered := time.Now()
	micros, err := strconv.ParseInt(info.Item("Server", "server_time_usec"), 10, 64)
	if err != nil {
		return result.Clock{}
	}
	theirs := time.UnixMicro(micros)
	return result.Clock{
		Server:       info.Item("Server", "run_id"),
		LeastAheadMS: result.MS(asked.Sub(theirs)), MostAheadMS: result.MS(answered.Sub(theirs)),
	}
}

// summariseShard keeps what a merge needs. The servers count the commands of all
// shards together, so one shard's grants cannot divide them.
func (r *run) summariseShard(out *result.Trial) {
	if out.Shard == nil {
		return
	}
	out.Shard.ServerCommands = out.Cost.ServerCommandsPerGrant * float64(out.Exposure.Grants)
	out.Cost.ServerCommandsPerGrant = 0
	r.recorder.mu.Lock()
	defer r.recorder.mu.Unlock()
	out.Shard.ClientGrants = slices.Clone(r.recorder.grants)
}
