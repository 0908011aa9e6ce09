package bench

import (
	"slices"
	"strings"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// footprint is where the lock keeps a key that it is given, as seen for one key.
// The zero value is that of a lock which keeps nothing on the servers.
type footprint struct {
	// forms are the names on the servers, each split at the given key.
	forms [][]string
	// seenOn are the replica sets, from 1, that had any. In a cluster the slots decide.
	seenOn []int
	slots  [][]containers.SlotRange // of each replica set of a cluster
}

// newFootprint takes the keys that each replica set had while key was held.
func newFootprint(key string, found [][]string, slots [][]containers.SlotRange) footprint {
	f := footprint{slots: slots}
	var names []string
	for i, keys := range found {
		keys = slices.DeleteFunc(keys, func(name string) bool { return !lockimpl.IsLockKey(name) })
		if len(keys) > 0 {
			f.seenOn = append(f.seenOn, i+1)
			names = append(names, keys...)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		f.forms = append(f.forms, strings.Split(name, key))
	}
	return f
}

func (f footprint) empty() bool { return len(f.forms) == 0 }

// isOn reports whether the lock keeps any of key on a replica set.
func (f footprint) isOn(key string, replicaSet int) bool {
	if f.slots == nil {
		return slices.Contains(f.seenOn, replicaSet)
	}
	return f.isIn(key, f.slots[replicaSet-1])
}

// isIn reports whether the lock keeps any of key in some slots of a cluster.
func (f footprint) isIn(key string, slots []containers.SlotRange) bool {
	return slices.ContainsFunc(f.forms, func(form []string) bool { return inSlots(strings.Join(form, key), slots) })
}

// home tells keys apart by the masters that they depend on. In a cluster it is the
// replica set, from 0, of the key's first form. Elsewhere all keys are alike, and it is 0.
func (f footprint) home(key string) int {
	if f.slots == nil || f.empty() {
		return 0
	}
	name := strings.Join(f.forms[0], key)
	return max(0, slices.IndexFunc(f.slots, func(slots []containers.SlotRange) bool { return inSlots(name, slots) }))
}

func inSlots(name string, slots []containers.SlotRange) bool {
	slot := lockimpl.Slot(name)
	return slices.ContainsFunc(slots, func(r containers.SlotRange) bool { return r.First <= slot && slot <= r.Last })
}
