package existing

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
	seeds  []*Server // the nodes of a cluster or the Sentinels that the URLs name
}

// Trouble is something wrong with existing servers, and its cure. Each is a clause.
type Trouble struct{ Problem, Fix string }

func (t Trouble) Error() string { return t.Problem + "; " + t.Fix }

// Survey connects to every server that the URLs lead to.
func (c Config) Survey(ctx context.Context) (*Survey, error) {
	target, err := c.target()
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
func (s *Survey) Close() { closeAll(slices.Concat(s.seeds, s.Servers)) }

func (s *Survey) explore(ctx context.Context) error {
	silent := s.greetSeeds(ctx)
	if len(s.seeds) == 0 {
		return silent[0]
	}
	first := s.seeds[0]
	for i, seed := range s.seeds {
		if seed.mode != first.mode {
			return fmt.Errorf("%s is in %s mode and %s in %s mode: give nodes of one cluster, Sentinels of one primary, or independent nodes",
				first.Addr, first.mode, seed.Addr, seed.mode)
		}
		if twin := slices.IndexFunc(s.seeds[:i], seed.same); twin >= 0 {
			s.Conflicts = append(s.Conflicts, Trouble{s.seeds[twin].Addr + " and " + seed.Addr + " are the same server", "give each server once"})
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
	for _, seed := range s.seeds {
		s.target.Addrs = append(s.target.Addrs, seed.Addr)
	}
	if first.mode == modeCluster {
		return s.exploreCluster(ctx)
	}
	return s.exploreSentinels(ctx)
}

func (s *Survey) exploreStandalone(ctx context.Context) error {
	closeAll(s.seeds)
	var silent []Trouble
	s.Servers, silent = greetAll(ctx, s.target, s.target.Addrs)
	if len(silent) > 0 {
		return silent[0]
	}
	s.Topology = lockimpl.Single
	if len(s.Servers) > 1 {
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
		if len(s.Servers) > 1 && server.Info["run_id"] == "" {
			s.Warnings = append(s.Warnings, Trouble{server.Addr + " does not tell its run_id, so it may be another node under a second address", "allow +info"})
		}
	}
	return nil
}

// visit connects to the data nodes that the seeds announce. Every master must
// answer.
func (s *Survey) visit(ctx context.Context, masters, replicas []string) error {
	if s.target.Routes == nil {
		s.target.Routes = s.routes(slices.Concat(masters, replicas))
	}
	s.chooseServerName(ctx, masters)
	var silent []Trouble
	s.Servers, silent = greetAll(ctx, s.target, masters)
	if len(silent) > 0 {
		return fmt.Errorf("of the masters that %s announces, %w", s.seeds[0].Addr, silent[0])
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

// routes sends to the first seed's host the addresses that mean "my machine"
// there, and would mean this one here. It is nil if there are none.
func (s *Survey) routes(announced []string) map[string]string {
	seed := s.seeds[0]
	seedHost, _, _ := net.SplitHostPort(seed.Addr)
	routes, needed := map[string]string{}, false
	for _, addr := range announced {
		direct := addr
		host, port, _ := net.SplitHostPort(addr)
		local := host == "localhost" || net.ParseIP(host).IsLoopback()
		if host == "" || local && !seed.Peer.Addr().IsLoopback() {
			direct, needed = net.JoinHostPort(seedHost, port), true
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
