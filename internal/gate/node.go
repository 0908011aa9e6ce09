package gate

import (
	"crypto/sha1"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
)

// This file has the faults of a server. A real one would strike every key, so the gate
// makes the server answer one key's commands as it then would.

// nodeState is how one replica set differs, for one key, from what it really is.
type nodeState struct {
	// loaded has the scripts that were sent since a flush. It is nil with no flush.
	loaded map[string]bool
	// caughtUp is not nil while the replicas lag, which they have since lagBegan.
	caughtUp chan struct{}
	lagBegan time.Time
	// stale means that the names' stale copies have been made.
	stale bool
}

// ScriptName is the SHA-1 by which a server knows a script.
func ScriptName(script []byte) string {
	sum := sha1.Sum(script)
	return hex.EncodeToString(sum[:])
}

func (t *Tap) change(node int, change func(*nodeState)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.nodes[node] == nil {
		t.nodes[node] = &nodeState{}
	}
	change(t.nodes[node])
}

// FlushScripts makes a node answer NOSCRIPT for each script until it is sent again.
func (t *Tap) FlushScripts(node int) {
	t.change(node, func(n *nodeState) { n.loaded = map[string]bool{} })
}

// Lag stops a master's replicas from confirming anything more. copyNames must copy each
// of the key's names to its StaleName, which is what the replicas then serve.
func (t *Tap) Lag(node int, copyNames func() error) error {
	t.change(node, func(n *nodeState) { n.caughtUp, n.lagBegan = make(chan struct{}), time.Now() })
	err := copyNames()
	t.change(node, func(n *nodeState) { n.stale = true })
	return err
}

// CatchUp ends a lag.
func (t *Tap) CatchUp(node int) { t.change(node, (*nodeState).endLag) }

// FailOver closes every connection to a node, and ends its lag. The caller has put back
// what the replicas had.
func (t *Tap) FailOver(node int) {
	t.gate.cut(func(l *link) bool { return l.node.Master == node })
	t.CatchUp(node)
}

func (n *nodeState) endLag() {
	if n.caughtUp != nil {
		close(n.caughtUp)
	}
	n.caughtUp, n.stale = nil, false
}

// scriptsLoaded hears a SCRIPT command, which names no key and so serves them all.
func (g *Gate) scriptsLoaded(node Node, c command) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, tap := range g.taps {
		tap.change(node.Master, func(n *nodeState) {
			if !strings.EqualFold(c.word(1), "load") {
				n.loaded = nil // The server's answer to SCRIPT EXISTS must stay true.
			} else if n.loaded != nil {
				n.loaded[ScriptName([]byte(c.word(2)))] = true
			}
		})
	}
}

// adapt changes a request to suit the node's state. If the command must wait for
// replicas that lag, it returns the end of the lag.
func (n *nodeState) adapt(l *link, c command, x *exchange, key string) (caughtUp <-chan struct{}) {
	switch {
	case n.loaded == nil:
	case c.name == "EVAL" || c.name == "EVAL_RO":
		n.loaded[ScriptName([]byte(c.word(1)))] = true
	case strings.HasPrefix(c.name, "EVALSHA") && len(c.words) > 1 && !n.loaded[strings.ToLower(c.word(1))]:
		words := slices.Clone(c.words)
		words[1] = []byte(strings.Repeat("0", 2*sha1.Size))
		x.request = commandOf(words...)
	}
	if n.stale && l.node.Replica && !c.subscribes() {
		x.request = Frame(StaleName(string(x.request), key))
	}
	// WAIT covers what its own connection has sent, and in a transaction it never waits.
	wantsReplicas := c.awaitsReplicas() && c.word(len(c.words)-2) != "0"
	if wantsReplicas && !l.inTransaction && !l.lastSent.Before(n.lagBegan) {
		return n.caughtUp
	}
	return nil
}

// awaitReplicas holds a WAIT or WAITAOF until the lag ends or its time is up. It is then
// answered that no replica has confirmed.
func awaitReplicas(c command, x *exchange, caughtUp <-chan struct{}) {
	var timeUp <-chan time.Time
	if ms, _ := strconv.Atoi(c.word(len(c.words) - 1)); ms > 0 { // else it waits for ever
		timeUp = time.After(time.Duration(ms) * time.Millisecond)
	}
	select {
	case <-caughtUp:
	case <-timeUp:
		x.request, x.reply = commandOf([]byte("ping")), Frame(":0\r\n")
		if c.name == "WAITAOF" {
			x.reply = Frame("*2\r\n:1\r\n:0\r\n")
		}
	}
}
