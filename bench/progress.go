package bench

import (
	"sync"
	"time"
)

// Progress is how a load has gone so far.
type Progress struct {
	// Grants, Errors and Violations include the warm-up. Errors counts the attempts
	// and releases that failed; finding the lock busy is no failure.
	Grants, Errors, Violations int64
	// P99MS is of the waits since the warm-up. It is 0 if there have been none.
	P99MS float64
	// Faults counts those that have struck.
	Faults int
}

// reportProgress calls OnProgress each second, until stop has returned.
func (r *run) reportProgress() (stop func()) {
	if r.OnProgress == nil {
		return func() {}
	}
	stopping := make(chan struct{})
	var reporting sync.WaitGroup
	reporting.Go(func() {
		tick := time.NewTicker(time.Second)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				r.OnProgress(r.progress())
			case <-stopping:
				return
			}
		}
	})
	return func() {
		close(stopping)
		reporting.Wait()
	}
}

func (r *run) progress() Progress {
	p := Progress{Errors: r.failures.Load(), Violations: r.checker.Violations(), P99MS: r.recorder.p99(), Faults: r.faults.count()}
	for _, c := range r.workers() {
		p.Grants += c.opened.Load()
	}
	return p
}
