package gate

import (
	"bufio"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Fault is what a trap does to a command.
type Fault string

// The faults. One that holds does so until the instance is healed, and one that drops
// also closes the connection.
const (
	HoldRequest Fault = "hold-request"
	HoldReply   Fault = "hold-reply"
	DropRequest Fault = "drop-request"
	DropReply   Fault = "drop-reply"
	// Refuse answers with an error, and the command does not run.
	Refuse Fault = "refuse"
)

// The server gets a command that it does not know in place of a refused one. That keeps
// the replies in order, and aborts a transaction as a real refusal does.
var (
	unknownCommand = commandOf([]byte("refused-by-lockbench"))
	refusal        = Frame("-BUSY Redis is busy running a script.\r\n")
	// A server that refuses EXEC also ends the transaction.
	refusedTransaction = slices.Concat(Frame("-EXECABORT Transaction discarded because of: "), refusal[1:])
)

// Trap strikes one instance's commands on one node.
type Trap struct {
	Fault Fault
	Node  int
	// After commands pass first. Then it strikes Times, or for ever if that is negative.
	After, Times int
}

// Message is a command or a reply that belongs to a tap's key.
type Message struct {
	At       time.Time
	Instance int
	Node     Node
	Reply    bool
	Frame    Frame
	// Fault is what struck it. One that was held comes again, as Late, when it goes on.
	Fault Fault
	Late  bool
}

// Tap is the traffic of one key: its record, and its faults.
type Tap struct {
	gate *Gate
	key  string
	sole bool
	// inFlight counts each instance's commands whose replies are about to come.
	inFlight []atomic.Int32

	mu        sync.Mutex
	instances []instanceState
	nodes     map[int]*nodeState
	messages  []Message
	sprung    map[spring]bool
}

// spring is a kind of trap that has struck an instance.
type spring struct {
	instance int
	fault    Fault
}

type instanceState struct {
	traps           []Trap
	frozen, crashed bool
	healed          chan struct{}
	lastActive      time.Time
}

// Tap begins to follow a key from NewKey. sole means that no other key is in use, so
// that faults may strike connections that have not named it.
func (g *Gate) Tap(key string, sole bool) *Tap {
	instances := len(g.listeners)
	t := &Tap{
		gate: g, key: key, sole: sole, nodes: map[int]*nodeState{}, sprung: map[spring]bool{},
		inFlight: make([]atomic.Int32, instances), instances: make([]instanceState, instances),
	}
	for i := range t.instances {
		t.instances[i].healed = make(chan struct{})
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.taps[Core(key)] = t
	if sole {
		g.sole = t
	}
	return t
}

// Close ends the tap's faults. The key's commands then pass unseen.
func (t *Tap) Close() {
	t.gate.mu.Lock()
	delete(t.gate.taps, Core(t.key))
	if t.sole {
		t.gate.sole = nil
	}
	t.gate.mu.Unlock()
	for instance := range t.instances {
		t.Heal(instance)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, node := range t.nodes {
		node.endLag()
	}
}

// Messages returns the record so far, in order of time. Do not change it.
func (t *Tap) Messages() []Message {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clip(t.messages)
}

// Activity reports whether a reply is about to come for an instance, and when it last
// sent or received anything.
func (t *Tap) Activity(instance int) (inFlight bool, last time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.inFlight[instance].Load() > 0, t.instances[instance].lastActive
}

// Set adds a trap. Every trap counts a command, and the earliest that is due strikes it.
func (t *Tap) Set(instance int, trap Trap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.instances[instance].traps = append(t.instances[instance].traps, trap)
}

// Sprang reports whether a trap of an instance has struck with a fault.
func (t *Tap) Sprang(instance int, fault Fault) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.sprung[spring{instance, fault}]
}

// Freeze holds all that an instance sends or is sent.
func (t *Tap) Freeze(instance int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.instances[instance].frozen = true
}

// Heal removes an instance's traps and its freeze, and lets what they held go on.
func (t *Tap) Heal(instance int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	in := &t.instances[instance]
	in.traps, in.frozen, in.lastActive = nil, false, time.Now()
	close(in.healed)
	in.healed = make(chan struct{})
}

// Crash lets nothing more of an instance reach the servers, as if its process had died.
func (t *Tap) Crash(instance int) {
	t.mu.Lock()
	t.instances[instance].crashed = true
	t.mu.Unlock()
	t.Disconnect(instance)
	t.Heal(instance)
}

// Disconnect closes an instance's connections.
func (t *Tap) Disconnect(instance int) {
	t.gate.cut(func(l *link) bool { return l.instance == instance && (t.sole || l.lastTap.Load() == t) })
}

func (t *Tap) hasCrashed(instance int) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.instances[instance].crashed
}

// record needs t.mu.
func (t *Tap) record(l *link, m Message) {
	m.At, m.Instance, m.Node = time.Now(), l.instance, l.node
	t.instances[l.instance].lastActive = m.At
	t.messages = append(t.messages, m)
}

// catch decides what becomes of a command.
func (t *Tap) catch(l *link, c command) exchange {
	t.mu.Lock()
	defer t.mu.Unlock()
	in := &t.instances[l.instance]
	x := exchange{tap: t, request: c.frame, healed: in.healed, prompt: !c.blocks()}
	switch {
	case in.crashed:
		x.fault = DropRequest
		return x
	case in.frozen:
		x.fault = HoldRequest
	default:
		x.fault = in.strike(l.node.Master)
		t.sprung[spring{l.instance, x.fault}] = true
	}
	// A subscription has no reply to strike.
	if c.subscribes() && x.fault == HoldReply {
		x.fault = HoldRequest
	} else if c.subscribes() && x.fault == DropReply {
		x.fault = DropRequest
	}
	t.record(l, Message{Frame: c.frame, Fault: x.fault})
	return x
}

func (in *instanceState) strike(node int) (fault Fault) {
	for i := range in.traps {
		switch trap := &in.traps[i]; {
		case trap.Node != node:
		case trap.After > 0:
			trap.After--
		case trap.Times != 0 && fault == "":
			trap.Times--
			fault = trap.Fault
		}
	}
	return fault
}

// send makes x.request what the server is to get. It reports false if the instance has
// crashed meanwhile.
func (t *Tap) send(l *link, c command, x *exchange, out *bufio.Writer) bool {
	t.mu.Lock()
	if t.instances[l.instance].crashed {
		t.mu.Unlock()
		return false
	}
	if x.fault == HoldRequest {
		t.record(l, Message{Frame: c.frame, Late: true})
	}
	var lagging <-chan struct{}
	if x.fault == Refuse && c.name == "EXEC" {
		x.request, x.reply, x.prompt = commandOf([]byte("discard")), refusedTransaction, true
	} else if x.fault == Refuse {
		x.request, x.reply, x.prompt = unknownCommand, refusal, true
	} else if node := t.nodes[l.node.Master]; node != nil {
		lagging = node.adapt(l, c, x, t.key)
	}
	t.mu.Unlock()
	if lagging != nil {
		out.Flush()
		awaitReplicas(c, x, lagging)
	}
	return true
}

// answer records a reply, and holds it if it is to be held. It reports false if the
// reply is to be dropped.
func (t *Tap) answer(l *link, x exchange, reply Frame, out *bufio.Writer) bool {
	t.mu.Lock()
	in := &t.instances[l.instance]
	if x.fault != HoldReply && x.fault != DropReply {
		x.fault = ""
	}
	if in.frozen && x.fault != DropReply {
		x.fault, x.healed = HoldReply, in.healed
	}
	t.record(l, Message{Reply: true, Frame: reply, Fault: x.fault})
	t.mu.Unlock()
	if x.fault == HoldReply {
		out.Flush()
		<-x.healed
		t.mu.Lock()
		defer t.mu.Unlock()
		t.record(l, Message{Reply: true, Frame: reply, Late: true})
	}
	return x.fault != DropReply
}
