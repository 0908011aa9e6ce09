package check

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

const (
	// samplesPerCause bounds the evidence.
	samplesPerCause = 3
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
	sample
	earlierClaim, laterClaim claim
	onlyIf                   *overlap
	count                    int64
	judged                   bool
}

// sample is the evidence for one violation.
type sample struct {
	key                      int
	at                       time.Duration
	cause                    result.Cause
	fault                    int
	earlier, later, releaser *result.Hold
}

// foreignRelease is the overlap of every hold that is known at once to have been
// displaced by one.
var foreignRelease = &overlap{sample: sample{cause: result.ForeignRelease}, judged: true}

// tally counts the violations. Its mutex, which is taken after a key's, also
// guards every overlap and every Request's record.
type tally struct {
	expectsLosses bool

	mu          sync.Mutex
	losses      []Loss
	pending     []*overlap // oldest first
	counts      map[result.Cause]int64
	samples     map[result.Cause][]sample
	regressions int64
}

func (l *tally) add(v violation) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch known := v.earlier.overlap; {
	case !v.goodLeases:
		l.count(v)
	case !l.expectsLosses:
		if v.releasing != nil || v.released != nil {
			v.cause, v.earlier.overlap = result.ForeignRelease, foreignRelease
		}
		l.count(v)
	case known == nil:
		v.earlier.overlap = l.putOff(v)
	case known.judged:
		l.counts[known.cause]++
	default:
		known.count++
	}
}

func (l *tally) count(v violation) {
	l.counts[v.cause]++
	if len(l.samples[v.cause]) < samplesPerCause {
		l.samples[v.cause] = append(l.samples[v.cause], v.sample())
	}
}

func (l *tally) putOff(v violation) *overlap {
	if len(l.pending) == maxPending {
		l.judgeOldest()
	}
	o := &overlap{sample: v.sample(), earlierClaim: v.earlier.claim(v.at), laterClaim: v.later.claim(v.at), onlyIf: v.onlyIf, count: 1}
	l.pending = append(l.pending, o)
	return o
}

// judgeOldest prefers a loss that was seen to a release that is only suspect.
func (l *tally) judgeOldest() {
	o := l.pending[0]
	l.pending[0], l.pending = nil, l.pending[1:]
	// A releaser that was displaced for no known reason explains nothing.
	if o.releaser != nil && (o.onlyIf == nil || o.onlyIf.cause != result.Unexplained) {
		o.cause = result.ForeignRelease
	}
	for _, loss := range l.losses {
		if loss.displaced(o.key, o.earlierClaim, o.laterClaim) || loss.displaced(o.key, o.laterClaim, o.earlierClaim) {
			o.cause, o.fault = loss.Cause, loss.Fault
			break
		}
	}
	o.judged, o.onlyIf = true, nil
	l.counts[o.cause] += o.count
	if len(l.samples[o.cause]) < samplesPerCause {
		l.samples[o.cause] = append(l.samples[o.cause], o.sample)
	}
}

func (v violation) sample() sample {
	s := sample{key: v.later.index, at: v.at, cause: v.cause, earlier: v.earlier.evidence(v.at), later: v.later.evidence(v.at)}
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

func (l *tally) complete(h *Request, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*h.record = h.describe(now)
}

func (l *tally) regress() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.regressions++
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
	l := &c.tally
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.pending) > 0 {
		l.judgeOldest()
	}
	report := Report{Causes: map[result.Cause]int64{}, FenceRegressions: l.regressions}
	for _, cause := range result.Causes {
		report.Causes[cause] = l.counts[cause]
		report.Violations += l.counts[cause]
		for _, s := range l.samples[cause] {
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
