package containers

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/lockimpl"
)

// Survey is what existing servers say they are. Making one only reads.
type Survey struct {
	Topology lockimpl.Topology
	// Servers are the data nodes that answered. Those of a cluster or of
	// Sentinels have the masters first.
	Servers []*Server
	// Conflicts are why the URLs are not one deployment. Attach refuses them.
	Conflicts []Trouble
	// Warnings name what did not answer or could not be checked.
	Warnings []Trouble

	target lockimpl.Target
	guides []*Server // the seeds of a cluster, or the Sentinels
}

// Trouble is something wrong with existing servers, and its cure. Each is a clause.
type Trouble struct{ Seen, Fix string }

func (t Trouble) Error() string { return t.Seen + "; " + t.Fix }

// Survey connects to every server that the URLs lead to.
func (e Existing) Survey(ctx context.Context) (*Survey, error) {
	target, err := e.target()
	if err != nil {
		return nil, err
	}
	return surveyOf(ctx, target)
}

func surveyOf(ctx context.Context, target lockimpl.Target) (*Survey, error) {
	s := &Survey{target: target}
	if err := s.explore(ctx); err != nil {
		s.Close()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	s.target.Topology = s.Topology
	return s, nil
}

// Masters returns the servers that are not replicas.
func (s *Survey) Masters() []*Server {
	return slices.DeleteFunc(slices.Clone(s.Servers), func(server *Server) bool { return server.Replica })
}

// Close closes the connections.
func (s *Survey) Close() { closeAll(slices.Concat(s.guides, s.Servers)) }

func (s *Survey) explore(ctx context.Context) error {
	// A Sentinel has no databases, so the first greeting selects none.
	anyDB := s.target
	anyDB.DB = 0
	var silent []Trouble
	if s.guides, silent = greetAll(ctx, anyDB, s.target.Addrs); len(s.guides) == 0 {
		return silent[0]
	}
	first := s.guides[0]
	for i, guide := range s.guides {
		if guide.mode != first.mode {
			return fmt.Errorf("%s is in %s mode and %s in %s mode: give nodes of one cluster, Sentinels of one primary, or independent nodes",
				first.Addr, first.mode, guide.Addr, guide.mode)
		}
		if twin := slices.IndexFunc(s.guides[:i], guide.same); twin >= 0 {
			s.Conflicts = append(s.Conflicts, Trouble{s.guides[twin].Addr + " and " + guide.Addr + " are the same server", "give each server once"})
		}
	}
	if s.target.Primary != "" && first.mode != modeSentinel {
		return fmt.Errorf("%s is not a Sentinel: take ?master= out of the URL, or give the Sentinels' addresses", first.Addr)
	}
	if first.mode != modeCluster && first.mode != modeSentinel {
		if len(silent) > 0 {
			return silent[0]
		}
		return s.exploreStandalone(ctx)
	}
	s.Warnings = append(s.Warnings, silent...)
	s.target.Addrs = nil
	for _, guide := range s.guides {
		s.target.Addrs = append(s.target.Addrs, guide.Addr)
	}
	if first.mode == modeCluster {
		return s.exploreCluster(ctx)
	}
	return s.exploreSentinels(ctx)
}

func (s *Survey) exploreStandalone(ctx context.Context) error {
	closeAll(s.guides)
	var silent []Trouble
	if s.Servers, silent = greetAll(ctx, s.target, s.target.Addrs); len(silent) > 0 {
		return silent[0]
	}
	if s.Topology = lockimpl.Single; len(s.Servers) > 1 {
		s.Topology = lockimpl.Independent
	}
	for _, server := range s.Servers {
		if server.Replica {
			master := "another server"
			if host := server.Info["master_host"]; host != "" {
				master = net.JoinHostPort(host, server.Info["master_port"])
			}
			s.Conflicts = append(s.Conflicts, Trouble{server.Addr + " is a replica of " + master, "give masters only"})
		}
		if s.Topology == lockimpl.Independent && server.Info["run_id"] == "" {
			s.Warnings = append(s.Warnings, Trouble{server.Addr + " does not tell its run_id, so it may be another node under a second address", "allow +info"})
		}
	}
	return nil
}

// visit connects to the data nodes that the guides announce. Every master must
// answer.
func (s *Survey) visit(ctx context.Context, masters, replicas []string) error {
	if s.target.Routes == nil {
		s.target.Routes = s.routes(slices.Concat(masters, replicas))
	}
	var silent []Trouble
	if s.Servers, silent = greetAll(ctx, s.target, masters); len(silent) > 0 {
		return fmt.Errorf("of the masters that %s announces, %w", s.guides[0].Addr, silent[0])
	}
	for _, server := range s.Servers {
		if server.Replica {
			return fmt.Errorf("%s is announced as a master but is a replica: try again when the failover is over", server.Addr)
		}
	}
	found, silent := greetAll(ctx, s.target, replicas)
	for _, server := range found {
		server.Replica = true // even an old master that has not been demoted yet
	}
	s.Servers = append(s.Servers, found...)
	s.Warnings = append(s.Warnings, silent...)
	return nil
}

// routes sends to the first guide's host the addresses that mean "my machine"
// there, and would mean this one here. It is nil if there are none.
func (s *Survey) routes(announced []string) map[string]string {
	guide := s.guides[0]
	guideHost, _, _ := net.SplitHostPort(guide.Addr)
	routes, needed := map[string]string{}, false
	for _, addr := range announced {
		direct := addr
		host, port, _ := net.SplitHostPort(addr)
		if local := host == "localhost" || net.ParseIP(host).IsLoopback(); host == "" || local && !guide.Peer.Addr().IsLoopback() {
			direct, needed = net.JoinHostPort(guideHost, port), true
		}
		routes[addr], routes[direct] = direct, direct
	}
	if !needed {
		return nil
	}
	return routes
}

// greetAll returns the servers that answered, in order, and why the others did not.
func greetAll(ctx context.Context, target lockimpl.Target, addrs []string) (answered []*Server, silent []Trouble) {
	servers, errs := make([]*Server, len(addrs)), make([]error, len(addrs))
	var wg sync.WaitGroup
	for i, announced := range addrs {
		servers[i] = newServer(target, announced)
		wg.Go(func() { errs[i] = servers[i].greet(ctx, target) })
	}
	wg.Wait()
	for i, server := range servers {
		if errs[i] == nil {
			answered = append(answered, server)
			continue
		}
		closeAll(servers[i : i+1])
		silent = append(silent, unreachable(server.Addr, errs[i], target))
	}
	return answered, silent
}
