package suite

import (
	"fmt"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
)

// InputError is an error that the user mends by changing the settings.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// inputError marks an error, if there is one.
func inputError(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// nothingToRun gives the reason for the last skip.
func nothingToRun(skipped []result.Skip) error {
	if len(skipped) == 0 {
		return InputError{plan.ErrNothingToRun}
	}
	return InputError{fmt.Errorf("%w: %s", plan.ErrNothingToRun, skipped[len(skipped)-1].Reason)}
}
