package containers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// pollEvery is how often a Watch asks who the masters are, and reads each server
// that has memory to spare.
const pollEvery = 250 * time.Millisecond

// Watch follows Shared servers during a trial, with commands that only read and
// that Usage does not count.
type Watch struct {
	d    *Deployment
	full func(error)
	// Memory is that of each master when the watch began.
	Memory []Memory

	ctx     context.Context
	stop    context.CancelFunc
	polling sync.WaitGroup

	mu       sync.Mutex
	seating  seating
	logs     map[*node]*nodeLog
	changes  []Change
	handover []handover
}

// Watch begins to follow the servers. It calls full, perhaps more than once and
// from any goroutine, when a master is out of memory or about to be. From now on,
// Usage leaves out a node that is silent and is not a master.
func (d *Deployment) Watch(ctx context.Context, full func(error)) (*Watch, error) {
	if !d.Shared() {
		return nil, errors.New("only an existing deployment is watched")
	}
	first, err := d.roster.seating(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the masters: %w", err)
	}
	w := &Watch{d: d, full: full, seating: first, logs: map[*node]*nodeLog{}}
	w.ctx, w.stop = context.WithCancel(d.life)
	nodes := d.roster.dataNodes()
	for _, n := range nodes {
		w.logs[n] = new(nodeLog)
	}
	w.readAll(ctx)
	for _, master := range first.masters {
		memory := memoryOf(w.logs[master].last)
		memory.Known = memory.Known || d.facts.Settings["maxmemory"] == "0"
		memory.Addr, memory.Share = master.name, first.share(master)
		w.Memory = append(w.Memory, memory)
	}
	for _, n := range nodes {
		w.polling.Go(func() { w.pollNode(n) })
	}
	w.polling.Go(func() {
		for sleep(w.ctx, pollEvery) == nil {
			w.readSeating(w.ctx)
		}
	})
	return w, nil
}

func (s seating) share(master *node) float64 {
	if s.ranges == nil {
		return 1
	}
	owned := 0
	for _, r := range s.slotsOf(master) {
		owned += r.Last - r.First + 1
	}
	return float64(owned) / slots
}

// Stop takes a last look, and returns what was done to the servers, in order.
func (w *Watch) Stop(ctx context.Context) []Change {
	w.stop()
	w.polling.Wait()
	w.readSeating(ctx)
	w.readAll(ctx)
	w.polling.Wait() // for a master that was found only now
	changes := w.changes
	for _, h := range w.handover {
		changes = append(changes, h.change(w.logs[h.from], w.logs[h.to]))
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Struck.Compare(b.Struck) })
	return changes
}

func (w *Watch) readAll(ctx context.Context) {
	_ = onEach(w.d.roster.dataNodes(), func(_ int, n *node) error {
		w.read(ctx, n)
		return nil
	})
}

func (w *Watch) pollNode(n *node) {
	for {
		pause := pollEvery
		w.mu.Lock()
		if slices.Contains(w.seating.masters, n) {
			pause = untilFull(w.logs[n].last)
		}
		w.mu.Unlock()
		if sleep(w.ctx, pause) != nil {
			return
		}
		w.read(w.ctx, n)
	}
}

// read asks a node for its INFO, or if it refuses that, whether it is there.
func (w *Watch) read(ctx context.Context, n *node) {
	w.mu.Lock()
	log := w.logOf(n)
	secretive := log.secretive
	w.mu.Unlock()

	asked := time.Now()
	asking, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	var state info
	var err error
	if secretive {
		err = n.admin.Ping(asking).Err()
	} else {
		state, err = n.info(asking)
	}
	_, refused := errors.AsType[redis.Error](err)

	w.mu.Lock()
	defer w.mu.Unlock()
	master := slices.Contains(w.seating.masters, n)
	n.down.Store(err != nil && !refused && !master)
	log.closeSample()
	if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
		log.secretive = true
	}
	if err != nil || secretive {
		return
	}
	w.d.meter.addPoll(state, log.last == nil && !slices.Contains(w.d.nodes, n))
	if master && log.last != nil {
		w.compare(n, log, state)
	}
	log.record(asked, state)
}

// compare notices what has happened to a master since its last reading.
func (w *Watch) compare(n *node, log *nodeLog, state info) {
	switch {
	case state["run_id"] != log.last["run_id"]:
		w.changes = append(w.changes, w.replaced(n, log, state))
		return // Its counters have started again.
	case w.seating.source == nil && log.last.master() && !state.master():
		w.changes = append(w.changes, newChange(ChangeFailover, n, log.lastAt, n.name+" became a replica."))
	}
	if err := shortage(log.last, state); err != nil {
		w.full(fmt.Errorf("%s %w", n.name, err))
	}
}

// logOf needs w.mu held. It starts to poll a node that is new.
func (w *Watch) logOf(n *node) *nodeLog {
	if w.logs[n] == nil {
		w.logs[n] = new(nodeLog)
		w.polling.Go(func() { w.pollNode(n) })
	}
	return w.logs[n]
}

func (w *Watch) readSeating(ctx context.Context) {
	now, err := w.d.roster.seating(ctx)
	if err != nil {
		return // The runner ends a trial whose servers hang.
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, master := range now.masters {
		w.logOf(master)
		master.down.Store(false)
	}
	if log := w.logs[now.source]; log != nil && log.last.master() {
		w.d.meter.discount()
	}
	w.noteMoves(w.seating, now)
	w.seating = now
}

// addPoll counts what a node has spent, but for the INFO that told of it. What a
// node that has just joined spent before is left out too.
func (m *meter) addPoll(state info, joined bool) {
	if joined {
		var past meter
		past.add(state)
		m.mu.Lock()
		if m.last == nil {
			m.last = map[string]Usage{}
		}
		m.last[state["run_id"]] = past.last[state["run_id"]]
		m.mu.Unlock()
	}
	m.add(state)
	if state.master() {
		m.discount()
	}
}

// discount takes one of lockbench's own commands out of the masters' count.
func (m *meter) discount() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.total.Commands--
}
