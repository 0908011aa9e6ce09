package existing

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// roster is the containers.Roster of surveyed servers.
type roster struct {
	target lockimpl.Target
	// surveyed are the data nodes that there were at the start.
	surveyed, sentinels []*Server
	meter               admin.Meter
	// askFirst is the index of the server to ask for the masters. It is the last
	// that answered, so that a view which lags is not taken for a change.
	askFirst atomic.Int32

	life context.Context // ends with Close
	end  context.CancelFunc

	mu     sync.Mutex
	joined []*Server // since the survey
}

// newRoster takes over the survey's connections.
func newRoster(s *Survey) *roster {
	r := &roster{target: s.target, surveyed: s.Servers}
	r.life, r.end = context.WithCancel(context.Background())
	for i, server := range s.Servers {
		server.number = i + 1
	}
	if s.Topology == lockimpl.Sentinel {
		r.sentinels = s.seeds
	} else {
		closeAll(s.seeds)
	}
	return r
}

func (r *roster) Masters(ctx context.Context) ([]containers.AttachedNode, error) {
	v, err := r.currentView(ctx)
	return attachedNodes(v.masters), err
}

func attachedNodes(servers []*Server) []containers.AttachedNode {
	nodes := make([]containers.AttachedNode, len(servers))
	for i, server := range servers {
		nodes[i] = containers.AttachedNode{Announced: server.announced, Client: server.Client}
	}
	return nodes
}

// Usage counts a silent replica as it was last seen.
func (r *roster) Usage(ctx context.Context) (containers.Usage, error) {
	errs := make([]error, len(r.surveyed))
	var reading sync.WaitGroup
	for i, server := range r.surveyed {
		if server.silentReplica.Load() {
			continue
		}
		reading.Go(func() {
			state, err := admin.ReadInfo(ctx, server.Client)
			if err == nil {
				r.meter.Add(state)
			} else if !server.silentReplica.Load() {
				errs[i] = fmt.Errorf("%s: %w", server.Addr, err)
			}
		})
	}
	reading.Wait()
	cpu, commands := r.meter.Total()
	return containers.Usage{CPU: cpu, Commands: commands}, errors.Join(errs...)
}

func (r *roster) Close() {
	r.end()
	closeAll(slices.Concat(r.surveyed, r.sentinels))
}

func (r *roster) dataNodes() []*Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Concat(r.surveyed, r.joined)
}

// nodeAt returns the data node at an announced address, which may be a new one.
func (r *roster) nodeAt(announced string) *Server {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := slices.Concat(r.surveyed, r.joined)
	if i := slices.IndexFunc(known, func(n *Server) bool { return n.announced == announced }); i >= 0 {
		return known[i]
	}
	n := newServer(r.target, announced)
	n.number = len(known) + 1
	r.joined = append(r.joined, n)
	context.AfterFunc(r.life, func() { _ = n.Client.Close() })
	return n
}
