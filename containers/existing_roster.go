package containers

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

	"github.com/lockbench/lockbench/lockimpl"
)

// glance bounds a question that another server could answer, or that is soon
// asked again.
const glance = time.Second

// roster follows the masters of an existing deployment, which others may fail
// over, reshard or add to.
type roster struct {
	d *Deployment
	// borrowed means that another lockbench started the servers.
	borrowed bool
	// guide is the index of the server to ask first. It is the last that
	// answered, so that a view which lags is not taken for a change.
	guide atomic.Int32

	mu     sync.Mutex
	joined []*node // since the survey
}

// seating is who the masters are at one time.
type seating struct {
	at time.Time // when it was asked for
	// masters are in the order of their first slots.
	masters []*node
	// ranges are in order. Only a cluster has any.
	ranges []ownedSlots
	// source is the server that said so, if one was asked.
	source *node
}

type ownedSlots struct {
	SlotRange
	master *node
}

func (s seating) slotsOf(master *node) (owned []SlotRange) {
	for _, r := range s.ranges {
		if r.master == master {
			owned = append(owned, r.SlotRange)
		}
	}
	return owned
}

// External reports whether the servers are someone else's, and so may have an
// application's keys.
func (d *Deployment) External() bool { return d.roster != nil && !d.roster.borrowed }

func (r *roster) dataNodes() []*node {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Concat(r.d.nodes, r.joined)
}

// nodeAt returns the data node at an announced address, which may be a new one.
func (r *roster) nodeAt(announced string) *node {
	r.mu.Lock()
	defer r.mu.Unlock()
	known := slices.Concat(r.d.nodes, r.joined)
	if i := slices.IndexFunc(known, func(n *node) bool { return n.announced == announced }); i >= 0 {
		return known[i]
	}
	n := newServer(r.d.target, announced).node
	n.number = len(known) + 1
	r.joined = append(r.joined, n)
	context.AfterFunc(r.d.life, func() { _ = n.admin.Close() })
	return n
}

// seating asks one server after another until one answers.
func (r *roster) seating(ctx context.Context) (seating, error) {
	guides, ask := r.d.sentinels, r.askSentinel
	switch r.d.target.Topology {
	case lockimpl.Cluster:
		guides, ask = r.dataNodes(), r.askCluster
	case lockimpl.Single, lockimpl.Independent:
		return seating{at: time.Now(), masters: r.d.nodes}, nil
	}
	var errs []error
	first := int(r.guide.Load())
	for tried := range guides {
		i, at := (first+tried)%len(guides), time.Now()
		asking, cancel := context.WithTimeout(ctx, glance)
		s, err := ask(asking, guides[i])
		cancel()
		if err == nil {
			r.guide.Store(int32(i))
			s.at, s.source = at, guides[i]
			return s, nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", guides[i].name, err))
	}
	return seating{}, errors.Join(errs...)
}

func (r *roster) askCluster(ctx context.Context, guide *node) (s seating, err error) {
	ranges, err := cluster{}.view(ctx, guide)
	if err != nil || len(ranges) == 0 {
		return s, cmp.Or(err, errors.New("it knows no slots"))
	}
	for _, served := range ranges {
		master := r.nodeAt(served.Nodes[0].Addr)
		s.ranges = append(s.ranges, ownedSlots{SlotRange{served.Start, served.End}, master})
		if !slices.Contains(s.masters, master) {
			s.masters = append(s.masters, master)
		}
	}
	return s, nil
}

func (r *roster) askSentinel(ctx context.Context, guide *node) (seating, error) {
	addr, err := guide.admin.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", r.d.target.Primary).StringSlice()
	if err != nil || len(addr) != 2 {
		return seating{}, cmp.Or(err, errors.New("it knows no primary"))
	}
	return seating{masters: []*node{r.nodeAt(net.JoinHostPort(addr[0], addr[1]))}}, nil
}

func (r *roster) masters(ctx context.Context) ([]*node, error) {
	s, err := r.seating(ctx)
	return s.masters, err
}

// existingCluster is a cluster whose slots may be divided in any way.
type existingCluster struct{ cluster }

func (c existingCluster) masters(ctx context.Context) ([]*node, error) {
	return c.d.roster.masters(ctx)
}

// existingSentinels are Sentinels whose primary may have any number of replicas.
type existingSentinels struct{ sentinels }

func (s existingSentinels) masters(ctx context.Context) ([]*node, error) {
	return s.d.roster.masters(ctx)
}
