package advise

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// outcome is what one trial says of a design.
type outcome int

const (
	unclear outcome = iota // also of a trial that never ran
	passed
	failed
)

// finding is the outcome of an experiment, with the reason in words.
type finding struct {
	outcome outcome
	text    string
	// noisy marks a failure that a slow spell of the machine can cause.
	noisy bool
	// excused is what was seen, if overruns were put down to the machine.
	excused string
	// unsupported means that the lock would not run on the topology.
	unsupported bool
	trial       *result.Trial // nil if it never ran
}

func found(o outcome, format string, args ...any) finding {
	return finding{outcome: o, text: wording.Printable(fmt.Sprintf(format, args...))}
}

func missed(t *result.Trial) (texts []string) {
	for _, check := range t.Checks {
		if !check.Met {
			texts = append(texts, roundedUp(check.Observed)+", against "+check.Claim)
		}
	}
	return texts
}

var milliseconds = regexp.MustCompile(`[0-9.]+ ms`)

// roundedUp rounds the times in what a check saw. They go up, so that none that
// missed its limit reads as if it had met it.
func roundedUp(observed string) string {
	return milliseconds.ReplaceAllStringFunc(observed, func(text string) string {
		ms, err := strconv.ParseFloat(strings.TrimSuffix(text, " ms"), 64)
		if err != nil {
			return text
		}
		return upToMS(ms)
	})
}

// notHeld is the finding of a trial with any verdict but held. A holder that outlasts
// a lease that was chosen to cover its work says nothing against the design.
func notHeld(t *result.Trial, seen string) finding {
	switch {
	case t.Violations > 0 && t.Causes[result.LeaseOverrun] == t.Violations && t.FenceRegressions == 0:
		f := found(unclear, "%s; the machine stalled a holder past its lease", seen)
		f.excused = seen
		return f
	case t.Verdict == result.Violated:
		return found(failed, "%s", seen)
	}
	return inconclusive(t)
}

// inconclusive is the finding of a trial that failed, or proved nothing.
func inconclusive(t *result.Trial) finding {
	if t.Error != "" {
		return found(unclear, "the trial failed: %s", t.Error)
	}
	return found(unclear, "inconclusive: %s", strings.Join(t.Doubts, "; "))
}

func (a *Adviser) judgeLoad(t *result.Trial) finding {
	misses := when(slices.ContainsFunc(t.Checks, result.Check.Missed), strings.Join(missed(t), "; "))
	switch {
	case t.Verdict == result.Violated:
		return notHeld(t, "with no fault at all, "+summary.SafetyOf(t).Observed())
	case misses != "" && a.lateGenerator(t):
		return found(unclear, "%s, but the load generator was itself %s late; try a quieter machine", misses, AboutMS(t.Lag.P99))
	case misses != "":
		return found(failed, "%s", misses)
	case t.Verdict != result.Held:
		return inconclusive(t)
	case t.Acquire.Count < a.samplesNeeded():
		return found(unclear, "%s cannot show the objective's percentile, which takes %d; raise --duration and --budget",
			wording.Count(t.Acquire.Count, "request"), a.samplesNeeded())
	}
	if first, last := typicalWaits(t); last > 2*first+100 {
		f := found(failed, "it fell behind: the median wait grew from %s to %s during the trial", AboutMS(first), AboutMS(last))
		f.noisy = true
		return f
	}
	return found(passed, "%s grants a second; the wait for a lock was %s at p50 and %s at p99",
		About(t.GrantsPerSecond), AboutMS(t.Acquire.P50), AboutMS(t.Acquire.P99))
}

func (a *Adviser) samplesNeeded() (n int64) {
	for _, limit := range a.given.SLO {
		n = max(n, limit.Samples())
	}
	return n
}

// lateGenerator reports whether the objective was missed only because requests
// were issued late.
func (a *Adviser) lateGenerator(t *result.Trial) bool {
	return t.Lag.P99 > t.Acquire.P99/4 && a.wouldMeetObjective(t.Service)
}

func (a *Adviser) wouldMeetObjective(waits result.Latency) bool {
	return !slices.ContainsFunc(a.given.SLO, func(limit plan.Threshold) bool { return !limit.Allows(waits) })
}

// typicalWaits are the median waits, in milliseconds, of a trial's first and
// last thirds. A queue that grows would break any objective in the end.
func typicalWaits(t *result.Trial) (first, last float64) {
	var waits []float64
	for _, interval := range t.Intervals {
		if interval.Acquire.Count > 0 {
			waits = append(waits, interval.Acquire.P50)
		}
	}
	third := len(waits) / 3
	if third == 0 {
		return 0, 0
	}
	median := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[third/2] }
	return median(waits[:third]), median(waits[len(waits)-third:])
}

func judgeCrash(t *result.Trial, limit string) finding {
	if t.Verdict != result.Held {
		return judgeDrill(t)
	}
	f := found(passed, "a crashed holder blocked its key for %s", upToMS(t.RecoveryMS))
	if len(missed(t)) > 0 {
		f.outcome, f.noisy, f.text = failed, true, f.text+", against "+limit
	}
	return f
}

// isPreparation reports whether a fault only prepares the ground for the one under test.
func isPreparation(fault result.Fault) bool { return fault.Kind == string(containers.Partition) }

// testedFault names the fault that a trial tested.
func testedFault(t *result.Trial) string {
	for _, fault := range t.Faults {
		if !isPreparation(fault) {
			return summary.FaultName(fault.Kind)
		}
	}
	return summary.FaultName(t.Params.Variant)
}

func judgeProbe(t *result.Trial) finding {
	switch t.Verdict {
	case result.Violated:
		return found(failed, "%s at the worst moment: %s", testedFault(t), summary.SafetyOf(t).Observed())
	case result.Held:
		return found(passed, "%s at the worst moment: no second holder got in", testedFault(t))
	}
	return inconclusive(t)
}

func judgeDrill(t *result.Trial) finding {
	seen := fmt.Sprintf("%s under load: %s", testedFault(t), summary.SafetyOf(t).Observed())
	switch {
	case t.Verdict != result.Held:
		return notHeld(t, seen)
	case t.Exposure.Struck == 0:
		return found(unclear, "%s", seen)
	case len(missed(t)) > 0:
		f := found(failed, "%s; %s", seen, strings.Join(missed(t), "; "))
		f.noisy = true
		return f
	}
	cutOff := slices.ContainsFunc(t.Faults, isPreparation)
	return found(passed, "%s; locks could not be had for %s%s", seen, AboutMS(t.UnavailableMS),
		when(cutOff, " by the clients that had been left only a bare majority"))
}

// judgeFencing expects holders to overlap, and asks whether that did harm.
func judgeFencing(t *result.Trial) finding {
	seen := fmt.Sprintf("%s: %s", testedFault(t), summary.SafetyOf(t).Observed())
	switch {
	case t.Oversold > 0 || t.FenceRegressions > 0 || t.LockFaults() > 0:
		return found(failed, "%s", seen)
	case len(t.Doubts) > 0:
		return inconclusive(t)
	case t.Violations == 0 || t.FencedOff == 0 && t.LeasesLost == 0:
		return found(unclear, "%s; no rival took a key from its holder", seen)
	}
	return found(passed, "%s", seen)
}
