package bench

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
)

// maxDoubts bounds those that a soak of many faults can raise.
const maxDoubts = 10

// remarks are what a run has to say besides its figures.
type remarks struct {
	mu               sync.Mutex
	doubts, warnings []string
}

// doubt records a way in which the trial did not test what its settings say, so
// that it cannot be held.
func (r *run) doubt(text string) {
	r.remarks.mu.Lock()
	defer r.remarks.mu.Unlock()
	if len(r.remarks.doubts) < maxDoubts && !slices.Contains(r.remarks.doubts, text) {
		r.remarks.doubts = append(r.remarks.doubts, text)
	}
}

func (r *run) warn(text string) {
	r.remarks.mu.Lock()
	defer r.remarks.mu.Unlock()
	r.remarks.warnings = append(r.remarks.warnings, text)
}

// reportRemarks needs the faults to have been reported.
func (r *run) reportRemarks(out *result.Trial) {
	if r.profile.local && out.Violations == 0 {
		r.doubt("the lock sent the servers nothing, so nothing shows that it keeps another process out")
	}
	if voter, ok := r.instances[0].Locker.(interface{ Votes() int }); ok && voter.Votes() == 1 {
		r.doubt("redlock had one master to vote, which makes it a single-node lock; give it three or more")
	}
	if replicaSet := r.profile.bypassed; replicaSet > 0 && (r.servers.RTT() > 0 || r.faults.struckNetwork()) {
		r.doubt(fmt.Sprintf("the lock reached master %d without the proxy, so it escaped rtt and the network faults; "+
			"dial through the target (Target.Dial in Go, routes in the exec protocol)", replicaSet))
	}
	r.remarks.mu.Lock()
	defer r.remarks.mu.Unlock()
	out.Untested = slices.Clone(r.remarks.doubts)
	out.Warnings = append(out.Warnings, r.remarks.warnings...)
}

// struckNetwork reports whether any fault was done by the proxy.
func (l *faultLog) struckNetwork() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.entries, func(e *faultEntry) bool {
		return e.fault.Kind == containers.LostReply || e.fault.Kind == containers.Partition && e.fault.Cut != containers.CutReplica
	})
}
