package check

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

const (
	// examplesPerCause bounds the evidence.
	examplesPerCause = 3
	// maxPending bounds the overlaps that wait for news of a loss. A loss displaces
	// each client at most once, so only a lock that is broken anyway has more. The
	// oldest are then judged on what is known.
	maxPending = 100_000
)

// violation is a grant made while another hold was open, with its cause as far as
// the holds can show it. It is valid only while the key's mutex is held.
type violation struct {
	earlier, later *Request
	at             time.Duration
	cause          result.Cause
	// goodLeases means that a loss or a foreign release would be the better cause.
	goodLeases bool
	// The suspect of a foreign release, whose release is in flight or done, and
	// the condition on it, as in staleRelease.
	releasing *Request
	released  *result.Hold
	onlyIf    *overlap
}

// overlap is the violations of one hold whose lease was good. Whatever let the
// first rival in let the others in too.
type overlap struct {
	example
	earlierSide, laterSide side
	onlyIf                 *overlap
	count                  int64
	judged                 bool
}

// example is the evidence for one violation.
type example struct {
	key                      int
	at                       time.Duration
	cause                    result.Cause
	fault                    int
	earlier, later, releaser *result.Hold
}

// foreignRelease marks every hold that a foreign release has displaced, in a trial
// that expects no losses and so names each cause at once.
var foreignRelease = &overlap{example: example{cause: result.ForeignRelease}, judged: true}

// tally counts the violations. Its mutex, which is taken after a key's, also
// guards every overlap and every Request's record.
type tally struct {
	expectsLosses bool

	mu          sync.Mutex
	losses      []Loss
	pending     []*overlap // oldest first
	counts      map[result.Cause]int64
	examples    map[result.Cause][]example
	regressions int64
	violations  int64 // whether or not they have been given a cause
}

func (t *tally) add(v violation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.violations++
	switch known := v.earlier.overlap; {
	case !v.goodLeases:
		t.count(v)
	case !t.expectsLosses:
		if v.releasing != nil || v.released != nil {
			v.cause, v.earlier.overlap = result.ForeignRelease, foreignRelease
		}
		t.count(v)
	case known == nil:
		v.earlier.overlap = t.postpone(v)
	case known.judged:
		t.counts[known.cause]++
	default:
		known.count++
	}
}

func (t *tally) count(v violation) {
	t.counts[v.cause]++
	if len(t.examples[v.cause]) < examplesPerCause {
		t.examples[v.cause] = append(t.examples[v.cause], v.example())
	}
}

func (t *tally) postpone(v violation) *overlap {
	if len(t.pending) == maxPending {
		t.judgeOldest()
	}
	o := &overlap{example: v.example(), earlierSide: v.earlier.side(v.at), laterSide: v.later.side(v.at), onlyIf: v.onlyIf, count: 1}
	t.pending = append(t.pending, o)
	return o
}

// judgeOldest prefers a loss that was seen to a release that is only suspect.
func (t *tally) judgeOldest() {
	o := t.pending[0]
	t.pending[0] = nil // for the garbage collector
	t.pending = t.pending[1:]
	// A releaser that was displaced for no known reason explains nothing.
	if o.releaser != nil && (o.onlyIf == nil || o.onlyIf.cause != result.Unexplained) {
		o.cause = result.ForeignRelease
	}
	for _, loss := range t.losses {
		if loss.displaced(o.key, o.earlierSide, o.laterSide) || loss.displaced(o.key, o.laterSide, o.earlierSide) {
			o.cause, o.fault = loss.Cause, loss.Fault
			break
		}
	}
	o.judged, o.onlyIf = true, nil
	t.counts[o.cause] += o.count
	if len(t.examples[o.cause]) < examplesPerCause {
		t.examples[o.cause] = append(t.examples[o.cause], o.example)
	}
}

func (v violation) example() example {
	s := example{key: v.later.index, at: v.at, cause: v.cause, earlier: v.earlier.evidence(v.at), later: v.later.evidence(v.at)}
	if v.releasing != nil {
		s.releaser = v.releasing.evidence(v.at)
	} else if v.released != nil {
		s.releaser = new(*v.released)
	}
	return s
}

// evidence returns the hold's record, which complete brings up to date.
func (h *Request) evidence(now time.Duration) *result.Hold {
	if h.record == nil {
		h.record = new(h.describe(now))
	}
	return h.record
}

func (t *tally) complete(h *Request, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*h.record = h.describe(now)
}

func (t *tally) regress() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.regressions++
}

// Violations is how many there have been so far.
func (c *Checker) Violations() int64 {
	c.tally.mu.Lock()
	defer c.tally.mu.Unlock()
	return c.tally.violations
}

// Report is the checker's findings.
type Report struct {
	Violations int64
	// Causes has an entry for every cause.
	Causes map[result.Cause]int64
	// Evidence has the first few violations of each cause, in order of time.
	Evidence         []result.Violation
	FenceRegressions int64
}

// Report judges what has been seen so far. Call it after the last Lose.
func (c *Checker) Report() Report {
	t := &c.tally
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.pending) > 0 {
		t.judgeOldest()
	}
	report := Report{Causes: map[result.Cause]int64{}, FenceRegressions: t.regressions}
	for _, cause := range result.Causes {
		report.Causes[cause] = t.counts[cause]
		report.Violations += t.counts[cause]
		for _, s := range t.examples[cause] {
			v := result.Violation{
				Key: c.config.KeyName(s.key), AtMS: result.MS(s.at), Cause: cause, Fault: s.fault,
				Earlier: *s.earlier, Later: *s.later,
			}
			if cause == result.ForeignRelease {
				v.Releaser = new(*s.releaser)
			}
			report.Evidence = append(report.Evidence, v)
		}
	}
	slices.SortStableFunc(report.Evidence, func(a, b result.Violation) int { return cmp.Compare(a.AtMS, b.AtMS) })
	return report
}
