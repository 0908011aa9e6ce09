package check

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
)

// samplesPerCause bounds the evidence.
const samplesPerCause = 3

// violation is an overlap, with its cause as far as the holds can show it.
type violation struct {
	earlier, later *Hold
	cause          result.Cause
	since, at      time.Duration // the key was lost between these

	// The culprit of a foreign release, whose release is in flight or done.
	releasing *Hold
	released  *result.Hold
}

// suspects is what may explain a violation. Whether a fault lost any keys is
// known only once it has healed, so violations are tallied by their suspects
// and judged at the end.
type suspects struct {
	faults [4]int // the latest, by their number; 0 for none
	cause  result.Cause
}

type tally struct {
	count   int64
	samples []sample
}

type sample struct {
	key                      int
	at                       time.Duration
	earlier, later, releaser *result.Hold
}

type disturbance struct {
	fault int
	to    time.Duration // when the servers had recovered
	lost  result.Cause
}

// ledger counts the violations. Its mutex, which is taken after a key's, also
// guards every Hold's record.
type ledger struct {
	mu           sync.Mutex
	disturbances []*disturbance
	tallies      map[suspects]*tally
	regressions  int64
}

// Disturb notes that a fault, numbered from 1, is about to strike the servers.
// Call settled once they have recovered, with the way in which they were seen to
// lose keys, or "". Only a fault that lost keys can be a violation's cause.
func (c *Checker) Disturb(fault int) (settled func(lost result.Cause)) {
	l := &c.ledger
	d := &disturbance{fault: fault, to: math.MaxInt64}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.disturbances = append(l.disturbances, d)
	return func(lost result.Cause) {
		l.mu.Lock()
		defer l.mu.Unlock()
		d.to, d.lost = c.config.Now(), lost
	}
}

// add reports whether a fault is among the suspects.
func (l *ledger) add(v violation) (faulted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := suspects{cause: v.cause}
	if v.cause != result.LeaseOverrun {
		n := 0
		for _, d := range slices.Backward(l.disturbances) {
			if cleared := d.to != math.MaxInt64 && d.lost == ""; n < len(s.faults) && d.to >= v.since && !cleared {
				s.faults[n] = d.fault
				n++
			}
		}
	}
	t := l.tallies[s]
	if t == nil {
		t = new(tally)
		l.tallies[s] = t
	}
	if t.count++; len(t.samples) < samplesPerCause {
		t.samples = append(t.samples, v.sample())
	}
	return s.faults[0] != 0
}

func (v violation) sample() sample {
	s := sample{key: v.later.index, at: v.at, earlier: v.earlier.evidence(v.at), later: v.later.evidence(v.at)}
	if v.releasing != nil {
		s.releaser = v.releasing.evidence(v.at)
	} else if v.released != nil {
		s.releaser = new(*v.released)
	}
	return s
}

// evidence returns the hold's record, which complete brings up to date.
func (h *Hold) evidence(now time.Duration) *result.Hold {
	if h.record == nil {
		h.record = new(h.describe(now))
	}
	return h.record
}

func (l *ledger) complete(h *Hold, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	*h.record = h.describe(now)
}

func (l *ledger) regress() {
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

// Report judges what has been seen so far.
func (c *Checker) Report() Report {
	l := &c.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	report := Report{Causes: map[result.Cause]int64{}, FenceRegressions: l.regressions}
	for _, cause := range result.Causes {
		report.Causes[cause] = 0
	}
	var all []result.Violation
	for suspects, t := range l.tallies {
		cause, fault := l.judge(suspects)
		report.Violations += t.count
		report.Causes[cause] += t.count
		for _, s := range t.samples {
			v := result.Violation{
				Key: c.config.KeyName(s.key), AtMS: result.MS(s.at), Cause: cause, Fault: fault,
				Earlier: *s.earlier, Later: *s.later,
			}
			if cause == result.ForeignRelease {
				v.Releaser = new(*s.releaser)
			}
			all = append(all, v)
		}
	}
	slices.SortFunc(all, func(a, b result.Violation) int { return cmp.Compare(a.AtMS, b.AtMS) })
	kept := map[result.Cause]int{}
	for _, v := range all {
		if kept[v.Cause]++; kept[v.Cause] <= samplesPerCause {
			report.Evidence = append(report.Evidence, v)
		}
	}
	return report
}

// judge prefers a loss that was seen to a release that is only suspect.
func (l *ledger) judge(s suspects) (cause result.Cause, fault int) {
	for _, d := range slices.Backward(l.disturbances) {
		if d.lost != "" && slices.Contains(s.faults[:], d.fault) {
			return d.lost, d.fault
		}
	}
	return s.cause, 0
}
