package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/admin"
)

// pollEvery is how often a Poller asks who the masters are, and reads each server
// that has memory to spare.
const pollEvery = 250 * time.Millisecond

// Poller follows existing servers during a trial, with commands that only read and
// that Usage does not count.
type Poller struct {
	roster   *roster
	settings map[string]string // that all masters have
	full     func(error)
	// Memory is that of each master when the poller began.
	Memory []Memory

	ctx     context.Context
	stop    context.CancelFunc
	polling sync.WaitGroup

	mu       sync.Mutex
	view     view
	logs     map[*Server]*nodeLog
	changes  []Change
	handover []handover
}

// Poll begins to follow the servers. It calls full, perhaps more than once and
// from any goroutine, when a master is out of memory or about to be. From now on,
// Usage leaves out a node that is silent and is not a master.
func Poll(ctx context.Context, d *containers.Deployment, full func(error)) (*Poller, error) {
	r, ok := d.Roster().(*roster)
	if !ok {
		return nil, errors.New("only an existing deployment is polled")
	}
	first, err := r.currentView(ctx)
	if err != nil {
		return nil, fmt.Errorf("find the masters: %w", err)
	}
	p := &Poller{roster: r, settings: d.Facts().Settings, full: full, view: first, logs: map[*Server]*nodeLog{}}
	p.ctx, p.stop = context.WithCancel(r.life)
	nodes := r.dataNodes()
	for _, n := range nodes {
		p.logs[n] = new(nodeLog)
	}
	p.readAll(ctx)
	for _, master := range first.masters {
		memory := memoryOf(p.logs[master].last)
		memory.Known = memory.Known || p.settings["maxmemory"] == "0"
		memory.Addr, memory.Share = master.Addr, first.share(master)
		p.Memory = append(p.Memory, memory)
	}
	for _, n := range nodes {
		p.polling.Go(func() { p.pollNode(n) })
	}
	p.polling.Go(func() {
		for p.pause(pollEvery) {
			p.readView(p.ctx)
		}
	})
	return p, nil
}

func (v view) share(master *Server) float64 {
	if v.ranges == nil {
		return 1
	}
	owned := 0
	for _, r := range v.slotsOf(master) {
		owned += r.Last - r.First + 1
	}
	return float64(owned) / admin.Slots
}

// Stop takes a last look, and returns what was done to the servers, in order.
func (p *Poller) Stop(ctx context.Context) []Change {
	p.stop()
	p.polling.Wait()
	p.readView(ctx)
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
	var reading sync.WaitGroup
	for _, n := range p.roster.dataNodes() {
		reading.Go(func() { p.read(ctx, n) })
	}
	reading.Wait()
}

func (p *Poller) pollNode(n *Server) {
	for {
		pause := pollEvery
		p.mu.Lock()
		if slices.Contains(p.view.masters, n) {
			pause = untilFull(p.logs[n].last)
		}
		p.mu.Unlock()
		if !p.pause(pause) {
			return
		}
		p.read(p.ctx, n)
	}
}

// read asks a node for its INFO, or if it refuses that, whether it is there.
func (p *Poller) read(ctx context.Context, n *Server) {
	p.mu.Lock()
	log := p.logOf(n)
	refusesInfo := log.refusesInfo
	p.mu.Unlock()

	asked := time.Now()
	asking, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var state admin.Info
	var err error
	if refusesInfo {
		err = n.Client.Ping(asking).Err()
	} else {
		state, err = admin.ReadInfo(asking, n.Client)
	}
	_, refused := errors.AsType[redis.Error](err)

	p.mu.Lock()
	defer p.mu.Unlock()
	master := slices.Contains(p.view.masters, n)
	n.silentReplica.Store(err != nil && !refused && !master)
	log.closeSample()
	if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
		log.refusesInfo = true
	}
	if err != nil || refusesInfo {
		return
	}
	p.countPoll(state, log.last == nil && !slices.Contains(p.roster.surveyed, n))
	if master && log.last != nil {
		p.compare(n, log, state)
	}
	log.record(asked, state)
}

// compare notices what has happened to a master since its last reading.
func (p *Poller) compare(n *Server, log *nodeLog, state admin.Info) {
	switch {
	case state["run_id"] != log.last["run_id"]:
		p.changes = append(p.changes, p.replaced(n, log, state))
		return // Its counters have started again.
	case p.view.source == nil && log.last.IsMaster() && !state.IsMaster():
		p.changes = append(p.changes, newChange(ChangeFailover, n, log.lastAt, n.Addr+" became a replica."))
	}
	if err := shortage(log.last, state); err != nil {
		p.full(fmt.Errorf("%s %w", n.Addr, err))
	}
}

// logOf needs p.mu held. It starts to poll a node that is new.
func (p *Poller) logOf(n *Server) *nodeLog {
	if p.logs[n] == nil {
		p.logs[n] = new(nodeLog)
		p.polling.Go(func() { p.pollNode(n) })
	}
	return p.logs[n]
}

func (p *Poller) readView(ctx context.Context) {
	now, err := p.roster.currentView(ctx)
	if err != nil {
		return // The runner ends a trial whose servers hang.
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, master := range now.masters {
		p.logOf(master)
		master.silentReplica.Store(false)
	}
	if log := p.logs[now.source]; log != nil && log.last.IsMaster() {
		p.roster.meter.Discount()
	}
	p.noteMoves(p.view, now)
	p.view = now
}

// countPoll counts what a node has spent, but for the INFO that told of it. What a
// node that has just joined spent before is left out too.
func (p *Poller) countPoll(state admin.Info, joined bool) {
	meter := &p.roster.meter
	if joined {
		meter.Skip(state)
	} else {
		meter.Add(state)
	}
	if state.IsMaster() {
		meter.Discount()
	}
}

// pause reports false if the poller is stopped before d has passed.
func (p *Poller) pause(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-p.ctx.Done():
		return false
	}
}
