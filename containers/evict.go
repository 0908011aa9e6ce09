package containers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
)

// Evict keeps a node at its memory limit.
const Evict FaultKind = "evict"

const (
	fillerPrefix = "lockbench-filler:"
	fillerSize   = 60 << 10
	fillerBatch  = 8
	fillerPeriod = 5 * time.Millisecond
	// headroom is the memory left for fillers. It is a few dozen keys, among
	// which the server's sampling soon finds a lock.
	headroom = 4 << 20
	// fillerTTL is longer than any lock's, as a cache entry's would be.
	fillerTTL = 24 * time.Hour

	keyspaceChannel = "__keyspace@0__:"
)

// fillScript writes one filler. SETRANGE takes much memory for few bytes of network,
// AOF and replication.
const fillScript = `redis.call('SETRANGE', KEYS[1], ARGV[1], 'x') return redis.call('PEXPIRE', KEYS[1], ARGV[2])`

// memoryPressure keeps one node at its memory limit.
type memoryPressure struct {
	node *node
	// before is evicted_keys when the pressure began.
	before  float64
	fillers int

	evicted, refused, locksEvicted atomic.Int64

	mu sync.Mutex
	// gone has the times at which each lock key was announced as evicted.
	gone map[string][]time.Time
}

func (a *ActiveFault) evict(ctx context.Context, n *node, f Fault) error {
	n = a.d.masterOf(ctx, n)
	if !n.up() || !n.shortOfMemory.CompareAndSwap(false, true) {
		a.missed("%s was already down or short of memory", n.name)
		return nil
	}
	a.undo = append(a.undo, func(ctx context.Context) error {
		defer n.shortOfMemory.Store(false)
		return a.d.removeFillers(ctx, n)
	})
	state, err := n.info(ctx)
	if err != nil {
		return err
	}
	p := &memoryPressure{node: n, before: state.Number("evicted_keys"), gone: map[string][]time.Time{}}
	stopListening, err := p.listen(ctx, a.d.life, f.pattern())
	if err != nil {
		return err
	}
	var filling sync.WaitGroup
	inForce, stopFilling := context.WithCancel(a.d.life)
	a.undo = append(a.undo, func(ctx context.Context) error {
		stopFilling()
		filling.Wait()
		defer stopListening(ctx)
		return n.override(ctx, settings{"maxmemory": "0", "maxmemory-policy": "noeviction", "notify-keyspace-events": ""})
	})
	policy := cmp.Or(f.Policy, "volatile-ttl")
	limit := int64(state.Number("used_memory")-state.Number("mem_not_counted_for_evict")) + headroom
	a.update(func(e *Effect) { e.Struck = time.Now() })
	err = n.override(ctx, settings{"maxmemory": strconv.FormatInt(limit, 10), "maxmemory-policy": policy, "notify-keyspace-events": "Ke"})
	if err != nil {
		return err
	}
	a.liveEvidence = func(e *Effect) {
		locks := p.locksEvicted.Load()
		e.Took = p.full()
		e.Evidence = fmt.Sprintf("at its memory limit under %s, %s evicted %s, with %s among them, and refused %s",
			policy, n.name, counted(max(p.evicted.Load(), locks), "key"), counted(locks, "lock"), counted(p.refused.Load(), "filler write"))
		if locks > 0 {
			lost := a.d.lostOn(n.replicaSet, LossEviction)
			lost.Keys, lost.Visible = p.evictedLocks(), e.Struck
			lost.To = slices.MaxFunc(slices.Concat(slices.Collect(maps.Values(lost.Keys))...), time.Time.Compare)
			e.Loss, e.Lost = LossEviction, []LostKeys{lost}
		}
	}
	full := make(chan struct{})
	filling.Go(func() { p.fill(inForce, sync.OnceFunc(func() { close(full) })) })
	select {
	case <-full:
	case <-time.After(replyTimeout): // The evidence says whether it took later.
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (p *memoryPressure) noteEviction(key string) {
	if strings.HasPrefix(key, fillerPrefix) {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.gone[key] = append(p.gone[key], time.Now())
	p.locksEvicted.Add(1)
}

func (p *memoryPressure) evictedLocks() map[string][]time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return maps.Clone(p.gone)
}

func (p *memoryPressure) full() bool { return p.evicted.Load() > 0 || p.refused.Load() > 0 }

// fill writes fillers until ctx ends: flat out until the node is full, and
// then enough to keep it so.
func (p *memoryPressure) fill(ctx context.Context, whenFull func()) {
	for ctx.Err() == nil {
		err := errors.New("the node is down")
		if p.node.up() {
			// A batch is never abandoned, or it could land after the clean-up.
			err = p.writeBatch(context.WithoutCancel(ctx))
		}
		if p.full() {
			whenFull()
		}
		if p.full() || err != nil {
			_ = sleep(ctx, fillerPeriod)
		}
	}
}

func (p *memoryPressure) writeBatch(ctx context.Context) error {
	pipe := p.node.admin.Pipeline()
	for range fillerBatch {
		p.fillers++
		key := fillerPrefix + p.node.replicaSet.tag + strconv.Itoa(p.fillers)
		pipe.Eval(ctx, fillScript, []string{key}, fillerSize, fillerTTL.Milliseconds())
	}
	stats := pipe.Info(ctx, "stats")
	commands, err := pipe.Exec(ctx)
	for _, command := range commands {
		if err := command.Err(); err != nil && strings.Contains(err.Error(), "OOM ") {
			p.refused.Add(1)
		}
	}
	// The counter starts again if the node restarts.
	p.evicted.Store(max(p.evicted.Load(), int64(admin.ParseInfo(stats.Val()).Number("evicted_keys")-p.before)))
	return err
}

// listen notes the evictions of keys that match pattern, until life ends or
// stop is called. stop first takes in all that the server has announced.
func (p *memoryPressure) listen(ctx, life context.Context, pattern string) (stop func(context.Context), err error) {
	events := p.node.admin.PSubscribe(ctx, keyspaceChannel+pattern)
	if _, err := events.ReceiveTimeout(ctx, replyTimeout); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	life, end := context.WithCancel(life)
	context.AfterFunc(life, func() { _ = events.Close() })
	drained := make(chan struct{})
	go func() {
		defer close(drained)
		for life.Err() == nil {
			event, err := events.Receive(life)
			switch event := event.(type) {
			case *redis.Pong:
				return
			case *redis.Message:
				p.noteEviction(strings.TrimPrefix(event.Channel, keyspaceChannel))
			}
			// The next Receive subscribes again, once the node is back.
			for err != nil && sleep(life, fillerPeriod) == nil && !p.node.up() {
				continue
			}
		}
	}()
	return func(ctx context.Context) {
		defer end()
		if p.node.up() && events.Ping(ctx) == nil {
			select {
			case <-drained:
			case <-time.After(replyTimeout):
			}
		}
	}, nil
}

// removeFillers leaves them to expire if the replica set has no master that is up.
func (d *Deployment) removeFillers(ctx context.Context, n *node) error {
	return await(ctx, func(ctx context.Context) error {
		master := d.masterOf(ctx, n)
		if !master.up() {
			return nil
		}
		keys, err := master.admin.Keys(ctx, fillerPrefix+"*").Result()
		if err != nil || len(keys) == 0 {
			return err
		}
		return master.admin.Del(ctx, keys...).Err()
	})
}
