package bench

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// faultLog records the faults of a run, and is where clients meet the faults
// that strike holders.
type faultLog struct {
	// These say whether there may be offers, or orphans. Clients read them on every
	// cycle, and take the mutex only if one is set.
	offered, orphaned atomic.Bool
	// inForce counts the scheduled server faults that have struck and not healed.
	inForce atomic.Int32

	mu      sync.Mutex
	entries []*faultEntry
	strikes []*Strike
	offers  []*holderStrike
	orphans map[int][]*faultEntry // by key: crashes that no grant has followed
}

type faultEntry struct {
	log    *faultLog
	number int // from 1
	fault  Fault
	record result.Fault
	// recoveredMS is when the servers had recovered from it. An outage that begins
	// later is not this fault's.
	recoveredMS float64
}

func (l *faultLog) add(fault Fault, now time.Duration) *faultEntry {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := &faultEntry{log: l, number: len(l.entries) + 1, fault: fault, record: result.Fault{
		Kind: string(fault.Kind), Spec: fault.String(), Node: fault.Node,
		AtMS: result.MS(now), HealedMS: result.MS(now), Evidence: "the trial ended while it was in force",
	}}
	l.entries = append(l.entries, e)
	return e
}

// count is how many faults have struck, or were due to.
func (l *faultLog) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.entries)
}

// miss records why the fault did not take effect.
func (e *faultEntry) miss(why string) {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	e.record.Evidence = why
}

// tookElsewhere counts a fault on several nodes as having taken effect on this one too.
func (e *faultEntry) tookElsewhere() {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	if !e.record.TookEffect {
		e.record.TookEffect = true
		e.record.Evidence += " It took effect on another node."
	}
}

// lasted records the For of a script's fault, which is known only when it is healed.
func (e *faultEntry) lasted(d time.Duration) {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	e.fault.For = d.Round(time.Millisecond)
	e.record.Spec = e.fault.String()
}

// recordEffect completes the record of a server fault, and tells the checker what it lost.
func (r *run) recordEffect(e *faultEntry, effect containers.Effect, holdsHit int64) {
	for _, lost := range effect.Lost {
		r.checker.Lose(r.lossOf(lost, e.number))
	}
	e.close(effect, r.epoch, holdsHit)
}

func (e *faultEntry) close(effect containers.Effect, epoch time.Time, holdsHit int64) {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	r := &e.record
	e.recoveredMS = result.MS(time.Since(epoch))
	r.AtMS, r.HealedMS = result.MS(effect.Struck.Sub(epoch)), e.recoveredMS
	if !effect.Undone.IsZero() {
		r.HealedMS = result.MS(effect.Undone.Sub(epoch))
	}
	if r.Noticed {
		e.recoveredMS = max(r.AtMS, result.MS(effect.Undone.Sub(epoch)))
		r.HealedMS = e.recoveredMS
	}
	r.TookEffect, r.Evidence, r.Emulated = effect.Took, effect.Evidence, effect.Emulated
	r.Lost, r.LossWindowMS, r.HoldsHit = result.Cause(effect.Loss), result.MS(effect.LossWindow), holdsHit
}

func (e *faultEntry) closeInHolder(now time.Duration, evidence string) {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	e.record.HealedMS, e.record.TookEffect, e.record.Evidence, e.record.HoldsHit = result.MS(now), true, evidence, 1
}

func (l *faultLog) track(strike *Strike) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strikes = append(l.strikes, strike)
}

// healAll heals whatever is still in force, the latest first. It waits for a
// healing that is under way.
func (l *faultLog) healAll() (err error) {
	l.mu.Lock()
	strikes := slices.Clone(l.strikes)
	l.mu.Unlock()
	for _, strike := range slices.Backward(strikes) {
		err = errors.Join(err, strike.Heal())
	}
	return err
}

// orphan starts timing how long a crashed holder blocks its key.
func (l *faultLog) orphan(key int, crash *faultEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.orphans == nil {
		l.orphans = map[int][]*faultEntry{}
	}
	l.orphans[key] = append(l.orphans[key], crash)
	l.orphaned.Store(true)
}

func (l *faultLog) noteGrant(key int, at time.Duration) {
	if l.orphaned.Load() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, crash := range l.orphans[key] {
			crash.record.RecoveryMS = max(0, result.MS(at)-crash.record.AtMS)
		}
		delete(l.orphans, key)
		l.orphaned.Store(len(l.orphans) > 0)
	}
}

// struckNetwork reports whether any fault was done by the proxy.
func (l *faultLog) struckNetwork() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.entries, func(e *faultEntry) bool { return e.fault.InNetwork() })
}

// report fills in the faults of a run that ends now. outages do not overlap.
func (l *faultLog) report(out *result.Trial, outages []outage, now time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, crashes := range l.orphans {
		for _, crash := range crashes {
			crash.record.RecoveryMS = result.MS(now) - crash.record.AtMS
			crash.record.Evidence += "; nobody got the key again before the trial ended"
			out.Unrecovered = true
		}
	}
	for _, e := range l.entries {
		record := e.record
		for _, outage := range outages {
			start, end := result.MS(outage.from), result.MS(outage.to)
			if !e.fault.InHolder() && end > record.AtMS && start < e.recoveredMS {
				record.RecoveryMS = end - record.AtMS
			}
		}
		out.Faults = append(out.Faults, record)
		out.Exposure.Struck = min(out.Exposure.Struck+record.HoldsHit, max(out.Exposure.Grants, out.Exposure.Challenges))
		out.RecoveryMS = max(out.RecoveryMS, record.RecoveryMS)
	}
}

// notice records something that was done to the servers from outside, such as a
// "failover". node counts from 1. Call it only once the epoch is set.
func (r *run) notice(kind string, node int, effect containers.Effect) {
	entry := r.faults.add(Fault{Fault: containers.Fault{Kind: containers.FaultKind(kind), Node: node}}, r.now())
	entry.record.Spec, entry.record.Noticed = "", true
	r.recordEffect(entry, effect, 0)
}
