package workloads

import "fmt"

// MaxShards bounds the generators of one load.
const MaxShards = 1000

// Share is the part of a load that one generator of several makes. Index counts
// from 1. The zero value is the whole.
type Share struct{ Index, Count int }

// of is this shard's part of a number of things. The first shards get the remainder.
func (s Share) of(things int) int { return (things + s.Count - s.Index) / s.Count }

// phase is how far into its first gap a shard's constant arrivals begin, so that
// those of all shards fall where one generator would have put them.
func (s Share) phase() float64 { return float64(max(0, s.Index-1)) / float64(max(1, s.Count)) }

// Divide returns a share of the rate, clients, instances and keys, with random
// streams of its own. If any shard would go without, it fails for all alike.
func (l Load) Divide(s Share) (Load, error) {
	if s.Index < 1 || s.Index > s.Count || s.Count > MaxShards {
		return l, fmt.Errorf("there is no shard %d of %d: they count from 1, to at most %d", s.Index, s.Count, MaxShards)
	}
	l = l.WithDefaults()
	switch {
	case l.Clients < s.Count:
		return l, fmt.Errorf("%d shards need at least as many clients, not %d", s.Count, l.Clients)
	case l.Instances < s.Count:
		return l, fmt.Errorf("%d shards need at least as many instances, not %d", s.Count, l.Instances)
	case !l.Keys.Own && l.Keys.Count < s.Count:
		return l, fmt.Errorf("%d shards need at least as many keys, not %d: shards never share a key", s.Count, l.Keys.Count)
	case !l.Keys.Own && l.Keys.Count/s.Count < l.KeysPerRequest:
		return l, fmt.Errorf("%d shards need at least %d keys for keys-per-request %d: shards never share a key", s.Count, s.Count*l.KeysPerRequest, l.KeysPerRequest)
	}
	l.Clients, l.Instances, l.Keys.Count = s.of(l.Clients), s.of(l.Instances), s.of(l.Keys.Count)
	l.Rate /= float64(s.Count)
	l.Stages = l.Stages.divided(s.Count)
	l.share = s
	return l, nil
}
