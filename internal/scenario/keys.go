package scenario

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/bench"
)

// The steps in this file find, read and remove the lock's keys on the servers.

var errNoKey = errors.New("no key in Redis has the lock's name in it")

// findKeys fills in keys and nodes, from one hold by each client.
func (d *director) findKeys() error {
	d.keys = map[int][]string{}
	freed := map[int][]string{} // the keys that a release was seen to remove
	for _, client := range []*bench.Actor{d.third, d.rival, d.holder} {
		if err := d.noteKeysOfHold(client); err != nil {
			return err
		}
		left, err := d.readKeys()
		if err != nil {
			return err
		}
		for node, keys := range d.keys {
			for _, key := range keys {
				if !left.has(nodeKey{node, key}) {
					freed[node] = append(freed[node], key)
				}
			}
		}
	}
	for node, keys := range d.keys {
		d.keys[node] = slices.DeleteFunc(keys, func(key string) bool { return d.outlivesLock(node, key, freed[node]) })
		if len(d.keys[node]) == 0 {
			delete(d.keys, node)
		}
	}
	d.nodes = slices.Sorted(maps.Keys(d.keys))
	if len(d.nodes) == 0 {
		d.nodes = []int{1} // the lock keeps nothing, but faults need somewhere to strike
	}
	// Faults strike the first node, so it should be the one that the lock needs most.
	slices.SortStableFunc(d.nodes, func(a, b int) int { return len(d.keys[b]) - len(d.keys[a]) })
	return d.clear()
}

// noteKeysOfHold has a client lock and release. For each master it keeps the longest
// list of keys so far, since a vote may not have arrived when a hold begins.
func (d *director) noteKeysOfHold(client *bench.Actor) error {
	if err := client.Acquire(); err != nil {
		return fmt.Errorf("could not lock: %w", err)
	}
	for _, node := range d.masters() {
		keys, err := d.KeysOn(node)
		if err != nil {
			return err
		}
		if len(keys) > len(d.keys[node]) {
			d.keys[node] = keys
		}
	}
	_ = client.Release() // if it failed, so does the next acquire
	return nil
}

// outlivesLock reports whether a key, such as a fencing counter, is no part of a
// hold: releases left it while they freed others, or it never expires.
func (d *director) outlivesLock(node int, key string, freed []string) bool {
	if len(freed) > 0 {
		return !slices.Contains(freed, key)
	}
	return d.Servers.Node(node).PTTL(d.ctx, key).Val() == noExpiry
}

// masters returns the current master of each replica set.
func (d *director) masters() []int {
	masters := make([]int, d.Servers.Facts().Masters)
	for i := range masters {
		masters[i] = d.Servers.Master(d.ctx, i+1)
	}
	return masters
}

// followMasters looks for the lock on the new masters, after an election.
func (d *director) followMasters() {
	for i, node := range d.nodes {
		master := d.Servers.Master(d.ctx, node)
		if keys, found := d.keys[node]; found {
			delete(d.keys, node)
			d.keys[master] = keys
		}
		d.nodes[i] = master
	}
}

// clear removes the lock's keys, such as those left by a release that timed out.
func (d *director) clear() error { return d.clearOn(d.nodes) }

func (d *director) clearOn(nodes []int) error {
	return d.eachKey(nodes, func(node *redis.Client, key string) error { return node.Del(d.ctx, key).Err() })
}

func (d *director) eachKey(nodes []int, do func(node *redis.Client, key string) error) (err error) {
	for _, node := range nodes {
		for _, key := range d.keys[node] {
			err = errors.Join(err, do(d.Servers.Node(node), key))
		}
	}
	return err
}

// nodeKey is one key on one node.
type nodeKey struct {
	node int
	key  string
}

// keyTTLs has the time to live of each key of the lock that exists.
type keyTTLs map[nodeKey]time.Duration

// What go-redis makes of PTTL's two special answers.
const (
	noExpiry time.Duration = -1
	missing  time.Duration = -2
)

func (t keyTTLs) has(key nodeKey) bool {
	_, found := t[key]
	return found
}

// readKeys asks for the lock's keys on the nodes given, or else on all.
func (d *director) readKeys(nodes ...int) (keyTTLs, error) {
	seen := keyTTLs{}
	for node, keys := range d.keys {
		if len(nodes) > 0 && !slices.Contains(nodes, node) {
			continue
		}
		for _, key := range keys {
			ttl, err := d.Servers.Node(node).PTTL(d.ctx, key).Result()
			if err != nil {
				return nil, err
			}
			if ttl != missing {
				seen[nodeKey{node, key}] = ttl
			}
		}
	}
	return seen, nil
}

// countWithKey counts the nodes, of those given, that now have a key of the lock.
func (d *director) countWithKey(nodes []int) (int, error) {
	seen, err := d.readKeys(nodes...)
	have := map[int]bool{}
	for p := range seen {
		have[p.node] = true
	}
	return len(have), err
}

// hasKey reports whether a node has a key of the lock.
func (d *director) hasKey(node int) (bool, error) {
	n, err := d.countWithKey([]int{node})
	return n > 0, err
}

// awaitExpiry returns once no node has the lock.
func (d *director) awaitExpiry() error {
	return d.Await("the key has expired", func() (bool, error) {
		n, err := d.countWithKey(d.nodes)
		return n == 0, err
	})
}
