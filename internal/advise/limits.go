package advise

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/ackwait"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// limitSettings are the settings that list what the user can have.
var limitSettings = []string{"lock", "topology", "fsync", "replicas"}

// loneExec labels an exec: lock that need not be told from another, since its command is long.
const loneExec = "exec"

// limits are what the user can have.
type limits struct {
	// placements are each lock on each topology that it runs on.
	placements []Design
	// refused are those that a lock would not run on when it was opened.
	refused  []Design
	fsyncs   []containers.Fsync // the least disk work first
	replicas []int              // rising
	delay    bool
}

// expand parses some of the settings, and leaves the others at the defaults of run.
func (d Demands) expand(names ...string) (plan.Matrix, error) {
	values := maps.Clone(d.Settings)
	maps.DeleteFunc(values, func(name string, _ []plan.Value) bool { return !slices.Contains(names, name) })
	return plan.Plan{Flags: values, Stores: d.Stores}.Expand(d.Locks)
}

func (d Demands) limits() (l limits, err error) {
	matrix, err := d.expand("fsync", "replicas")
	if err != nil {
		return l, err
	}
	l.delay = !d.NoRestartDelay
	l.fsyncs = lists.Filter(fsyncModes, func(mode containers.Fsync) bool {
		return slices.ContainsFunc(matrix, func(c *plan.Combination) bool { return c.Servers.Fsync == mode })
	})
	l.replicas = slices.Compact(slices.Sorted(slices.Values(lists.Map(matrix, func(c *plan.Combination) int { return c.Servers.Replicas }))))
	l.placements, err = d.placements()
	return l, err
}

func (d Demands) placements() (all []Design, err error) {
	matrix, err := d.expand("lock", "topology")
	if err != nil {
		return nil, err
	}
	matrix, _, err = matrix.Complete()
	if errors.Is(err, plan.ErrNothingToRun) {
		return nil, fmt.Errorf("--lock cannot go with --topology: %w", err)
	}
	if err != nil {
		return nil, err
	}
	for _, c := range matrix {
		subject, given := c.Subject(), c.Values()["lock"][0]
		design := Design{Lock: lockimpl.Algorithm(subject.Params.Lock), Topology: c.Servers.Topology, lock: traits{
			setting: given.Text, label: wording.Quote(wording.Join(" ", subject.Params.Lock, subject.Params.Options)), outside: subject.Open != nil,
		}}
		if !design.lock.outside && (design.Lock == lockimpl.None || design.Lock == lockimpl.Atomic) {
			return nil, fmt.Errorf("%s: %s takes no lock, so there is nothing to advise on; on a hot key, atomic is measured without being named", given.Place, design.Lock)
		}
		if strings.HasPrefix(string(design.Lock), "exec:") && len(d.Settings["lock"]) == 1 {
			design.lock.label = loneExec
		}
		if !design.Topology.OneKeyspace() {
			design.Nodes = design.Topology.Masters(c.Servers.Nodes)
		}
		all = append(all, design)
	}
	return all, nil
}

// replicasToWaitFor is the fewest replicas with which grants go on under ack wait, or
// the one that the user can have.
func (l limits) replicasToWaitFor() int {
	enough := lists.Filter(l.replicas, func(n int) bool { return n >= ackwait.ReplicasToGoOn })
	return cmp.Or(append(enough, l.replicas[0])...)
}

// designs lists the candidates within the limits, cheapest first.
func (l limits) designs(survive []containers.FaultKind) (all []Design) {
	for _, d := range l.placements {
		if d.replicated() {
			d.Replicas = l.replicas[0]
		}
		for _, d.Fsync = range l.fsyncs {
			all = append(all, d)
		}
	}
	// vary adds a changed copy of each design to which the change applies.
	vary := func(applies func(Design) bool, change func(*Design)) {
		for _, d := range all {
			if applies(d) {
				change(&d)
				all = append(all, d)
			}
		}
	}
	vary(Design.canWait, func(d *Design) { d.Wait, d.Replicas = true, l.replicasToWaitFor() })
	vary(l.gainsFromOneReplica, func(d *Design) { d.Replicas = 1 })
	if slices.ContainsFunc(survive, needsFence) {
		vary(Design.canFence, func(d *Design) { d.Fence = true })
	}
	vary(l.gainsFromDelay, func(d *Design) { d.Delay = true })
	slices.SortStableFunc(all, func(a, b Design) int { return slices.Compare(a.cost(), b.cost()) })
	return all
}

// gainsFromOneReplica reports whether a design's replicas need a restart delay that the
// user cannot have, and that a single replica would not need.
func (l limits) gainsFromOneReplica(d Design) bool {
	return d.Wait && !l.delay && slices.Contains(l.replicas, 1) && ackwait.NeedsDelay(d.Topology, d.replicas())
}

// gainsFromDelay reports whether a restart delay is worth considering. A node that
// stays down needs no more disk work than the least, except for a fencing counter.
func (l limits) gainsFromDelay(d Design) bool {
	if !l.delay || d.replicated() && !d.Wait { // a replica takes over, however long the node stays down
		return false
	}
	return d.Fsync == l.fsyncs[0] || d.Fence && d.Topology == lockimpl.Sentinel
}
