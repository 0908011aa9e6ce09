package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/redis/go-redis/v9"
)

// Span is a run of hash slots, and the master that serves it.
type Span struct {
	First, Last int
	Addr        string
}

// Locator asks one node who the masters are. The spans are in order.
type Locator func(ctx context.Context, node *redis.Client) ([]Span, error)

// AskCluster is the Locator of a Redis Cluster.
func AskCluster(ctx context.Context, node *redis.Client) ([]Span, error) {
	slots, err := node.ClusterSlots(ctx).Result() //nolint:staticcheck // It names one master for each slot, even during a failover.
	if err != nil {
		return nil, err
	}
	var spans []Span
	for _, s := range slots {
		if len(s.Nodes) > 0 {
			spans = append(spans, Span{s.Start, s.End, s.Nodes[0].Addr})
		}
	}
	if len(spans) == 0 {
		return nil, errors.New("the cluster serves no slots")
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.First, b.First) })
	return spans, nil
}

// AskSentinel is the Locator of the primary that Sentinels know by name.
func AskSentinel(name string) Locator {
	return func(ctx context.Context, sentinel *redis.Client) ([]Span, error) {
		addr, err := sentinel.Do(ctx, "sentinel", "get-master-addr-by-name", name).StringSlice()
		if errors.Is(err, redis.Nil) || err == nil && len(addr) != 2 {
			return nil, fmt.Errorf("the Sentinel knows no primary named %q", name)
		}
		if err != nil {
			return nil, err
		}
		return []Span{{0, Slots - 1, net.JoinHostPort(addr[0], addr[1])}}, nil
	}
}

// poll asks all the nodes at once and returns the most common answer, as soon
// as it has a majority. One node can be frozen, or back with a stale view.
func poll(ctx context.Context, nodes []*redis.Client, locate Locator) ([]Span, error) {
	type answer struct {
		spans []Span
		err   error
	}
	answers := make(chan answer, len(nodes))
	for _, node := range nodes {
		go func() {
			spans, err := locate(ctx, node)
			answers <- answer{spans, err}
		}()
	}
	var (
		best  []Span
		most  int
		err   error
		votes = map[string]int{}
	)
	for range nodes {
		a := <-answers
		if a.err != nil {
			err = a.err
			continue
		}
		view := fmt.Sprint(a.spans)
		votes[view]++
		if votes[view] > most {
			best, most = a.spans, votes[view]
		}
		if most > len(nodes)/2 {
			break
		}
	}
	if best == nil {
		return nil, fmt.Errorf("find the masters: %w", err)
	}
	return best, nil
}
