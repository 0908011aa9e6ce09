package existing

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
	"github.com/lockbench/lockbench/lockimpl"
)

func (s *Survey) exploreCluster(ctx context.Context) error {
	s.Topology = lockimpl.Cluster
	if s.target.DB != 0 {
		return errors.New("lockbench uses database 0 of a cluster: take the database number out of the URL")
	}
	var first []redis.ClusterSlot
	for i, seed := range s.seeds {
		ranges, err := admin.SlotTable(ctx, seed.Client)
		switch {
		case err != nil:
			return fmt.Errorf("ask %s for the cluster's nodes (allow +cluster|slots): %w", seed.Addr, err)
		case len(ranges) == 0:
			return fmt.Errorf("%s is in cluster mode but knows no slots: create the cluster first", seed.Addr)
		case i == 0:
			first = ranges
		case !shareNode(first, ranges):
			return fmt.Errorf("%s and %s are in different clusters: give nodes of one", s.seeds[0].Addr, seed.Addr)
		}
	}
	masters, replicas := membersOf(first)
	return s.visit(ctx, masters, replicas)
}

// membersOf returns each announced address once, in the order of the slots.
func membersOf(ranges []redis.ClusterSlot) (masters, replicas []string) {
	seen := map[string]bool{}
	for _, r := range ranges {
		for i, n := range r.Nodes {
			switch {
			case seen[n.Addr]:
			case i == 0:
				masters = append(masters, n.Addr)
			default:
				replicas = append(replicas, n.Addr)
			}
			seen[n.Addr] = true
		}
	}
	return masters, replicas
}

func shareNode(a, b []redis.ClusterSlot) bool {
	ids := map[string]bool{}
	for _, r := range a {
		for _, n := range r.Nodes {
			ids[n.ID] = true
		}
	}
	return slices.ContainsFunc(b, func(r redis.ClusterSlot) bool {
		return slices.ContainsFunc(r.Nodes, func(n redis.ClusterNode) bool { return ids[n.ID] })
	})
}

func (s *Survey) exploreSentinels(ctx context.Context) error {
	s.Topology = lockimpl.Sentinel
	first := s.seeds[0]
	if s.target.Primary == "" {
		names, err := primariesOf(ctx, first)
		if err != nil {
			return fmt.Errorf("ask Sentinel %s for its primaries (or add ?master=NAME to the URL): %w", first.Addr, err)
		}
		if len(names) != 1 {
			return fmt.Errorf("the Sentinel at %s monitors %d primaries %q: add ?master=NAME to the URL", first.Addr, len(names), names)
		}
		s.target.Primary = names[0]
	}
	var primary string
	for _, seed := range s.seeds {
		addr, err := s.primaryAt(ctx, seed)
		if err != nil {
			return err
		}
		if primary != "" && addr != primary {
			return fmt.Errorf("the Sentinels at %s and %s name different primaries, %s and %s: give Sentinels of one set, outside a failover",
				first.Addr, seed.Addr, primary, addr)
		}
		primary = addr
	}
	known := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", s.target.Primary)
	if err := first.Client.Process(ctx, known); err != nil {
		s.Warnings = append(s.Warnings, Trouble{fmt.Sprintf("%s does not list the replicas: %v", first.Addr, err), "allow +sentinel|replicas"})
	}
	var replicas []string
	for _, replica := range known.Val() {
		// A Sentinel never forgets a replica, whose address may be a stranger's by now.
		if !strings.Contains(replica["flags"], "s_down") {
			replicas = append(replicas, net.JoinHostPort(replica["ip"], replica["port"]))
		}
	}
	return s.visit(ctx, []string{primary}, replicas)
}

func (s *Survey) primaryAt(ctx context.Context, sentinel *Server) (string, error) {
	addr, err := sentinel.Client.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", s.target.Primary).StringSlice()
	if err != nil && !errors.Is(err, redis.Nil) {
		return "", fmt.Errorf("ask Sentinel %s for the primary: %w", sentinel.Addr, err)
	}
	if len(addr) != 2 {
		names, _ := primariesOf(ctx, sentinel) // They only improve the message.
		return "", fmt.Errorf("the Sentinel at %s knows no primary %q: set ?master= to one of %q", sentinel.Addr, s.target.Primary, names)
	}
	return net.JoinHostPort(addr[0], addr[1]), nil
}

func primariesOf(ctx context.Context, sentinel *Server) ([]string, error) {
	primaries := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "MASTERS")
	err := sentinel.Client.Process(ctx, primaries)
	var names []string
	for _, primary := range primaries.Val() {
		names = append(names, primary["name"])
	}
	slices.Sort(names)
	return names, err
}
