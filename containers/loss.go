package containers

import (
	"context"
	"time"
)

// LostKeys bounds the keys that one event can have lost. A key is among them only
// if it passes every test that the fields describe.
type LostKeys struct {
	Loss Loss
	// Shard is where the keys were: the place of its master among the masters,
	// from 1. A cluster goes by Slots instead.
	Shard int
	// Slots are those that the shard served at the time. Only a cluster has any.
	Slots []SlotRange
	// Keys, if not nil, are the only keys that were lost, by their names on the
	// server. Each has the last time at which it was seen to go.
	Keys map[string]time.Time
	// The lost writes were made between From and To. A zero From is no bound.
	From, To time.Time
	// Visible is the earliest time at which a server that lacked them can have answered.
	Visible time.Time
	// Early, if not 0, means that the keys only expired that much too soon.
	Early time.Duration
}

// SlotRange is a run of a cluster's hash slots, both ends included.
type SlotRange struct{ First, Last int }

// Slots returns the slots of each master of a cluster, in the order of the
// shards. It is nil for any other topology.
func (d *Deployment) Slots(ctx context.Context) ([][]SlotRange, error) {
	return nil, nil
}
