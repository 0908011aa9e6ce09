package bench

import (
	"errors"
	"math"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/workloads"
)

const (
	// A window has at most maxIntervals, so that a long run's results stay small.
	maxIntervals = 60
	minInterval  = 100 * time.Millisecond

	// flushPeriod is how long a busy client keeps a sample to itself, so that
	// progress is up to date under a slow load too.
	flushPeriod = 250 * time.Millisecond

	trialDigits    = 3
	intervalDigits = 2
)

// sample is one request that has ended.
type sample struct {
	// at is when it was granted or given up.
	arrived, started, at time.Duration
	// lag and release are negative if there was none.
	lag, hold, release               time.Duration
	granted, violation, neverStarted bool
}

// journal is one goroutine's share of the record. It hands samples over in
// batches, so that clients seldom meet at the recorder's mutex.
type journal struct {
	recorder *recorder
	client   int // from 0; -1 for the dispatcher
	samples  [32]sample
	n        int
	flushBy  time.Duration
	counts
}

type counts struct {
	attempts                                 result.Attempts
	contended, tokens, fencedOff, leasesLost int64
	cutShort, overrunsCut                    int64 // holds
	turnedAway, renewed                      int64
	lastSale                                 time.Duration
	lastError                                error
}

// add drops the requests that ended in the warm-up. One that only began there
// is kept, with its whole wait.
func (j *journal) add(s *sample) {
	if s.at < 0 {
		return
	}
	j.samples[j.n] = *s
	j.n++
	if j.n == len(j.samples) || s.at >= j.flushBy {
		j.flushBy = s.at + flushPeriod
		j.flush()
	}
}

func (j *journal) flush() {
	r := j.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range j.samples[:j.n] {
		r.record(j.client, &j.samples[i])
	}
	j.n = 0
}

func (j *journal) close() {
	j.flush()
	r := j.recorder
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts.Add(j.attempts)
	r.contended += j.contended
	r.tokens += j.tokens
	r.renewed += j.renewed
	r.cutShort += j.cutShort
	r.overrunsCut += j.overrunsCut
	r.fencedOff += j.fencedOff
	r.leasesLost += j.leasesLost
	r.turnedAway += j.turnedAway
	r.lastSale = max(r.lastSale, j.lastSale)
	if j.lastError != nil {
		r.lastError = j.lastError
	}
	j.counts = counts{}
}

// phases are the histograms of a span of time.
type phases struct {
	acquire, hold, release *result.Histogram
	grants, violations     int64
	arrivals               int64 // counted only under stages
}

func newPhases(digits int) phases {
	return phases{acquire: result.NewHistogram(digits), hold: result.NewHistogram(digits), release: result.NewHistogram(digits)}
}

func (p *phases) record(s *sample, inWindow bool) {
	p.acquire.Record(s.at - s.arrived)
	if !s.granted {
		return
	}
	p.hold.Record(s.hold)
	if s.release >= 0 {
		p.release.Record(s.release)
	}
	if inWindow {
		p.grants++
	}
	if s.violation {
		p.violations++
	}
}

// recorder keeps the measurements of a run, in constant memory.
type recorder struct {
	window time.Duration

	mu           sync.Mutex
	total        phases
	service, lag *result.Histogram // of an open loop
	intervals    []phases
	width        time.Duration // of an interval
	grants       []int64       // of each client
	stages       *stageLog     // nil unless the rate has stages
	counts
}

func newRecorder(load workloads.Load, scripted bool) *recorder {
	r := &recorder{window: math.MaxInt64, total: newPhases(trialDigits), grants: make([]int64, load.Clients)}
	if scripted {
		return r
	}
	r.window = load.Duration
	n := min(max(1, load.Duration/minInterval), maxIntervals)
	r.width = (load.Duration + n - 1) / n
	for range n {
		r.intervals = append(r.intervals, newPhases(intervalDigits))
	}
	if len(load.Stages) > 0 {
		r.stages = newStageLog(load.Stages)
	}
	if load.Open() {
		r.service, r.lag = result.NewHistogram(trialDigits), result.NewHistogram(trialDigits)
	}
	return r
}

func (r *recorder) record(client int, s *sample) {
	inWindow := s.at < r.window
	r.total.record(s, inWindow)
	if s.granted && inWindow {
		r.grants[client]++
	}
	if r.intervals != nil {
		r.interval(s.at).record(s, inWindow)
	}
	if r.stages != nil {
		r.stages.record(s)
		if s.arrived >= 0 {
			r.interval(s.arrived).arrivals++
		}
	}
	if r.service != nil && !s.neverStarted {
		r.service.Record(s.at - s.started)
		if s.lag >= 0 {
			r.lag.Record(s.lag)
		}
	}
}

// interval is the one that has a time, or else the last.
func (r *recorder) interval(at time.Duration) *phases {
	return &r.intervals[min(int(at/r.width), len(r.intervals)-1)]
}

// p99 is that of the waits so far, in milliseconds.
func (r *recorder) p99() float64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.total.acquire.Percentile(99)
}

// lastSaleAt is 0 if the clients that have left made none after the warm-up.
func (r *recorder) lastSaleAt() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.lastSale
}

// report fills in out for a window that lasted for elapsed, and returns the
// last error that a client met.
func (r *recorder) report(out *result.Trial, elapsed time.Duration) (lastError string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	summarise := func(h *result.Histogram) result.Latency {
		if h == nil {
			return result.Latency{}
		}
		latency, failure := h.Latency()
		err = errors.Join(err, failure)
		return latency
	}
	out.Seconds, out.Grants, out.Fairness = elapsed.Seconds(), r.total.grants, stats.Fairness(r.grants)
	out.GrantsPerSecond = stats.Ratio(float64(out.Grants), out.Seconds)
	out.Acquire, out.Hold, out.Release = summarise(r.total.acquire), summarise(r.total.hold), summarise(r.total.release)
	out.Service, out.Lag = summarise(r.service), summarise(r.lag)
	out.Attempts, out.Exposure.Contended, out.FencedOff, out.LeasesLost = r.attempts, r.contended, r.fencedOff, r.leasesLost
	out.Exposure.Tokens, out.Exposure.Renewed, out.TurnedAway = r.tokens, r.renewed, r.turnedAway
	out.HoldsCut, out.OverrunsCut = r.cutShort, r.overrunsCut
	for i, p := range r.intervals {
		start := time.Duration(i) * r.width
		if start >= elapsed {
			break
		}
		end := min(start+r.width, elapsed)
		out.Intervals = append(out.Intervals, result.Interval{
			StartMS: result.MS(start), EndMS: result.MS(end), Violations: p.violations, Arrivals: p.arrivals,
			Grants: p.grants, GrantsPerSecond: stats.Ratio(float64(p.grants), (end - start).Seconds()),
			Acquire: summarise(p.acquire), Hold: summarise(p.hold), Release: summarise(p.release),
		})
	}
	if r.stages != nil {
		r.stages.report(out, r.width, summarise)
	}
	if r.lastError != nil {
		lastError = r.lastError.Error()
	}
	return lastError, err
}
