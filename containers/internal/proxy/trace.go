package proxy

import (
	"bytes"
	"slices"
	"sync"
)

// trace notes the nodes to which some text is sent.
type trace struct {
	text  []byte
	nodes sync.Map
}

// Trace looks for text in every command until stop is called. sent reports
// whether a command with it has passed on its way to a node.
func (n *Network) Trace(text string) (sent func(node int) bool, stop func()) {
	t := &trace{text: []byte(text)}
	change := func(edit func([]*trace) []*trace) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.traces.Store(new(edit(slices.Clone(*n.traces.Load()))))
	}
	change(func(all []*trace) []*trace { return append(all, t) })
	sent = func(node int) bool {
		_, found := t.nodes.Load(node)
		return found
	}
	stop = func() {
		change(func(all []*trace) []*trace {
			return slices.DeleteFunc(all, func(other *trace) bool { return other == t })
		})
	}
	return sent, stop
}

func (n *Network) noteCommand(node int, data []byte) {
	for _, t := range *n.traces.Load() {
		if bytes.Contains(data, t.text) {
			t.nodes.Store(node, nil)
		}
	}
}
