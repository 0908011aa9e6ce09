package containers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/internal/admin"
)

// LostKeys bounds the keys that one event can have lost. A key is among them only
// if it passes every test that the fields describe.
type LostKeys struct {
	Loss Loss
	// ReplicaSet is where the keys were: the place of its master among the masters,
	// from 1. A cluster goes by Slots instead.
	ReplicaSet int
	// Slots are those that the replica set served at the time. Only a cluster has any.
	Slots []SlotRange
	// Keys, if not nil, are the only keys that were lost, by their names on the
	// server. Each has the times at which it was seen to go, in order.
	Keys map[string][]time.Time
	// The lost writes were under way, from request to reply, at some time between
	// From and To. A zero From is no bound.
	From, To time.Time
	// Visible is the earliest time at which a server that lacked them can have answered.
	Visible time.Time
	// Early, if not 0, means that the keys only expired that much too soon.
	Early time.Duration
}

// SlotRange is a run of a cluster's hash slots, both ends included.
type SlotRange struct{ First, Last int }

// Slots returns the slots of each master of a cluster, in the order of the
// replica sets. It is nil for any other topology.
func (d *Deployment) Slots(ctx context.Context) ([][]SlotRange, error) {
	if !d.config.Topology.HasSlots() {
		return nil, nil
	}
	masters, err := d.topology.masters(ctx)
	if err != nil {
		return nil, err
	}
	// A master knows its own slots best. The others speak for one that is down.
	served := make([][]SlotRange, len(masters))
	for i, master := range masters {
		served[i], err = slotsOf(ctx, master, upOnly(append([]*node{master}, d.nodes...)))
		if err != nil {
			return nil, fmt.Errorf("ask for the slots of %s: %w", master.name, err)
		}
	}
	return served, nil
}

// slotsOf returns master's slots as the first node that answers has them.
func slotsOf(ctx context.Context, master *node, asked []*node) ([]SlotRange, error) {
	errs := []error{errors.New("no node answers")}
	for _, n := range asked {
		ranges, err := admin.SlotTable(ctx, n.admin)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		var served []SlotRange
		for _, r := range ranges {
			if r.Nodes[0].Addr == master.announced {
				served = append(served, SlotRange{r.Start, r.End})
			}
		}
		return served, nil
	}
	return nil, errors.Join(errs...)
}

// lostOn returns a loss that is bounded only by its replica set.
func (d *Deployment) lostOn(s *replicaSet, loss Loss) LostKeys {
	lost := LostKeys{Loss: loss, ReplicaSet: s.index + 1}
	if c, ok := d.topology.(cluster); ok {
		lost.Slots = []SlotRange{c.home(s)}
	}
	return lost
}
