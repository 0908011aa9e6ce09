package advise

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/lockimpl"
)

// Measure gives a combination a runtime and runs it once. It must be safe for
// concurrent use. A trial that fails is a result. An error ends the advice,
// unless it wraps lockimpl.ErrUnsupported, for a trial that was skipped.
type Measure func(ctx context.Context, c *plan.Combination) (result.Trial, error)

// teardown is kept back from the budget, for removing servers.
const teardown = time.Second

// lab runs experiments until its context's deadline, which is the budget's.
type lab struct {
	*Adviser
	ctx     context.Context
	abort   context.CancelCauseFunc
	measure Measure
}

// errBudget is the cause of a context that ended with the budget.
var errBudget = errors.New("the time budget ran out")

// run measures an experiment, and once more if the machine may have been at fault.
func (l *lab) run(e experiment) finding {
	f := l.runOnce(e)
	worthRepeating := f.trial != nil && (f.outcome == unclear || f.noisy)
	if !worthRepeating {
		return f
	}
	again := l.runOnce(e)
	if again.trial == nil { // the budget has run out
		f.outcome = unclear
		return f
	}
	again.text += " (on a second try; the first: " + f.text + ")"
	return again
}

// runSideBySide runs experiments that measure no speed, side by side.
func (l *lab) runSideBySide(experiments []experiment) []finding {
	return suite.SideBySide(experiments, l.run)
}

// fits reports whether the budget has time left for experiments, one after
// another. noTime is the finding to give if it has not, or if it runs out later.
func (l *lab) fits(experiments ...experiment) (noTime finding, fits bool) {
	var needs time.Duration
	for _, e := range experiments {
		needs += suite.StartTime(e.settings["topology"]) + e.lasts + teardown
	}
	deadline, _ := l.ctx.Deadline()
	noTime = found(unclear, "it needs about %s more, and the time for that ran out; raise --budget", span(needs.Round(time.Second)))
	return noTime, l.ctx.Err() == nil && time.Until(deadline) >= needs
}

func (l *lab) runOnce(e experiment) finding {
	c, err := l.combinationOf(e)
	if err != nil {
		return found(unclear, "it cannot be measured: %s", plan.Reason(err))
	}
	noTime, fits := l.fits(e)
	if !fits {
		return noTime
	}
	trial, err := l.measure(l.ctx, c)
	if errors.Is(err, lockimpl.ErrUnsupported) {
		f := found(unclear, "it cannot run: %s", plan.Reason(err))
		f.unsupported = c.Servers.Validate() == nil // or it is this machine that cannot
		return f
	}
	if err != nil {
		l.abort(err)
	}
	if l.ctx.Err() != nil && trial.Verdict != result.Violated {
		return noTime
	}
	f := e.judge(&trial)
	if e.ownRenewal && f.excused != "" {
		f = found(failed, "%s; the work outlasted a lease that the lock had to renew", f.excused)
	}
	f.trial = &trial
	return f
}

// combinationOf puts an experiment through the parser of plans, so that the command
// that it prints is the trial that ran.
func (a *Adviser) combinationOf(e experiment) (*plan.Combination, error) {
	values := plan.Values{}
	for name, text := range e.settings.with(settings{"runtime": a.givenText("runtime"), "image": a.givenText("image"), "server": a.givenText("server")}) {
		if text == "" {
			continue
		}
		if err := values.Add(name, text, "the adviser"); err != nil {
			return nil, err
		}
	}
	p := plan.Plan{Flags: values}
	if values["store"] != nil { // or the first of the user's stores would be the default
		p.Stores = a.demands.Stores
	}
	matrix, err := p.Expand(a.demands.Locks)
	if err == nil {
		matrix, _, err = matrix.Complete()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.settings["name"], err)
	}
	if e.ownWork {
		matrix[0].Load.Hold = a.work.hold
	}
	return matrix[0], nil
}
