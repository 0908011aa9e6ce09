package search

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/lockimpl"
)

// servers is the deployment, as the search reads and changes it behind the lock's back.
// A node's number is that of its replica set.
type servers struct {
	*containers.Deployment
	target lockimpl.Target
	// nodes are all the data nodes, and masters has the client of each replica set.
	nodes   []gate.Node
	masters []*redis.Client
	slots   [][]containers.SlotRange
}

func newServers(ctx context.Context, d *containers.Deployment) (*servers, error) {
	if d.Roster() != nil {
		return nil, errors.New("the search needs servers that lockbench has started")
	}
	facts := d.Facts()
	s := &servers{Deployment: d, masters: make([]*redis.Client, facts.Masters)}
	for n := 1; n <= facts.Masters+facts.Replicas; n++ {
		node := gate.Node{Addr: d.Node(n).Options().Addr, Master: (n-1)%facts.Masters + 1, Replica: d.Master(ctx, n) != n}
		s.nodes = append(s.nodes, node)
		if !node.Replica {
			s.masters[node.Master-1] = d.Node(n)
		}
	}
	var err error
	if s.target, err = d.Target(1); err != nil {
		return nil, err
	}
	s.slots, err = d.Slots(ctx)
	return s, err
}

// through is the target of an instance that reaches every data node through a gate.
func (s *servers) through(g *gate.Gate, instance int) lockimpl.Target {
	target := s.target
	target.Addrs, target.Routes, target.Down = slices.Clone(target.Addrs), maps.Clone(target.Routes), nil
	for announced, direct := range s.target.Routes {
		node := slices.IndexFunc(s.nodes, func(n gate.Node) bool { return n.Addr == direct })
		if node < 0 {
			continue // a Sentinel
		}
		target.Routes[announced] = g.Addr(instance, node)
		if i := slices.Index(s.target.Addrs, direct); i >= 0 {
			target.Addrs[i] = g.Addr(instance, node)
		}
	}
	return target
}

// numbers are those of the chosen nodes, or of all if none is chosen.
func (s *servers) numbers(chosen []int) []int {
	if len(chosen) > 0 {
		return chosen
	}
	all := make([]int, len(s.masters))
	for i := range all {
		all[i] = i + 1
	}
	return all
}

// namesOn returns those of the names that a node can have.
func (s *servers) namesOn(node int, names []string) []string {
	return lists.Filter(names, func(name string) bool {
		slot := lockimpl.Slot(name)
		return s.slots == nil || slices.ContainsFunc(s.slots[node-1], func(r containers.SlotRange) bool { return r.First <= slot && slot <= r.Last })
	})
}

// place is one name on one node.
type place struct {
	node int
	name string
}

// stored is what a node has under a name.
type stored struct {
	// content is a string's value, or a hash's fields and values. Other types have none.
	content []string
	// expires is zero for a name with no expiry.
	expires time.Time
}

const readScript = `local kind = redis.call('type', KEYS[1]).ok
local found = {}
if kind == 'string' then found = {redis.call('get', KEYS[1])} elseif kind == 'hash' then found = redis.call('hgetall', KEYS[1]) end
table.insert(found, 1, string.format('%.0f', redis.call('pexpiretime', KEYS[1])))
return found`

// read returns those of the names that exist.
func (s *servers) read(ctx context.Context, names []string) (map[place]stored, error) {
	const absent, noExpiry = -2, -1
	found := map[place]stored{}
	for _, node := range s.numbers(nil) {
		here := s.namesOn(node, names)
		replies, err := s.eachName(ctx, node, here, func(pipe redis.Pipeliner, name string) { pipe.Eval(ctx, readScript, []string{name}) })
		if err != nil {
			return nil, err
		}
		for i, reply := range replies {
			words, err := reply.(*redis.Cmd).StringSlice()
			var unixMS int64
			if err == nil {
				_, err = fmt.Sscan(words[0], &unixMS)
			}
			switch {
			case err != nil:
				return nil, fmt.Errorf("read %s: %w", here[i], err)
			case unixMS == noExpiry:
				found[place{node, here[i]}] = stored{content: words[1:]}
			case unixMS != absent:
				found[place{node, here[i]}] = stored{content: words[1:], expires: time.UnixMilli(unixMS)}
			}
		}
	}
	return found, nil
}

func (s *servers) eachName(ctx context.Context, node int, names []string, send func(redis.Pipeliner, string)) ([]redis.Cmder, error) {
	pipe := s.masters[node-1].Pipeline()
	for _, name := range s.namesOn(node, names) {
		send(pipe, name)
	}
	replies, err := pipe.Exec(ctx)
	if err != nil {
		return nil, fmt.Errorf("node %d: %w", node, err)
	}
	return replies, nil
}

func (s *servers) remove(ctx context.Context, node int, names []string) error {
	_, err := s.eachName(ctx, node, names, func(pipe redis.Pipeliner, name string) { pipe.Del(ctx, name) })
	return err
}

// mirrorScript makes KEYS[2] what KEYS[1] is, even if that is absent.
const mirrorScript = `if redis.call('copy', KEYS[1], KEYS[2], 'replace') == 0 then redis.call('del', KEYS[2]) end return 0`

// keepStale copies the key's names to where lagging replicas serve them from.
func (s *servers) keepStale(ctx context.Context, node int, key string, names []string) error {
	_, err := s.eachName(ctx, node, names, func(pipe redis.Pipeliner, name string) {
		pipe.Eval(ctx, mirrorScript, []string{name, gate.StaleName(name, key)})
		pipe.Do(ctx, "wait", len(s.nodes)/len(s.masters)-1, time.Second.Milliseconds())
	})
	return err
}

// restoreStale undoes every write since keepStale.
func (s *servers) restoreStale(ctx context.Context, node int, key string, names []string) error {
	_, err := s.eachName(ctx, node, names, func(pipe redis.Pipeliner, name string) {
		pipe.Eval(ctx, mirrorScript, []string{gate.StaleName(name, key), name})
	})
	return err
}

// namesOf finds every name that has the key in it, by a scan of the masters.
func (s *servers) namesOf(ctx context.Context, key string) ([]string, error) {
	found, err := s.Keys(ctx, "*"+gate.Core(key)+"*")
	return slices.Concat(found...), err
}

// patterns are a lock's names, with a mark where each has the key.
type patterns []string

const keyPlace = "\x00"

func patternsOf(names []string, key string) patterns {
	return lists.Map(names, func(name string) string { return strings.ReplaceAll(name, gate.Core(key), keyPlace) })
}

func (p patterns) names(key string) []string {
	return lists.Map(p, func(pattern string) string { return strings.ReplaceAll(pattern, keyPlace, gate.Core(key)) })
}
