package worker

import (
	"context"
	"runtime"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/lockimpl"
)

// countedCycles is enough to dilute what a lock does in the background.
const countedCycles = 100

// count measures what a grant costs a lone client that has already connected
// and loaded its scripts. Nothing is batched or retried, so the machine's speed
// has no part in the figures. A slow lock makes the cycles that fit in length.
func count(ctx context.Context, trial bench.Trial, length time.Duration) result.Trial {
	var traffic *lockimpl.Traffic
	open := trial.Open
	trial.Open = func(ctx context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		traffic = target.Traffic
		return open(ctx, target)
	}
	trial.Load.Clients, trial.Load.Instances = 1, 1

	var cost result.Cost
	trial.Script = func(ctx context.Context, stage *bench.Stage) error {
		if _, err := cycle(stage.Client(1), countedCycles/warmupShare, length/warmupShare); err != nil {
			return err
		}
		// runtime/metrics would lag by hundreds of allocations.
		var before, after runtime.MemStats
		first, firstErr := stage.Servers.Usage(ctx)
		runtime.ReadMemStats(&before)
		commands, writes := traffic.Commands.Load(), traffic.Writes.Load()
		n, err := cycle(stage.Client(1), countedCycles, length)
		runtime.ReadMemStats(&after)
		cost = result.Cost{
			CommandsPerGrant:   stats.Ratio(float64(traffic.Commands.Load()-commands), n),
			RoundTripsPerGrant: stats.Ratio(float64(traffic.Writes.Load()-writes), n),
			AllocsPerGrant:     stats.Ratio(float64(after.Mallocs-before.Mallocs), n),
		}
		if last, lastErr := stage.Servers.Usage(ctx); firstErr == nil && lastErr == nil {
			own := int64(stage.Servers.Facts().Masters) // the first reading's INFO
			cost.ServerCommandsPerGrant = stats.Ratio(float64(max(0, last.Commands-first.Commands-own)), n)
		}
		return err
	}
	out, _ := bench.Run(ctx, trial) // the error is in the result
	out.Cost = cost
	return out
}

// cycle takes and releases the lock at least once, and returns how often.
func cycle(client *bench.Actor, most int, within time.Duration) (n float64, err error) {
	for start := time.Now(); n == 0 || n < float64(most) && time.Since(start) < within; n++ {
		if err := client.Acquire(); err != nil {
			return n, err
		}
		_ = client.Release() // the trial counts a failure
	}
	return n, nil
}
