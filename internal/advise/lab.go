package advise

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/suite"
)

// Measure gives a case a runtime and runs it once. It must be safe for
// concurrent use. A trial that fails is a result; an error ends the advice.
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
	f := l.once(e)
	if f.trial != nil && (f.outcome == unclear || f.noisy) {
		if again := l.once(e); again.trial != nil {
			again.text += " (on a second try; the first: " + f.text + ")"
			return again
		}
		f.outcome = unclear
	}
	return f
}

// together runs experiments that measure no speed, side by side.
func (l *lab) together(experiments []experiment) []finding {
	return suite.SideBySide(experiments, l.run)
}

// fits reports whether the budget has time left for experiments, one after
// another. The finding is for when it turns out not to.
func (l *lab) fits(experiments ...experiment) (finding, bool) {
	var needs time.Duration
	for _, e := range experiments {
		needs += suite.StartTime(e.settings["topology"]) + e.lasts + teardown
	}
	deadline, _ := l.ctx.Deadline()
	return found(unclear, "it needs about %s more, and the time for that ran out; raise --budget", span(needs.Round(time.Second))),
		l.ctx.Err() == nil && time.Until(deadline) >= needs
}

func (l *lab) once(e experiment) finding {
	c, err := l.caseOf(e)
	if err != nil {
		return found(unclear, "it cannot be measured: %s", plan.Reason(err))
	}
	noTime, fits := l.fits(e)
	if !fits {
		return noTime
	}
	trial, err := l.measure(l.ctx, c)
	if err != nil {
		l.abort(err)
	}
	if l.ctx.Err() != nil && trial.Verdict != result.Violated {
		return noTime
	}
	f := e.judge(&trial)
	f.trial = &trial
	return f
}

// caseOf puts an experiment through the parser of plans, so that the command
// that it prints is the trial that ran.
func (a *Adviser) caseOf(e experiment) (*plan.Combination, error) {
	values := plan.Values{}
	for name, text := range e.settings.with(settings{"runtime": a.text("runtime"), "image": a.text("image"), "server": a.text("server")}) {
		if text == "" {
			continue
		}
		if err := values.Add(name, text, "the adviser"); err != nil {
			return nil, err
		}
	}
	cases, err := plan.Plan{Flags: values}.Expand(catalogue)
	if err == nil {
		cases, _, err = cases.Complete()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.settings["name"], err)
	}
	if e.ownWork {
		cases[0].Load.Hold = a.work.hold
	}
	return cases[0], nil
}
