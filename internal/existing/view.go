package existing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

// askTimeout bounds a question that another server could answer, or that is soon
// asked again.
const askTimeout = time.Second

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
		v, err := ask(asking, seeds[i])
		cancel()
		if err == nil {
			r.askFirst.Store(int32(i))
			v.at, v.source = at, seeds[i]
			return v, nil
		}
		errs = append(errs, fmt.Errorf("%s: %w", seeds[i].Addr, err))
	}
	return view{}, errors.Join(errs...)
}

func (r *roster) askCluster(ctx context.Context, seed *Server) (v view, err error) {
	ranges, err := admin.SlotTable(ctx, seed.Client)
	if err != nil || len(ranges) == 0 {
		return v, cmp.Or(err, errors.New("it knows no slots"))
	}
	for _, served := range ranges {
		master := r.nodeAt(served.Nodes[0].Addr)
		v.ranges = append(v.ranges, ownedSlots{containers.SlotRange{First: served.Start, Last: served.End}, master})
		if !slices.Contains(v.masters, master) {
			v.masters = append(v.masters, master)
		}
	}
	return v, nil
}

func (r *roster) askSentinel(ctx context.Context, seed *Server) (view, error) {
	addr, err := seed.Client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", r.target.Primary).StringSlice()
	if err != nil || len(addr) != 2 {
		return view{}, cmp.Or(err, errors.New("it knows no primary"))
	}
	return view{masters: []*Server{r.nodeAt(net.JoinHostPort(addr[0], addr[1]))}}, nil
}
