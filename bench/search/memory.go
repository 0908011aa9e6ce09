package search

import "runtime/metrics"

// memoryLimit is what a search may add to the process, in bytes. Lanes stop growing before
// it, which leaves room for the proofs.
const memoryLimit = 290 << 20

// memoryInUse is the heap at the next collection, and half the stacks, of which much is never touched.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/gc/heap/goal:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() + samples[1].Value.Uint64()/2)
}

func (s *searcher) memoryAdded() int64 { return memoryInUse() - s.memoryAtStart }
