package bench

import (
	"fmt"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/bench/result"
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
	if r.profile.works && r.profile.empty() {
		r.remarkOnMissingKeys(out.Violations > 0)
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

// remarkOnMissingKeys is for a lock that had no key under the name that it was given.
func (r *run) remarkOnMissingKeys(violated bool) {
	const seen, fix = "no server had a key with the lock's name in it", "keep the given key in the name of every key"
	disturbed := r.servers.RTT() > 0 || len(r.witnesses.holders) > 0
	sentCommands := r.profile.cost.commands > 0
	switch {
	case violated:
		if sentCommands {
			r.warn(seen + ", so no violation can be put down to a lost key")
		}
	case !sentCommands:
		r.doubt(seen + ", and it was seen to send no command, so nothing shows that it keeps another host out; " + fix)
	case disturbed:
		r.doubt(seen + ", so nothing shows that rtt or a fault reached it; " + fix)
	default:
		r.warn(seen + ", so its keys cannot be found or removed; " + fix)
	}
}
