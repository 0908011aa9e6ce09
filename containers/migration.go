package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"
)

// migrationBatch is how many keys one MIGRATE moves.
const migrationBatch = 100

// migration moves slots between two replica sets of a cluster, by the protocol of
// redis-cli --cluster reshard.
type migration struct {
	cluster
	from, to *replicaSet
	// keys counts those that it has moved.
	keys int64
}

// ends returns the masters of the two replica sets, if both are up.
func (m *migration) ends(ctx context.Context) (source, target *node, err error) {
	masters, err := m.masters(ctx)
	if err != nil {
		return nil, nil, err
	}
	source, target = masters[m.from.index], masters[m.to.index]
	for _, n := range []*node{source, target} {
		if !n.up() {
			return nil, nil, fmt.Errorf("%s was already down", n.name)
		}
	}
	return source, target, nil
}

// run moves the keys of the slots, and then hands over those in finish. It starts
// again after an error, since another fault may replace either master.
func (m *migration) run(ctx context.Context, slots, finish []int) error {
	return await(ctx, func(ctx context.Context) error {
		source, target, err := m.ends(ctx)
		if err != nil {
			return err
		}
		sourceID, sourceErr := source.admin.Do(ctx, "CLUSTER", "MYID").Text()
		targetID, targetErr := target.admin.Do(ctx, "CLUSTER", "MYID").Text()
		pending, viewErr := m.notWith(ctx, target, target, slots)
		if err := errors.Join(sourceErr, targetErr, viewErr); err != nil {
			return err
		}
		if err := setSlots(ctx, target, pending, "IMPORTING", sourceID); err != nil {
			return err
		}
		if err := setSlots(ctx, source, pending, "MIGRATING", targetID); err != nil {
			return err
		}
		if err := m.moveKeys(ctx, source, target, pending); err != nil {
			return err
		}
		pending = slices.DeleteFunc(pending, func(slot int) bool { return !slices.Contains(finish, slot) })
		if err := setSlots(ctx, target, pending, "NODE", targetID); err != nil {
			return err
		}
		// The source must learn of the target's new epoch from the target itself,
		// or it could not outbid it when the slots go back.
		if err := m.awaitAgreement(ctx, target, finish); err != nil {
			return err
		}
		return setSlots(ctx, source, finish, "NODE", targetID)
	})
}

// notWith returns those of the slots that, as asked sees it, owner does not serve.
func (m *migration) notWith(ctx context.Context, owner, asked *node, slots []int) ([]int, error) {
	served, err := slotsOf(ctx, owner, []*node{asked})
	return slices.DeleteFunc(slices.Clone(slots), func(slot int) bool {
		return slices.ContainsFunc(served, func(r SlotRange) bool { return r.First <= slot && slot <= r.Last })
	}), err
}

func (m *migration) awaitAgreement(ctx context.Context, owner *node, slots []int) error {
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return await(ctx, func(ctx context.Context) error {
		return onEach(upOnly(m.d.nodes), func(_ int, n *node) error {
			others, err := m.notWith(ctx, owner, n, slots)
			if err == nil && len(others) > 0 {
				return fmt.Errorf("it does not know that %s has slot %d", owner.name, others[0])
			}
			return err
		})
	})
}

func setSlots(ctx context.Context, n *node, slots []int, state, id string) error {
	pipe := n.admin.Pipeline()
	for _, slot := range slots {
		pipe.Do(ctx, "CLUSTER", "SETSLOT", slot, state, id)
	}
	_, err := pipe.Exec(ctx)
	return err
}

// moveKeys returns once the source has no key left in the slots.
func (m *migration) moveKeys(ctx context.Context, source, target *node, slots []int) error {
	for {
		pipe := source.admin.Pipeline()
		var listings []*redis.StringSliceCmd
		for _, slot := range slots {
			listings = append(listings, pipe.ClusterGetKeysInSlot(ctx, slot, migrationBatch))
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
		var listed int64
		for _, listing := range listings {
			if len(listing.Val()) == 0 {
				continue
			}
			command := []any{"MIGRATE", target.host.IP, target.host.Port, "", 0, replyTimeout.Milliseconds(), "REPLACE", "AUTH", m.d.target.Password, "KEYS"}
			for _, key := range listing.Val() {
				command = append(command, key)
			}
			// One at a time, so that clients are served in between.
			reply, err := source.admin.Do(ctx, command...).Text()
			if err != nil {
				return err
			}
			listed += int64(len(listing.Val()))
			if reply != "NOKEY" {
				m.keys += int64(len(listing.Val()))
			}
		}
		if listed == 0 {
			return nil
		}
	}
}
