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
