package compare

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// The sides of a paired comparison, as indexes.
const (
	Base = iota
	New
)

var sideNames = [2]string{"base", "new"}

// Worker runs one side. Its errors are its own; a trial that fails says so itself.
type Worker interface {
	// Slice runs the load for length, with the random streams of a repetition.
	Slice(length time.Duration, repetition int) (result.Trial, error)
	// Count returns a trial whose Cost is that of a lone client.
	Count(length time.Duration) (result.Trial, error)
	Close()
}

// StartWorker starts a fresh worker for a side.
type StartWorker func(ctx context.Context, side int) (Worker, error)

const (
	// A machine's speed wanders at every scale of time, so the shorter the turns,
	// the more of its noise both sides share. Below this, setting up takes over.
	shortestSlice = 20 * time.Millisecond
	// A round has as many blocks as give each side over roundLoad, up to
	// mostBlocks. A block is four slices: ABBA or BAAB, which cancels a drift.
	roundLoad  = 150 * time.Millisecond
	mostBlocks = 3
	// A slice should have this many grants in all, and in a closed loop this many
	// for each client, since its edges cut one cycle of each.
	sliceGrants, clientGrants = 200, 50
	// budgetSlices is how many slices must fit in the budget, to leave enough rounds.
	budgetSlices = 120
)

// sample is one side's part of a round.
type sample struct {
	// load is pooled from its slices. lone is the same, with the Cost of a lone client.
	load, lone *result.Trial
}

// playRound gives a sample for each side that ran. The layout of a process's heap
// and the placing of its threads bias all of its slices alike, so each round has new
// workers. The round ends early once a trial has failed.
func playRound(ctx context.Context, start StartWorker, number int, slice time.Duration, coin *rand.Rand) (round [2]*sample, err error) {
	var workers [2]Worker
	first := coin.IntN(2)
	for _, side := range []int{first, 1 - first} {
		if workers[side], err = start(ctx, side); err != nil {
			return round, err
		}
		defer workers[side].Close()
	}
	var parts [2][]*result.Trial
	healthy := true
	turn := func(side int, play func(Worker) (result.Trial, error)) {
		if !healthy {
			return
		}
		trial, failure := play(workers[side])
		if failure != nil {
			err = fmt.Errorf("%s: %w", sideNames[side], failure)
		} else {
			parts[side] = append(parts[side], &trial)
		}
		healthy = failure == nil && trial.Error == ""
	}
	// Counting comes first, because it also warms the processes up.
	for _, side := range []int{first, 1 - first} {
		turn(side, func(w Worker) (result.Trial, error) { return w.Count(slice) })
	}
	for block := range min(1+int(roundLoad/(2*slice)), mostBlocks) {
		a := coin.IntN(2)
		for i, side := range []int{a, 1 - a, 1 - a, a} {
			// Neighbouring slices get the same keys and hold times.
			repetition := (number*mostBlocks+block)*2 + i/2
			turn(side, func(w Worker) (result.Trial, error) { return w.Slice(slice, repetition) })
		}
	}
	for side, parts := range parts {
		if len(parts) > 0 {
			load := pool(parts)
			lone := *load
			lone.Cost, lone.Repetition = parts[0].Cost, number
			round[side] = &sample{load: load, lone: &lone}
		}
	}
	return round, err
}

// sliceFor tries the base, for the shortest slice that has enough grants.
func sliceFor(ctx context.Context, start StartWorker, budget time.Duration) (time.Duration, error) {
	worker, err := start(ctx, Base)
	if err != nil {
		return 0, err
	}
	defer worker.Close()
	// A process's first slice is slow, and would ask for too long a one.
	if _, err := worker.Slice(shortestSlice, 1); err != nil {
		return 0, fmt.Errorf("%s: %w", sideNames[Base], err)
	}
	longest := max(shortestSlice, budget/budgetSlices).Truncate(time.Millisecond)
	for slice := 2 * shortestSlice; ; slice = min(4*slice, longest) {
		trial, err := worker.Slice(slice, 1)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", sideNames[Base], err)
		}
		wanted := float64(sliceGrants)
		if !trial.Params.Open() {
			wanted = max(wanted, float64(clientGrants*trial.Params.Clients))
		}
		// A tenth of them is enough to tell the rate by.
		if float64(trial.Grants) >= wanted/10 || slice >= longest || trial.Error != "" {
			seconds := wanted / max(trial.GrantsPerSecond, 1)
			enough := time.Duration(seconds * float64(time.Second)).Round(time.Millisecond)
			return min(max(shortestSlice, enough), longest), nil
		}
	}
}
