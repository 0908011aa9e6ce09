package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// askTimeout bounds a question that another server could answer, or that is soon
// asked again.
const askTimeout = time.Second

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

// view is who the masters are at one time.
type view struct {
	at time.Time // when it was asked for
	// masters are in the order of their first slots.
	masters []*Server
	// ranges are in order. Only a cluster has any.
	ranges []ownedSlots
	// source is the server that said so, if one was asked.
	source *Server
}

type ownedSlots struct {
	containers.SlotRange
	master *Server
}

func (v view) slotsOf(master *Server) (owned []containers.SlotRange) {
	for _, r := range v.ranges {
		if r.master == master {
			owned = append(owned, r.SlotRange)
		}
	}
	return owned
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

// currentView asks one server after another until one answers.
func (r *roster) currentView(ctx context.Context) (view, error) {
	var seeds []*Server
	var ask func(context.Context, *Server) (view, error)
	switch r.target.Topology {
	case lockimpl.Cluster:
		seeds, ask = r.dataNodes(), r.askCluster
	case lockimpl.Sentinel:
		seeds, ask = r.sentinels, r.askSentinel
	default:
		return view{at: time.Now(), masters: r.surveyed}, nil
	}
	var errs []error
	first := int(r.askFirst.Load())
	for tried := range seeds {
		i, at := (first+tried)%len(seeds), time.Now()
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		s, err := ask(asking, seeds[i])
		cancel()
		if err == nil {
			r.askFirst.Store(int32(i))
			s.at, s.source = at, seeds[i]
			return s, nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", seeds[i].Addr, err))
	}
	return view{}, errors.Join(errs...)
}

func (r *roster) askCluster(ctx context.Context, seed *Server) (s view, err error) {
	ranges, err := admin.SlotTable(ctx, seed.Client)
	if err != nil || len(ranges) == 0 {
		return s, cmp.Or(err, errors.New("it knows no slots"))
	}
	for _, served := range ranges {
		master := r.nodeAt(served.Nodes[0].Addr)
		s.ranges = append(s.ranges, ownedSlots{containers.SlotRange{First: served.Start, Last: served.End}, master})
		if !slices.Contains(s.masters, master) {
			s.masters = append(s.masters, master)
		}
	}
	return s, nil
}

func (r *roster) askSentinel(ctx context.Context, seed *Server) (view, error) {
	addr, err := seed.Client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", r.target.Primary).StringSlice()
	if err != nil || len(addr) != 2 {
		return view{}, cmp.Or(err, errors.New("it knows no primary"))
	}
	return view{masters: []*Server{r.nodeAt(net.JoinHostPort(addr[0], addr[1]))}}, nil
}
