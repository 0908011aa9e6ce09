package workloads

import (
	"cmp"
	"context"
	"slices"
	"sync"
)

// memory is the default Store. It allocates nothing for an order of one item.
type memory struct {
	inventory Inventory
	shelves   []shelf
}

type shelf struct {
	mu         sync.Mutex
	left, sold int64
	fence      uint64 // the highest token seen
}

// Memory returns a Store in this process. None of its calls can fail.
func Memory(inventory Inventory) Store {
	m := &memory{inventory: inventory, shelves: make([]shelf, inventory.Items)}
	for i := range m.shelves {
		m.shelves[i].left = inventory.Units
	}
	return m
}

func (m *memory) Begin(_ context.Context, order *Order) (Transaction, error) {
	soldOut := false
	for i := range order.Items {
		item := &order.Items[i]
		s := &m.shelves[item.Key]
		s.mu.Lock()
		s.fence = max(s.fence, item.Fence)
		item.shelf, item.Left = s, s.left
		s.mu.Unlock()
		soldOut = soldOut || m.inventory.Lacks(item.Left)
	}
	if soldOut {
		return nil, ErrSoldOut
	}
	return (*memorySale)(order), nil
}

type memorySale Order

func (sale *memorySale) Commit(context.Context) (err error) {
	items := sale.Items
	lockShelves(items)
	for i := range items {
		if items[i].Fence < items[i].shelf.fence {
			err = ErrStale
		}
	}
	for i := range items {
		s := items[i].shelf
		if err == nil {
			s.left = items[i].Left - 1
			s.sold++
		}
		s.mu.Unlock()
	}
	return err
}

func (*memorySale) Rollback(context.Context) error { return nil }

func (m *memory) Decrement(_ context.Context, order *Order) (err error) {
	items := order.Items
	for i := range items {
		items[i].shelf = &m.shelves[items[i].Key]
	}
	lockShelves(items)
	for i := range items {
		if m.inventory.Lacks(items[i].shelf.left) {
			err = ErrSoldOut
		}
	}
	for i := range items {
		s := items[i].shelf
		if err == nil {
			s.left--
			s.sold++
		}
		s.mu.Unlock()
	}
	return err
}

// lockShelves goes by key, so that the store itself cannot deadlock.
func lockShelves(items []Item) {
	if len(items) > 1 {
		items = slices.SortedFunc(slices.Values(items), func(a, b Item) int { return cmp.Compare(a.Key, b.Key) })
	}
	for i := range items {
		items[i].shelf.mu.Lock()
	}
}

func (m *memory) Audit(context.Context) (audit Audit, _ error) {
	for i := range m.shelves {
		s := &m.shelves[i]
		s.mu.Lock()
		audit.Count(m.inventory, s.sold, s.left)
		s.mu.Unlock()
	}
	return audit, nil
}

func (*memory) CommitsInstantly() {}
func (*memory) Close() error      { return nil }
