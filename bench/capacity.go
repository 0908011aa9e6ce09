package bench

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/workloads"
)

// SeekCapacity finds the highest arrival rate at which a trial meets the checks
// of its Assess and keeps up, to within 5%. It runs the trial at one rate after
// another on the same servers, each with one check, for the whole objective. It
// returns the last as Run does, and passes each of the others to step, if that
// is not nil.
func SeekCapacity(ctx context.Context, trial Trial, step func(result.Trial) error) (last result.Trial, err error) {
	if trial.Assess == nil {
		return result.Trial{}, errors.New("a capacity search needs an objective: set Assess")
	}
	if len(trial.Load.Stages) > 0 {
		return result.Trial{}, errors.New("a capacity search chooses the rate: leave Stages empty")
	}
	// Faults change which node is the master, so then each step needs fresh servers.
	if trial.Deploy != nil && trial.On == nil && len(trial.Faults) == 0 {
		servers, err := trial.Deploy(ctx)
		if err != nil {
			trial.Deploy = func(context.Context) (*containers.Deployment, error) { return nil, err }
			return Run(ctx, trial) // for a result that says so
		}
		trial.On, trial.Deploy = servers, nil
		defer func() { _ = servers.Close() }() // the next run, or clean, removes what is left
	}
	assess := trial.Assess
	trial.Assess = func(t *result.Trial) []result.Check { return []result.Check{objective(t, assess(t))} }
	err = seek(func(rate float64) (met, keptUp bool, err error) {
		if last.Checks != nil && step != nil {
			if err := step(last); err != nil {
				return false, false, err
			}
		}
		trial.Load.Rate = rate
		if last, err = Run(ctx, trial); err != nil {
			return false, false, err
		}
		// A step with too few requests for its percentile is no reason to go slower.
		return !last.Checks[0].Missed(), keepsUp(&last), nil
	})
	return last, err
}

// keepsUp allows for Poisson arrivals, whose number in the window is not the
// rate's, by counting the requests that ended in the window against them all.
func keepsUp(t *result.Trial) bool {
	return t.Attempts.GaveUp+t.Attempts.NeverStarted == 0 && float64(t.Grants) >= 0.95*float64(t.Acquire.Count)-1
}

func objective(t *result.Trial, checks []result.Check) result.Check {
	missed, unjudged := t.Grants == 0, false
	var claims, observed []string
	for _, check := range checks {
		missed, unjudged = missed || check.Missed(), unjudged || check.Unjudged
		claims, observed = append(claims, check.Claim), append(observed, check.Observed)
	}
	if !keepsUp(t) {
		missed, observed = true, append(observed, "it fell behind the arrivals")
	}
	return result.Check{Claim: strings.Join(claims, ", "), Met: !missed && !unjudged, Unjudged: !missed && unjudged, Observed: strings.Join(observed, ", ")}
}

const (
	firstRate = 500
	rateStep  = 3
	precision = 1.05
)

// seek climbs until the load cannot be served at all, since one slow moment can
// miss the objective at any rate, and then bisects above the highest that met it.
func seek(try func(rate float64) (met, keptUp bool, err error)) error {
	good := 0.0
	for rate := float64(firstRate); rate <= workloads.MaxRate; rate *= rateStep {
		met, keptUp, err := try(rate)
		if err != nil {
			return err
		}
		if met {
			good = rate
		}
		if !keptUp {
			break
		}
	}
	for rate := math.Round(float64(firstRate) / rateStep); good == 0 && rate >= 2; rate = math.Round(rate / rateStep) {
		met, _, err := try(rate)
		if err != nil {
			return err
		}
		if met {
			good = rate
		}
	}
	for bad := min(good*rateStep, workloads.MaxRate); good > 0 && bad > good*precision+1; {
		rate := math.Round(math.Sqrt(good * bad))
		met, _, err := try(rate)
		switch {
		case err != nil:
			return err
		case met:
			good = rate
		default:
			bad = rate
		}
	}
	return nil
}
