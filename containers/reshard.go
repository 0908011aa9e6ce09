package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
)

// Reshard moves some of a cluster master's slots, with their keys, to another.
const Reshard FaultKind = "reshard"

// reshardSlots is how many slots a Reshard moves. Each one that changes owner is
// announced to every node, so more would make healing take seconds.
const reshardSlots = 128

// reshard moves slots to the next replica set. Half arrive at once, so that clients
// meet MOVED. The others give up their keys but stay in migration until the
// fault is healed, so that clients meet ASK. Healing moves them all back.
func (a *ActiveFault) reshard(ctx context.Context, n *node, f Fault) error {
	c := cluster{a.d}
	from, to := n.replicaSet, a.d.replicaSets[(n.replicaSet.index+1)%len(a.d.replicaSets)]
	out := &migration{cluster: c, from: from, to: to}
	source, target, err := out.ends(ctx)
	if err != nil {
		a.missed("%v", err)
		return nil
	}
	chosen, err := c.chooseSlots(ctx, source, f.pattern())
	if err != nil {
		return err
	}
	before, err := source.info(ctx)
	if err != nil {
		return err
	}
	record := a.d.reshards.begin(from, to, chosen)
	if record == nil {
		a.missed("another reshard was under way")
		return nil
	}
	a.needsRecovery = true
	var handedOver []int
	var migrating []SlotRange
	for i, slot := range chosen {
		if i%2 == 1 {
			handedOver = append(handedOver, slot)
		} else {
			migrating = append(migrating, SlotRange{slot, slot})
		}
	}
	a.undo = append(a.undo, func(ctx context.Context) error {
		// A migration cannot be turned round until it is complete.
		if err := out.run(ctx, chosen, chosen); err != nil {
			return err
		}
		asks, moves := redirectionsSince(ctx, source, before)
		a.update(func(e *Effect) {
			e.Took = out.keys+asks+moves > 0
			e.Evidence += fmt.Sprintf("; %s answered ASK %s and MOVED %s", source.name, counted(asks, "time"), counted(moves, "time"))
		})
		back := &migration{cluster: c, from: to, to: from}
		if err := back.run(ctx, chosen, chosen); err != nil {
			return err
		}
		a.d.reshards.end(record)
		return nil
	})
	if err := out.run(ctx, chosen, handedOver); err != nil {
		return err
	}
	a.update(func(e *Effect) {
		e.Migrating = migrating
		e.Struck, e.ForFrom, e.Took = record.began, time.Now(), out.keys > 0
		e.Evidence = fmt.Sprintf("%d slots with %s moved from %s to %s", len(chosen), counted(out.keys, "key"), source.name, target.name)
	})
	return nil
}

// chooseSlots puts first the slots that hold lock keys, and waits up to keyWait
// for one. It spares the first slot, by which the master is found, and the canary's.
func (c cluster) chooseSlots(ctx context.Context, master *node, pattern string) ([]int, error) {
	var keys []string
	giveUp := time.Now().Add(keyWait)
	err := await(ctx, func(ctx context.Context) error {
		keys = master.admin.Keys(ctx, pattern).Val() // A node that has gone down fails the next step.
		if len(keys) == 0 && time.Now().Before(giveUp) {
			return errors.New("no lock is held")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	pipe := master.admin.Pipeline()
	canary := pipe.ClusterKeySlot(ctx, master.replicaSet.canaryKey())
	var locks []*redis.IntCmd
	for _, key := range keys[:min(len(keys), reshardSlots)] {
		locks = append(locks, pipe.ClusterKeySlot(ctx, key))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, err
	}
	home := c.home(master.replicaSet)
	var chosen []int
	choose := func(slot int) {
		if home.First < slot && slot <= home.Last && slot != int(canary.Val()) && !slices.Contains(chosen, slot) {
			chosen = append(chosen, slot)
		}
	}
	for _, lock := range locks {
		choose(int(lock.Val()))
	}
	for slot := home.Last; len(chosen) < reshardSlots; slot-- {
		choose(slot)
	}
	return chosen, nil
}

// redirectionsSince counts n's ASK and MOVED replies. It finds none if n is down.
func redirectionsSince(ctx context.Context, n *node, before admin.Info) (asks, moves int64) {
	if !n.up() {
		return 0, 0
	}
	now, _ := n.info(ctx)
	count := func(state admin.Info, reply string) int64 {
		n, _ := strconv.ParseInt(strings.TrimPrefix(state["errorstat_"+reply], "count="), 10, 64)
		return n
	}
	return max(0, count(now, "ASK")-count(before, "ASK")), max(0, count(now, "MOVED")-count(before, "MOVED"))
}

// resharding is a time in which some slots of one replica set were with another.
type resharding struct {
	from, to *replicaSet
	slots    []SlotRange
	// ended is zero until the slots are back.
	began, ended time.Time
}

// reshardings are those of one deployment, in order. They are safe for concurrent use.
type reshardings struct {
	mu  sync.Mutex
	all []*resharding
}

// begin returns nil if the last one has not ended.
func (r *reshardings) begin(from, to *replicaSet, slots []int) *resharding {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.all) > 0 && r.all[len(r.all)-1].ended.IsZero() {
		return nil
	}
	record := &resharding{from: from, to: to, began: time.Now()}
	for _, slot := range slots {
		record.slots = append(record.slots, SlotRange{slot, slot})
	}
	r.all = append(r.all, record)
	return record
}

func (r *reshardings) end(record *resharding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record.ended = time.Now()
}

// widen returns the losses, and for each the slots that were being moved to or
// from its replica set. A migration writes a key anew, so its age no longer protects it.
func (r *reshardings) widen(losses []LostKeys) []LostKeys {
	r.mu.Lock()
	defer r.mu.Unlock()
	all := slices.Clone(losses)
	for _, lost := range losses {
		for _, record := range r.all {
			inForceSince := func(t time.Time) bool {
				return record.began.Before(lost.To) && (record.ended.IsZero() || record.ended.After(t))
			}
			hitSource := lost.ReplicaSet == record.from.index+1 && inForceSince(lost.From)
			hitTarget := lost.ReplicaSet == record.to.index+1 && inForceSince(lost.Visible)
			if hitSource || hitTarget {
				moved := lost
				moved.Slots, moved.From = record.slots, time.Time{}
				all = append(all, moved)
			}
		}
	}
	return all
}
