package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

const (
	retryPeriod = 10 * time.Millisecond
	// tryTime is how long one call may take, in a lock that waits by itself.
	tryTime = 700 * time.Millisecond
	// A challenger gives up after this many answers of "busy", or after
	// challengeTime without them.
	refusals      = 3
	challengeTime = 4 * time.Second
)

var errNoKey = errors.New("no key in Redis has the lock's name in it")

// director has the steps that scripts share. They work with any lock, since
// where it keeps its keys is seen, not assumed.
type director struct {
	*bench.Stage
	ctx context.Context
	// holder is the first to get the lock; rival and third come for it later.
	holder, rival, third *bench.Actor

	// keys are, by node, those that exist while the lock is held and not after.
	keys  map[int][]string
	nodes []int // that have any, those with the most first
	waits waits
}

// direct makes a script of steps that begin after a rehearsal.
func direct(steps func(d *director) error) bench.Script {
	return func(ctx context.Context, stage *bench.Stage) error {
		d := &director{Stage: stage, ctx: ctx, holder: stage.Client(1), rival: stage.Client(2), third: stage.Client(3)}
		if err := d.rehearse(); err != nil {
			return fmt.Errorf("with nothing broken: %w", err)
		}
		return steps(d)
	}
}

// rehearse has each client lock and release once, which connects it, loads its
// scripts, and shows where the lock's keys are and what it waits for.
func (d *director) rehearse() error {
	before, err := d.countWaits()
	if err != nil {
		return err
	}
	if err := d.findKeys(); err != nil {
		return err
	}
	after, err := d.countWaits()
	d.waits = after.since(before)
	return err
}

func (d *director) findKeys() error {
	d.keys = map[int][]string{}
	freed := map[int][]string{} // by a release
	for _, client := range []*bench.Actor{d.third, d.rival, d.holder} {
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
		_ = client.Release() // if it failed, the next acquire does
		left, err := d.look()
		if err != nil {
			return err
		}
		for node, keys := range d.keys {
			freed[node] = append(freed[node], slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
				return left.has(place{node, key})
			})...)
		}
	}
	for node, keys := range d.keys {
		// A key that stays for good or outlives the others, such as a fencing
		// counter, is not the lock.
		keys = slices.DeleteFunc(keys, func(key string) bool {
			return !slices.Contains(freed[node], key) && (len(freed[node]) > 0 || d.Servers.Node(node).PTTL(d.ctx, key).Val() == forEver)
		})
		if d.keys[node] = keys; len(keys) == 0 {
			delete(d.keys, node)
		}
	}
	if d.nodes = slices.Sorted(maps.Keys(d.keys)); len(d.nodes) == 0 {
		d.nodes = []int{1} // the lock keeps nothing, but faults need somewhere to strike
	}
	// Faults strike the first node, which is then the one that the lock needs most.
	slices.SortStableFunc(d.nodes, func(a, b int) int { return len(d.keys[b]) - len(d.keys[a]) })
	return d.clear()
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

// clear removes what a release that timed out has left.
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

// place is one key on one node.
type place struct {
	node int
	key  string
}

// sighting is the time to live of each key of the lock that exists.
type sighting map[place]time.Duration

// What go-redis makes of PTTL's two special answers.
const (
	forEver time.Duration = -1
	missing time.Duration = -2
)

func (s sighting) has(p place) bool {
	_, found := s[p]
	return found
}

// look asks for the lock's keys on the nodes given, or else on all.
func (d *director) look(nodes ...int) (sighting, error) {
	seen := sighting{}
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
				seen[place{node, key}] = ttl
			}
		}
	}
	return seen, nil
}

// having counts the nodes, of those given, that now have a key of the lock.
func (d *director) having(nodes []int) (int, error) {
	seen, err := d.look(nodes...)
	have := map[int]bool{}
	for p := range seen {
		have[p.node] = true
	}
	return len(have), err
}

// awaitExpiry returns once no node has the lock.
func (d *director) awaitExpiry() error {
	return d.Await("the key has expired", func() (bool, error) {
		n, err := d.having(d.nodes)
		return n == 0, err
	})
}

// votes is which of a lock's nodes the holder can reach.
type votes bool

const (
	allVotes     votes = false
	bareMajority votes = true
)

// isolate cuts the holder off from the nodes that are not to vote for it, and
// returns the rest.
func (d *director) isolate(v votes) (voters []int, err error) {
	if v == allVotes {
		return d.nodes, nil
	}
	quorum := len(d.nodes)/2 + 1
	for _, node := range d.nodes[quorum:] {
		if _, err := d.Strike(containers.Fault{Kind: containers.Partition, Node: node, Instances: []int{1}}); err != nil {
			return nil, err
		}
	}
	return d.nodes[:quorum], nil
}

// holdOn gives the holder the lock with the vote of every one of the voters.
func (d *director) holdOn(voters []int) error {
	if !d.holder.Holding() {
		if err := d.holder.Acquire(); err != nil {
			return fmt.Errorf("the first client could not lock: %w", err)
		}
	}
	if len(d.keys) == 0 {
		return nil
	}
	retry := time.Now().Add(tryTime) // a vote may still be on its way
	return d.Await("the holder has its votes", func() (bool, error) {
		n, err := d.having(voters)
		if err != nil || n == len(voters) || time.Now().Before(retry) {
			return n == len(voters), err
		}
		_ = d.holder.Release()
		retry = time.Now().Add(tryTime)
		return false, d.holder.Acquire()
	})
}

// try calls the lock once.
func (d *director) try(client *bench.Actor) error {
	ctx, cancel := context.WithTimeout(d.ctx, tryTime)
	defer cancel()
	return client.Try(ctx)
}

// challenge has a client try to get in beside the current holder. It is an error
// if the client is kept out by anything but the lock, since held would then be
// luck.
func (d *director) challenge(client, current *bench.Actor) error {
	busy, giveUp := 0, time.Now().Add(challengeTime)
	for ; busy < refusals && time.Now().Before(giveUp) && d.ctx.Err() == nil; time.Sleep(retryPeriod) {
		switch err := d.try(client); {
		case err == nil:
			return nil
		case errors.Is(err, lockimpl.ErrBusy):
			busy++
		}
	}
	if busy > 0 {
		return nil
	}
	// A lock that waits by itself may never say busy. Then it must get in once the
	// way is clear.
	_ = current.Release()
	if err := client.Acquire(); err != nil {
		return fmt.Errorf("the next client could not lock even a free key: %w", err)
	}
	return nil
}

// work keeps the holder at work until a time, or until it is told that its
// lease is lost, while the rival tries to get in.
func (d *director) work(until time.Time) {
	ctx, cancel := context.WithDeadline(d.ctx, until)
	defer cancel()
	for ctx.Err() == nil && d.rival.Try(ctx) != nil {
		select {
		case <-d.holder.Lost():
			cancel()
		case <-time.After(retryPeriod):
		}
	}
	_ = d.holder.Release()
}

// strikeAndHeal does a fault that needs no time to act.
func (d *director) strikeAndHeal(fault containers.Fault) error {
	strike, err := d.Strike(fault)
	if err != nil {
		return err
	}
	return strike.Heal()
}

// inBackground starts a step, and returns a function that waits for its result.
// Call that before the script returns.
func inBackground(step func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- step() }()
	return sync.OnceValue(func() error { return <-done })
}
