package workloads

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
)

// Keys is the set of locks that clients choose from.
type Keys struct {
	// Own gives each client a key that nobody else wants.
	Own   bool
	Count int
	// Skew is Zipf's exponent: the nth key is wanted in proportion to 1/n^Skew.
	// 0 is uniform.
	Skew float64
}

func (k Keys) String() string {
	if k.Own {
		return "own"
	}
	return strconv.Itoa(k.Count)
}

// Picker chooses keys, which count from 0. It is safe for concurrent use.
type Picker struct {
	own   bool
	count int
	// cumulative has the running sum of the Zipf weights. math/rand's Zipf cannot
	// do exponents of 1 or less, and those are the usual ones.
	cumulative []float64
}

// Picker prepares the choice for a number of clients.
func (k Keys) Picker(clients int) *Picker {
	if k.Own {
		return &Picker{own: true, count: clients}
	}
	p := &Picker{count: k.Count}
	if k.Skew > 0 {
		p.cumulative = make([]float64, k.Count)
		sum := 0.0
		for i := range p.cumulative {
			sum += math.Pow(float64(i+1), -k.Skew)
			p.cumulative[i] = sum
		}
	}
	return p
}

// Count is the number of keys.
func (p *Picker) Count() int { return p.count }

// Pick returns the next key of a client, which counts from 0.
func (p *Picker) Pick(client int, source *rand.Rand) int {
	switch {
	case p.own:
		return client
	case p.cumulative == nil:
		return source.IntN(p.count)
	}
	key, _ := slices.BinarySearch(p.cumulative, source.Float64()*p.cumulative[p.count-1])
	return key
}

// KeyOrder is the order in which a request locks its keys.
type KeyOrder string

// The orders.
const (
	Sorted KeyOrder = "sorted"
	// Random lets two requests each hold a key that the other waits for.
	Random KeyOrder = "random"
)

// AllKeyOrders lists the orders.
var AllKeyOrders = []KeyOrder{Sorted, Random}

// redraws is how often a key that a request already has is drawn again. After that
// the next free one is taken, or a steep skew could keep the draw going for ever.
const redraws = 8

// PickSeveral fills keys with different ones, of which there must be enough.
func (p *Picker) PickSeveral(keys []int, order KeyOrder, source *rand.Rand) {
	for i := range keys {
		keys[i] = p.Pick(0, source)
		for n := 0; slices.Contains(keys[:i], keys[i]); n++ {
			if n < redraws {
				keys[i] = p.Pick(0, source)
			} else {
				keys[i] = (keys[i] + 1) % p.count
			}
		}
	}
	if order == Sorted {
		slices.Sort(keys)
		return
	}
	source.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
}
