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

// pollEvery is how often a Poller asks who the masters are, and reads each server
// that has memory to spare.
const pollEvery = 250 * time.Millisecond

// Poller follows External servers during a trial, with commands that only read and
// that Usage does not count.
type Poller struct {
	d    *Deployment
	full func(error)
	// Memory is that of each master when the poller began.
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

// Poll begins to follow the servers. It calls full, perhaps more than once and
// from any goroutine, when a master is out of memory or about to be. From now on,
// Usage leaves out a node that is silent and is not a master.
func (d *Deployment) Poll(ctx context.Context, full func(error)) (*Poller, error) {
	if !d.External() {
		return nil, errors.New("only an existing deployment is polled")
	}
	first, err := d.roster.seating(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the masters: %w", err)
	}
	p := &Poller{d: d, full: full, seating: first, logs: map[*node]*nodeLog{}}
	p.ctx, p.stop = context.WithCancel(d.life)
	nodes := d.roster.dataNodes()
	for _, n := range nodes {
		p.logs[n] = new(nodeLog)
	}
	p.readAll(ctx)
	for _, master := range first.masters {
		memory := memoryOf(p.logs[master].last)
		memory.Known = memory.Known || d.facts.Settings["maxmemory"] == "0"
		memory.Addr, memory.Share = master.name, first.share(master)
		p.Memory = append(p.Memory, memory)
	}
	for _, n := range nodes {
		p.polling.Go(func() { p.pollNode(n) })
	}
	p.polling.Go(func() {
		for sleep(p.ctx, pollEvery) == nil {
			p.readSeating(p.ctx)
		}
	})
	return p, nil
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
func (p *Poller) Stop(ctx context.Context) []Change {
	p.stop()
	p.polling.Wait()
	p.readSeating(ctx)
	p.readAll(ctx)
	p.polling.Wait() // for a master that was found only now
	changes := p.changes
	for _, h := range p.handover {
		changes = append(changes, h.change(p.logs[h.from], p.logs[h.to]))
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return a.Struck.Compare(b.Struck) })
	return changes
}

func (p *Poller) readAll(ctx context.Context) {
	_ = onEach(p.d.roster.dataNodes(), func(_ int, n *node) error {
		p.read(ctx, n)
		return nil
	})
}

func (p *Poller) pollNode(n *node) {
	for {
		pause := pollEvery
		p.mu.Lock()
		if slices.Contains(p.seating.masters, n) {
			pause = untilFull(p.logs[n].last)
		}
		p.mu.Unlock()
		if sleep(p.ctx, pause) != nil {
			return
		}
		p.read(p.ctx, n)
	}
}

// read asks a node for its INFO, or if it refuses that, whether it is there.
func (p *Poller) read(ctx context.Context, n *node) {
	p.mu.Lock()
	log := p.logOf(n)
	secretive := log.secretive
	p.mu.Unlock()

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

	p.mu.Lock()
	defer p.mu.Unlock()
	master := slices.Contains(p.seating.masters, n)
	n.down.Store(err != nil && !refused && !master)
	log.closeSample()
	if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
		log.secretive = true
	}
	if err != nil || secretive {
		return
	}
	p.d.meter.addPoll(state, log.last == nil && !slices.Contains(p.d.nodes, n))
	if master && log.last != nil {
		p.compare(n, log, state)
	}
	log.record(asked, state)
}

// compare notices what has happened to a master since its last reading.
func (p *Poller) compare(n *node, log *nodeLog, state info) {
	switch {
	case state["run_id"] != log.last["run_id"]:
		p.changes = append(p.changes, p.replaced(n, log, state))
		return // Its counters have started again.
	case p.seating.source == nil && log.last.master() && !state.master():
		p.changes = append(p.changes, newChange(ChangeFailover, n, log.lastAt, n.name+" became a replica."))
	}
	if err := shortage(log.last, state); err != nil {
		p.full(fmt.Errorf("%s %w", n.name, err))
	}
}

// logOf needs p.mu held. It starts to poll a node that is new.
func (p *Poller) logOf(n *node) *nodeLog {
	if p.logs[n] == nil {
		p.logs[n] = new(nodeLog)
		p.polling.Go(func() { p.pollNode(n) })
	}
	return p.logs[n]
}

func (p *Poller) readSeating(ctx context.Context) {
	now, err := p.d.roster.seating(ctx)
	if err != nil {
		return // The runner ends a trial whose servers hang.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, master := range now.masters {
		p.logOf(master)
		master.down.Store(false)
	}
	if log := p.logs[now.source]; log != nil && log.last.master() {
		p.d.meter.discount()
	}
	p.noteMoves(p.seating, now)
	p.seating = now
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
