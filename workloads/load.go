// Package workloads describes what clients do: when they arrive, which key
// they want, how long they hold it, how they wait, and the store that they sell
// from. A load is arithmetic on a seeded source; nothing here sleeps.
package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Limits, well above real use, past which a load is refused.
const (
	MaxClients   = 100_000
	MaxInstances = 1_000
	MaxKeys      = 10_000_000
	MaxRate      = 5_000_000
	MaxSkew      = 10
	MaxDuration  = 7 * 24 * time.Hour

	MaxStock          = 1_000_000_000
	MaxKeysPerRequest = 32
)

// Load is the work of one trial. Zero fields take the defaults of WithDefaults.
type Load struct {
	// Clients are the workers. They are dealt in turn to the Instances, each of
	// which is one lock client with its own connections.
	Clients, Instances int
	Keys               Keys
	Hold               HoldTime
	TTL                time.Duration

	// KeysPerRequest are locked one after another, in KeyOrder, and sold together.
	KeysPerRequest int
	KeyOrder       KeyOrder
	// Stock is the units of each key; 0 is unlimited. The sale of a finite stock
	// opens when the warm-up ends.
	Stock  int64
	Commit Commit

	// Rate is arrivals a second. Stages, in its place, vary it and set Duration. With
	// neither the loop is closed: each client asks again as soon as it has released.
	Rate     float64
	Stages   Stages
	Arrivals Arrivals

	// Timeout is how long a request waits for its lock, from its arrival.
	Timeout time.Duration
	Waiting Waiting
	// RetryDelay is Poll's period, and the start of Backoff.
	RetryDelay time.Duration

	Warmup, Duration time.Duration
	Seed             int64

	share Share // set by Divide
}

// WithDefaults fills in what is zero. The default keys are shared, so that a
// broken lock is caught unless the user asks for keys that cannot show it.
func (l Load) WithDefaults() Load {
	l.Clients = cmp.Or(l.Clients, 64)
	l.Instances = cmp.Or(l.Instances, 1)
	if !l.Keys.Own {
		l.Keys.Count = cmp.Or(l.Keys.Count, 1000)
	}
	l.TTL = cmp.Or(l.TTL, 10*time.Second)
	l.Arrivals = cmp.Or(l.Arrivals, Constant)
	l.Timeout = cmp.Or(l.Timeout, 5*time.Second)
	l.Waiting = cmp.Or(l.Waiting, Backoff)
	l.RetryDelay = cmp.Or(l.RetryDelay, time.Millisecond)
	l.Duration = cmp.Or(l.Stages.Duration(), l.Duration, 2*time.Second)
	l.KeysPerRequest = cmp.Or(l.KeysPerRequest, 1)
	l.KeyOrder = cmp.Or(l.KeyOrder, Sorted)
	l.Commit = cmp.Or(l.Commit, BeforeRelease)
	return l
}

// Open reports whether arrivals keep to a schedule, whatever the lock does.
func (l Load) Open() bool { return l.Rate > 0 || len(l.Stages) > 0 }

// Check reports what is wrong with a load whose defaults are filled in.
func (l Load) Check() error {
	switch {
	case l.Clients < 1 || l.Clients > MaxClients:
		return fmt.Errorf("clients must be from 1 to %d, not %d", MaxClients, l.Clients)
	case l.Instances < 1 || l.Instances > MaxInstances:
		return fmt.Errorf("instances must be from 1 to %d, not %d", MaxInstances, l.Instances)
	case l.Instances > l.Clients:
		return fmt.Errorf("%d instances need at least as many clients, not %d", l.Instances, l.Clients)
	case !l.Keys.Own && (l.Keys.Count < 1 || l.Keys.Count > MaxKeys):
		return fmt.Errorf("keys must be own, or from 1 to %d, not %d", MaxKeys, l.Keys.Count)
	case !(l.Keys.Skew >= 0 && l.Keys.Skew <= MaxSkew):
		return fmt.Errorf("skew must be from 0 to %d, not %v", MaxSkew, l.Keys.Skew)
	case l.Keys.Own && l.Keys.Skew > 0:
		return errors.New("skew needs a number of keys, not own")
	case !(l.Rate >= 0 && l.Rate <= MaxRate):
		return fmt.Errorf("rate must be from 0 to %d a second, not %v", MaxRate, l.Rate)
	case l.Rate > 0 && len(l.Stages) > 0:
		return errors.New("a load has a rate or stages, not both")
	case !slices.Contains(AllArrivals, l.Arrivals):
		return fmt.Errorf("arrivals must be one of %v, not %q", AllArrivals, l.Arrivals)
	case !slices.Contains(AllWaiting, l.Waiting):
		return fmt.Errorf("waiting must be one of %v, not %q", AllWaiting, l.Waiting)
	case l.Hold.fixed < 0 || len(l.Hold.samples) > 0 && l.Hold.samples[0] < 0:
		return errors.New("hold cannot be negative")
	case l.TTL < time.Millisecond || l.TTL%time.Millisecond != 0:
		return fmt.Errorf("ttl must be whole milliseconds, from 1ms, not %v", l.TTL)
	case min(l.Timeout, l.RetryDelay, l.Duration, l.Warmup) < 0:
		return errors.New("timeout, retry-delay, duration and warmup cannot be negative")
	case max(l.TTL, l.Timeout, l.RetryDelay, l.Duration, l.Warmup) > MaxDuration:
		return fmt.Errorf("no duration can be over %v", MaxDuration)
	}
	return cmp.Or(l.Stages.check(), l.checkOrders())
}

func (l Load) checkOrders() error {
	switch {
	case l.Stock < 0 || l.Stock > MaxStock:
		return fmt.Errorf("stock must be from 1 to %d, or 0 for unlimited, not %d", MaxStock, l.Stock)
	case !slices.Contains(AllCommits, l.Commit):
		return fmt.Errorf("commit must be one of %v, not %q", AllCommits, l.Commit)
	case !slices.Contains(AllKeyOrders, l.KeyOrder):
		return fmt.Errorf("key-order must be one of %v, not %q", AllKeyOrders, l.KeyOrder)
	case l.KeysPerRequest < 1 || l.KeysPerRequest > MaxKeysPerRequest:
		return fmt.Errorf("keys-per-request must be from 1 to %d, not %d", MaxKeysPerRequest, l.KeysPerRequest)
	case l.KeysPerRequest > 1 && (l.Keys.Own || l.Keys.Count < l.KeysPerRequest):
		return fmt.Errorf("keys-per-request %d needs at least as many keys, not %v", l.KeysPerRequest, l.Keys)
	}
	return nil
}

// Source returns one of the load's independent random streams.
func (l Load) Source(stream int) *rand.Rand {
	// PCG's streams are alike if their seeds are, so spread them first.
	mix := rand.NewPCG(uint64(l.Seed)+uint64(l.share.Index)<<48, uint64(stream)*0x9e3779b97f4a7c15)
	return rand.New(rand.NewPCG(mix.Uint64(), mix.Uint64()))
}
