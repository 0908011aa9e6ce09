package existing

import (
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/admin"
)

// ChangeKind is something that others do to existing servers.
type ChangeKind string

// The changes that a Poller notices.
const (
	ChangeFailover ChangeKind = "failover"
	ChangeRestart  ChangeKind = "restart"
	ChangeReshard  ChangeKind = "reshard"
)

const (
	// reshardGap is the longest pause within what is reported as one resharding.
	reshardGap = 2 * time.Second
	// keptSamples bounds how far back the writes that a failover lost are dated.
	keptSamples = 4096
)

// Change is something that a Poller saw done. It happened between Struck and Undone.
type Change struct {
	Kind ChangeKind
	// Node is the master that it was done to, from 1.
	Node int
	containers.Effect

	to    *Server // of a resharding
	moved int     // slots
}

// newChange is one that is seen now, and had not happened at since.
func newChange(kind ChangeKind, n *Server, since time.Time, evidence string) Change {
	return Change{Kind: kind, Node: n.number, Effect: containers.Effect{Struck: since, Undone: time.Now(), Took: true, Evidence: evidence}}
}

// nodeLog is what a node has said in INFO.
type nodeLog struct {
	refusesInfo bool
	last        admin.Info
	lastAt      time.Time
	// replicaAt is when it last was a replica.
	replicaAt time.Time
	// samples are the latest readings in which it was a master.
	samples []sample
	// forks are where it left each stream of writes for another, without a full sync.
	forks map[string]position
}

// position is how far one life of a server had got in a master's stream of writes.
type position struct {
	stream string // the replication ID
	offset float64
	runID  string
}

// sample is one reading of a master.
type sample struct {
	position
	at time.Time
	// until is when the next reading ended. It is zero before that.
	until time.Time
}

func (l *nodeLog) closeSample() {
	if last := len(l.samples) - 1; last >= 0 && l.samples[last].until.IsZero() {
		l.samples[last].until = time.Now()
	}
}

func (l *nodeLog) record(asked time.Time, state admin.Info) {
	if l.forks == nil {
		l.forks = map[string]position{}
	}
	left := position{state["master_replid2"], state.Number("second_repl_offset") - 1, state["run_id"]}
	l.forks[left.stream] = left
	l.last, l.lastAt = state, asked
	if !state.IsMaster() {
		l.replicaAt = asked
		return
	}
	now := position{state["master_replid"], state.Number("master_repl_offset"), state["run_id"]}
	l.samples = append(l.samples[max(0, len(l.samples)-keptSamples):], sample{position: now, at: asked})
}

// lostOn bounds the keys of a master by their place alone.
func (v view) lostOn(master *Server, loss containers.Loss) containers.LostKeys {
	return containers.LostKeys{Loss: loss, ReplicaSet: slices.Index(v.masters, master) + 1, Slots: v.slotsOf(master)}
}

// replaced is the change when another process answers at a master's address.
func (p *Poller) replaced(n *Server, log *nodeLog, state admin.Info) Change {
	c, loss := newChange(ChangeRestart, n, log.lastAt, n.Addr+" was restarted, and may have lost keys."), containers.LossWrite
	settings := p.settings
	syncsEveryWrite := settings["appendonly"] == "yes" && settings["appendfsync"] == "always" && settings["no-appendfsync-on-rewrite"] == "no"
	stillLoading := state["loading"] == "1"
	keptItsFile := stillLoading || state.Number("aof_current_size") >= log.last.Number("aof_current_size")
	switch {
	case state.Number("uptime_in_seconds") > time.Since(log.lastAt).Seconds()+2:
		c.Kind, loss = ChangeFailover, containers.LossFailover
		c.Evidence = n.Addr + " now leads to another server, which may lack keys."
	case syncsEveryWrite && keptItsFile:
		c.Evidence = n.Addr + " was restarted with its append-only file, to which it syncs every write."
		return c
	}
	lost := p.view.lostOn(n, loss)
	lost.To, lost.Visible = c.Undone, c.Struck
	c.Loss, c.Lost = loss, []containers.LostKeys{lost}
	return c
}

