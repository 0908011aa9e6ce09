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
)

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

// squeeze keeps one node at its memory limit.
type squeeze struct {
	node *node
	// before is evicted_keys when the squeeze began.
	before  float64
	fillers int

	evicted, refused, locksEvicted atomic.Int64

	mu sync.Mutex
	// gone has the last time at which each lock key was announced as evicted.
	gone map[string]time.Time
}

func (o *Outage) evict(ctx context.Context, n *node, f Fault) error {
	n = o.d.masterOf(ctx, n)
	if !n.up() || !n.squeezed.CompareAndSwap(false, true) {
		o.missed("%s was already down or short of memory", n.name)
		return nil
	}
	o.undo = append(o.undo, func(ctx context.Context) error {
		defer n.squeezed.Store(false)
		return o.d.removeFillers(ctx, n)
	})
	state, err := n.info(ctx)
	if err != nil {
		return err
	}
	s := &squeeze{node: n, before: state.number("evicted_keys"), gone: map[string]time.Time{}}
	stopListening, err := s.listen(ctx, o.d.life, f.pattern())
	if err != nil {
		return err
	}
	var filling sync.WaitGroup
	inForce, stopFilling := context.WithCancel(o.d.life)
	o.undo = append(o.undo, func(ctx context.Context) error {
		stopFilling()
		filling.Wait()
		defer stopListening(ctx)
		return n.override(ctx, settings{"maxmemory": "0", "maxmemory-policy": "noeviction", "notify-keyspace-events": ""})
	})
	policy := cmp.Or(f.Policy, "volatile-ttl")
	limit := int64(state.number("used_memory")-state.number("mem_not_counted_for_evict")) + headroom
	o.update(func(e *Effect) { e.Struck = time.Now() })
	err = n.override(ctx, settings{"maxmemory": strconv.FormatInt(limit, 10), "maxmemory-policy": policy, "notify-keyspace-events": "Ke"})
	if err != nil {
		return err
	}
	o.live = func(e *Effect) {
		locks := s.locksEvicted.Load()
		e.Took = s.full()
		e.Evidence = fmt.Sprintf("at its memory limit under %s, %s evicted %s, with %s among them, and refused %s",
			policy, n.name, counted(max(s.evicted.Load(), locks), "key"), counted(locks, "lock"), counted(s.refused.Load(), "filler write"))
		if locks > 0 {
			lost := o.d.lostOn(n.shard, LossEviction)
			lost.Keys, lost.Visible = s.evictedLocks(), e.Struck
			lost.To = slices.MaxFunc(slices.Collect(maps.Values(lost.Keys)), time.Time.Compare)
			e.Loss, e.Lost = LossEviction, []LostKeys{lost}
		}
	}
	full := make(chan struct{})
	filling.Go(func() { s.fill(inForce, sync.OnceFunc(func() { close(full) })) })
	select {
	case <-full:
	case <-time.After(replyTimeout): // The evidence says whether it took later.
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (s *squeeze) noteEviction(key string) {
	if strings.HasPrefix(key, fillerPrefix) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gone[key] = time.Now()
	s.locksEvicted.Add(1)
}

func (s *squeeze) evictedLocks() map[string]time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.gone)
}

func (s *squeeze) full() bool { return s.evicted.Load() > 0 || s.refused.Load() > 0 }

// fill writes fillers until ctx ends: flat out until the node is full, and
// then enough to keep it so.
func (s *squeeze) fill(ctx context.Context, whenFull func()) {
	for ctx.Err() == nil {
		err := errors.New("the node is down")
		if s.node.up() {
			// A batch is never abandoned, or it could land after the clean-up.
			err = s.writeBatch(context.WithoutCancel(ctx))
		}
		if s.full() {
			whenFull()
		}
		if s.full() || err != nil {
			_ = sleep(ctx, fillerPeriod)
		}
	}
}

func (s *squeeze) writeBatch(ctx context.Context) error {
	pipe := s.node.admin.Pipeline()
	for range fillerBatch {
		s.fillers++
		key := fillerPrefix + s.node.shard.tag + strconv.Itoa(s.fillers)
		// SETRANGE takes much memory for few bytes of network, AOF and replication.
		pipe.Eval(ctx, `redis.call('SETRANGE', KEYS[1], ARGV[1], 'x') return redis.call('PEXPIRE', KEYS[1], ARGV[2])`,
			[]string{key}, fillerSize, fillerTTL.Milliseconds())
	}
	stats := pipe.Info(ctx, "stats")
	commands, err := pipe.Exec(ctx)
	for _, command := range commands {
		if err := command.Err(); err != nil && strings.Contains(err.Error(), "OOM ") {
			s.refused.Add(1)
		}
	}
	// The counter starts again if the node restarts.
	s.evicted.Store(max(s.evicted.Load(), int64(parseInfo(stats.Val()).number("evicted_keys")-s.before)))
	return err
}

// listen notes the evictions of keys that match pattern, until life ends or
// stop is called. stop first takes in all that the server has announced.
func (s *squeeze) listen(ctx, life context.Context, pattern string) (stop func(context.Context), err error) {
	events := s.node.admin.PSubscribe(ctx, keyspaceChannel+pattern)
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
				s.noteEviction(strings.TrimPrefix(event.Channel, keyspaceChannel))
			}
			// The next Receive subscribes again, once the node is back.
			for err != nil && sleep(life, fillerPeriod) == nil && !s.node.up() {
				continue
			}
		}
	}()
	return func(ctx context.Context) {
		defer end()
		if s.node.up() && events.Ping(ctx) == nil {
			select {
			case <-drained:
			case <-time.After(replyTimeout):
			}
		}
	}, nil
}

// removeFillers leaves them to expire if the shard has no master that is up.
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
