// Package corpus holds the locks on which the search is scored: sound locks of
// unlike designs, and the same designs with one step replaced by a flaw from a
// public bug report.
package corpus

import (
	"context"
	"slices"

	"github.com/lockbench/lockbench/lockimpl"
)

// Lock is a lock, and what a search should find in it.
type Lock struct {
	Name string
	// Kind is tokens, renewal, errors, expiry, waiting, fencing, replicas or
	// quorums. It is empty for a sound lock, as are Flaw, Source and Breaks.
	Kind string
	// Flaw is one sentence.
	Flaw string
	// Source is the URL of a public report of such a flaw.
	Source string
	// Breaks names the properties that the flaw is expected to break.
	Breaks   []string
	Topology lockimpl.Topology
	Open     lockimpl.Opener
}

// Practice returns the locks that were known while the search was written.
func Practice() []Lock {
	return slices.Concat(
		on(lockimpl.Single, setNXLocks()),
		on(lockimpl.Single, renewerLocks()),
		on(lockimpl.Single, waiterLocks()),
		on(lockimpl.Single, sortedSetLocks()),
		on(lockimpl.Independent, redLocks()),
		on(lockimpl.Sentinel, replicatedLocks()),
	)
}

func on(topology lockimpl.Topology, locks []Lock) []Lock {
	for i := range locks {
		locks[i].Topology = topology
	}
	return locks
}

// opener builds a sound design, and lets each flaw replace a step of it.
func opener[Design lockimpl.Locker](build func(lockimpl.Target) Design, flaws ...func(Design)) lockimpl.Opener {
	return func(_ context.Context, target lockimpl.Target) (lockimpl.Locker, error) {
		design := build(target)
		for _, flaw := range flaws {
			flaw(design)
		}
		return design, nil
	}
}
