package containers

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/internal/admin"
)

const (
	primaryName      = "lockbench"
	defaultDownAfter = 30 * time.Second
)

// sentinels is a primary and its replicas under three Sentinels.
type sentinels struct{ d *Deployment }

func (sentinels) settings() settings { return nil }

// role starts a node that is not the primary as its replica. Left to the
// Sentinels, a returning old primary would take writes until they noticed.
func (s sentinels) role(ctx context.Context, n *node) string {
	primary := s.d.nodes[0]
	if n.server != nil {
		if masters, err := s.masters(ctx); err == nil {
			primary = masters[0]
		}
	}
	lines := fmt.Sprintf("replica-announce-ip %s\n", n.host.IP)
	if n != primary {
		lines += fmt.Sprintf("replicaof %s %d\n", primary.host.IP, primary.host.Port)
	}
	return lines
}

func (s sentinels) downAfter() time.Duration {
	if s.d.config.losesNodes() {
		return s.d.config.failureTimeout()
	}
	return defaultDownAfter
}

// downAfterOf makes the last Sentinel slow to start a failover of its own. It still
// votes for one of the other two, so the votes are never split three ways.
func (s sentinels) downAfterOf(n *node) time.Duration {
	if n.number == len(s.d.sentinels) {
		return 4 * s.downAfter()
	}
	return s.downAfter()
}

// config names the replicas and the other Sentinels, so that it need not wait to discover them.
func (s sentinels) config(n *node) string {
	var text strings.Builder
	text.WriteString(s.d.listening(n).String())
	line := func(name string, args ...any) {
		fmt.Fprintln(&text, append([]any{"sentinel", name}, args...)...)
	}
	id := func(n *node) string { return fmt.Sprintf("%040d", n.number) }
	primary := s.d.nodes[0].host
	line("myid", id(n))
	line("announce-ip", n.host.IP)
	line("monitor", primaryName, primary.IP, primary.Port, 2)
	line("auth-pass", primaryName, s.d.target.Password)
	line("down-after-milliseconds", primaryName, s.downAfterOf(n).Milliseconds())
	line("failover-timeout", primaryName, 5*s.downAfter().Milliseconds())
	line("parallel-syncs", primaryName, len(s.d.nodes)-1)
	for _, replica := range s.d.nodes[1:] {
		line("known-replica", primaryName, replica.host.IP, replica.host.Port)
	}
	for _, peer := range s.d.sentinels {
		if peer != n {
			line("known-sentinel", primaryName, peer.host.IP, peer.host.Port, id(peer))
		}
	}
	return text.String()
}

func (s sentinels) form(ctx context.Context) error {
	err := onEach(s.d.sentinels, func(_ int, n *node) error {
		return s.d.boot(ctx, n, Launch{Config: s.config(n), Args: []string{ConfigFile, "--sentinel"}})
	})
	if err == nil && s.d.config.losesNodes() {
		// By default a Sentinel that is starved for 2 s does nothing for 30 s,
		// and learns of a new role only after several seconds.
		err = onEach(s.d.sentinels, func(_ int, n *node) error {
			return n.admin.Do(ctx, "SENTINEL", "DEBUG", "tilt-period", 500, "ping-period", 400,
				"ask-period", 200, "publish-period", 200, "info-period", 250).Err()
		})
	}
	if err != nil {
		return err
	}
	return await(ctx, s.d.ready)
}

// primaries returns what each Sentinel tells its clients.
func (s sentinels) primaries(ctx context.Context) ([]*node, error) {
	answers := make([]*node, len(s.d.sentinels))
	return answers, onEach(s.d.sentinels, func(i int, n *node) error {
		addr, err := n.admin.Do(ctx, "SENTINEL", "GET-MASTER-ADDR-BY-NAME", s.d.target.Primary).StringSlice()
		if len(addr) == 2 {
			answers[i] = s.d.nodeAt(net.JoinHostPort(addr[0], addr[1]))
		}
		return err
	})
}

func (s sentinels) masters(ctx context.Context) ([]*node, error) {
	answers, err := s.primaries(ctx)
	if primary := mostCommon(answers); primary != nil {
		return []*node{primary}, nil
	}
	return nil, errors.Join(errors.New("no Sentinel knows the primary"), err)
}

// nominate resets the age of the replica's broken link. Sentinel passes over a
// replica that was cut off for ten times down-after, which is only seconds here.
func (s sentinels) nominate(ctx context.Context, replica *node) error {
	state, err := replica.info(ctx)
	if err != nil || state.Number("master_link_down_since_seconds") < 5*s.downAfter().Seconds() {
		return err
	}
	tx := replica.admin.TxPipeline()
	tx.Do(ctx, "REPLICAOF", "NO", "ONE")
	tx.Do(ctx, "REPLICAOF", state["master_host"], state["master_port"])
	if _, err = tx.Exec(ctx); err != nil {
		return err
	}
	if state, err = replica.info(ctx); err != nil {
		return err
	}
	// The replica now has a stream of its own, which starts with all that it had.
	replica.replicaSet.checkpoints.add(replica.replicaSet.checkpoints.reached(state, time.Now()), state)
	return await(ctx, func(ctx context.Context) error {
		return onEach(s.d.sentinels, func(_ int, n *node) error {
			seen, err := s.asSeenBy(ctx, n, replica)
			if err == nil && seen.Number("master-link-down-time") > 0 {
				return errors.New("it still knows the age of the link")
			}
			return err
		})
	})
}

// asSeenBy returns what a Sentinel knows of a replica.
func (sentinels) asSeenBy(ctx context.Context, sentinel, replica *node) (admin.Info, error) {
	replicas := redis.NewMapStringStringSliceCmd(ctx, "SENTINEL", "REPLICAS", primaryName)
	if err := sentinel.admin.Process(ctx, replicas); err != nil {
		return nil, err
	}
	for _, seen := range replicas.Val() {
		if net.JoinHostPort(seen["ip"], seen["port"]) == replica.announced {
			return seen, nil
		}
	}
	return nil, fmt.Errorf("it does not know %s as a replica", replica.name)
}

func (s sentinels) elected(ctx context.Context, n *node) error {
	answers, err := s.primaries(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(answers, func(primary *node) bool { return primary != n }) {
		return fmt.Errorf("not every Sentinel takes %s for the primary", n.name)
	}
	state, err := n.info(ctx)
	if err == nil && !state.IsMaster() {
		return fmt.Errorf("%s is still a replica", n.name)
	}
	return err
}

func (s sentinels) settled(ctx context.Context) error {
	masters, err := s.masters(ctx)
	if err != nil {
		return err
	}
	if err := s.elected(ctx, masters[0]); err != nil {
		return err
	}
	return onEach(s.d.sentinels, func(_ int, n *node) error {
		primary := redis.NewMapStringStringCmd(ctx, "SENTINEL", "MASTER", primaryName)
		if err := n.admin.Process(ctx, primary); err != nil {
			return err
		}
		errs := []error{healthyAs("master", primary.Val())}
		for _, replica := range replicasOf(masters[0]) {
			seen, err := s.asSeenBy(ctx, n, replica)
			if err != nil {
				return err
			}
			errs = append(errs, healthyAs("slave", seen))
		}
		return errors.Join(errs...)
	})
}

// healthyAs returns nil if a Sentinel sees a node in the role, and nothing wrong with it.
func healthyAs(role string, seen admin.Info) error {
	if seen["flags"] != role || seen["role-reported"] != role || seen["runid"] == "" {
		return fmt.Errorf("it sees a %s as %s, reporting to be %s", role, seen["flags"], seen["role-reported"])
	}
	return nil
}