// handover is a failover whose loss is judged at the end, when the old master may
// have come back to say how far it had got.
type handover struct {
	Change
	from, to *Server
	lost     containers.LostKeys
	// samples are the old master's, of the stream that it led.
	samples []sample
}

// noteMoves records how the masters differ between two views. p.mu is held.
func (p *Poller) noteMoves(before, now view) {
	if before.ranges == nil {
		if from, to := before.masters[0], now.masters[0]; from != to {
			p.noteFailover(before, from, to)
		}
		return
	}
	type move struct{ from, to *Server }
	var moves []move
	moved := map[move]int{}
	for _, old := range before.ranges {
		for _, next := range now.ranges {
			count := min(old.Last, next.Last) - max(old.First, next.First) + 1
			if m := (move{old.master, next.master}); count > 0 && m.from != m.to {
				if moved[m] == 0 {
					moves = append(moves, m)
				}
				moved[m] += count
			}
		}
	}
	for _, m := range moves {
		if slices.Contains(now.masters, m.from) || slices.Contains(before.masters, m.to) {
			p.noteReshard(before.at, m.from, m.to, moved[m])
		} else {
			p.noteFailover(before, m.from, m.to)
		}
	}
}

func (p *Poller) noteReshard(since time.Time, from, to *Server, moved int) {
	i := slices.IndexFunc(p.changes, func(c Change) bool {
		return c.Node == from.number && c.to == to && since.Sub(c.Undone) < reshardGap
	})
	if i < 0 {
		i = len(p.changes)
		p.changes = append(p.changes, newChange(ChangeReshard, from, since, ""))
	}
	c := &p.changes[i]
	c.to, c.moved, c.Undone = to, c.moved+moved, time.Now()
	c.Evidence = fmt.Sprintf("%s gave %d of its slots to %s.", from.Addr, c.moved, to.Addr)
}

func (p *Poller) noteFailover(before view, from, to *Server) {
	h := handover{Change: newChange(ChangeFailover, from, before.at, ""), from: from, to: to, lost: before.lostOn(from, containers.LossFailover)}
	// The server that was asked may have heard late of the promotion.
	h.lost.Visible = p.logs[to].replicaAt
	if h.lost.Visible.IsZero() {
		h.lost.Visible = before.at.Add(-askTimeout)
	}
	h.samples = slices.Clone(p.logs[from].samples)
	p.handover = append(p.handover, h)
}

// change compares how far the two servers had got in the old master's stream.
func (h handover) change(from, to *nodeLog) Change {
	c, lost := h.Change, h.lost
	lost.To = c.Undone
	c.Evidence = fmt.Sprintf("%s took over from %s", h.to.Addr, h.from.Addr)
	if led, kept, known := h.promotion(to); known {
		// After a restart the old master may have loaded less than it had written.
		if rejoined := from.forks[led.stream]; rejoined.runID == led.runID && rejoined.offset <= kept {
			c.Evidence += ", and had all its writes."
			return c
		}
		for _, s := range slices.Concat(h.samples, from.samples) {
			if s.stream == led.stream && s.offset <= kept && s.at.After(lost.From) && s.at.Before(lost.Visible) {
				lost.From = s.at
			}
			// An old primary under Sentinel goes on taking writes.
			if s.stream == led.stream && s.until.After(lost.To) {
				lost.To = s.until
			}
		}
	}
	c.Evidence += ", and may lack its last writes."
	c.Loss, c.Lost = containers.LossFailover, []containers.LostKeys{lost}
	return c
}

// promotion finds the stream that the old master led, and how much of it the new
// one had.
func (h handover) promotion(to *nodeLog) (led position, kept float64, known bool) {
	for _, s := range slices.Backward(h.samples) {
		if fork, ok := to.forks[s.stream]; ok {
			return s.position, fork.offset, true
		}
	}
	return position{}, 0, false
}
