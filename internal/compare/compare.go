// Package compare is the regression check. It judges a new run against a base,
// from stored results or by running the two in turns.
package compare

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/wording"
)

// Verdict is what became of a metric, a trial or a whole comparison.
type Verdict string

// The verdicts.
const (
	// Same: a loss as large as the smallest that matters is ruled out.
	Same Verdict = "same"
	// Improved: a gain is shown, and its estimate is large enough to matter.
	Improved Verdict = "improved"
	// Inconclusive: a loss that matters is neither shown nor ruled out.
	Inconclusive Verdict = "inconclusive"
	// Regressed: the whole interval is a loss that matters.
	Regressed Verdict = "regressed"
	// NotGated is for a count that depends on the machine under this load.
	NotGated Verdict = "not gated"
)

func worse(a, b Verdict) Verdict {
	rank := []Verdict{NotGated, Same, Improved, Inconclusive, Regressed}
	return rank[max(slices.Index(rank, a), slices.Index(rank, b))]
}

// Rules say what counts as a regression.
type Rules struct {
	// MinChange is the smallest loss of speed that matters: 0.05 is 5%.
	MinChange float64
	// Alpha bounds the chance that any interval of a comparison misses the truth.
	Alpha float64
	// Decide names metrics that must settle, besides those that always must.
	Decide []string
}

// DefaultRules look for a change of 5%, with 95% confidence.
func DefaultRules() Rules { return Rules{MinChange: 0.05, Alpha: 0.05} }

// Comparison is the answer of the regression check.
type Comparison struct {
	Base, New string // name the sides
	// Revisions are the commits of stored runs, by side, or empty.
	Revisions [2]string
	Paired    bool
	Rules     Rules
	Trials    []Trial
	Remarks
}

// Remarks are what figures cannot say. Any failure makes the verdict Regressed,
// and any doubt at best Inconclusive.
type Remarks struct{ Failures, Doubts, Notes []string }

func (r *Remarks) fail(format string, args ...any)  { remark(&r.Failures, format, args...) }
func (r *Remarks) doubt(format string, args ...any) { remark(&r.Doubts, format, args...) }
func (r *Remarks) note(format string, args ...any)  { remark(&r.Notes, format, args...) }

func remark(list *[]string, format string, args ...any) {
	if text := wording.Printable(fmt.Sprintf(format, args...)); !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

// Verdict is that of the remarks alone.
func (r Remarks) Verdict() Verdict {
	switch {
	case len(r.Failures) > 0:
		return Regressed
	case len(r.Doubts) > 0:
		return Inconclusive
	}
	return Same
}

// Trial compares one combination of settings.
type Trial struct {
	Title string
	// BaseSamples and NewSamples count repetitions, or the rounds of a paired run.
	BaseSamples, NewSamples int
	// Versions names the libraries that the new side ran. A note has any that the base did not.
	Versions string
	Changes  []Change
	Remarks
}

// Change compares one metric.
type Change struct {
	Metric string
	// Base and New are typical figures, which differ by exactly the Estimate.
	Base, New float64
	// Estimate, Low and High are of New over Base, less 1; or, for a Count, of
	// New less Base. A bound is infinite where the samples give none.
	Estimate, Low, High float64
	Count               bool
	Verdict             Verdict
	// Decides means that the regression check cannot pass while this metric is inconclusive.
	// The others can fail it, but never hold it up.
	Decides bool
}

// Verdict is the worst of the trial's remarks and changes.
func (t Trial) Verdict() Verdict {
	verdict := t.Remarks.Verdict()
	for _, change := range t.Changes {
		if change.Decides || change.Verdict == Regressed {
			verdict = worse(verdict, change.Verdict)
		}
	}
	return verdict
}

// Verdict is the worst of the comparison's remarks and trials.
func (c *Comparison) Verdict() Verdict {
	verdict := c.Remarks.Verdict()
	for _, trial := range c.Trials {
		verdict = worse(verdict, trial.Verdict())
	}
	return verdict
}

// Outcome ranks the verdict as a run's would be.
func (v Verdict) Outcome() result.Outcome {
	switch v {
	case Regressed:
		return result.Unexpected
	case Inconclusive:
		return result.Undecided
	}
	return result.AsExpected
}

func (c *Comparison) noteSkips(skipped []result.Skip) {
	for _, skip := range skipped {
		c.note("skipped %s: %s", label.Brief(skip.Params), skip.Reason)
	}
}
