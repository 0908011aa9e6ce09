package workloads

import "sync"

// Stock is what the locks protect: one item for each key. A sale reads how many
// are left, works, and writes back one fewer, so two holders at once lose an
// update and the item is oversold. It is safe for concurrent use.
type Stock struct{ items []item }

type item struct {
	mu    sync.Mutex
	left  int64 // counts down from 0: the stock never runs out
	sold  int64
	fence uint64 // the highest token seen
}

// Sale is an item's count as one holder read it.
type Sale struct {
	item  *item
	left  int64
	fence uint64
}

// NewStock has one item for each key.
func NewStock(keys int) *Stock { return &Stock{items: make([]item, keys)} }

// Begin reads an item. fence is the holder's fencing token, or 0.
func (s *Stock) Begin(key int, fence uint64) Sale {
	it := &s.items[key]
	it.mu.Lock()
	defer it.mu.Unlock()
	it.fence = max(it.fence, fence)
	return Sale{it, it.left, fence}
}

// Commit writes the item back. It reports false, and sells nothing, if the
// stock has seen a higher fencing token.
func (s Sale) Commit() bool {
	it := s.item
	it.mu.Lock()
	defer it.mu.Unlock()
	if s.fence < it.fence {
		return false
	}
	it.left = s.left - 1
	it.sold++
	return true
}

// Oversold is how many more units were sold than left the stock.
func (s *Stock) Oversold() (units int64) {
	for i := range s.items {
		it := &s.items[i]
		it.mu.Lock()
		units += it.sold + it.left
		it.mu.Unlock()
	}
	return units
}
