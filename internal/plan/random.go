package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
)

// randomKind stands for a stream of faults drawn from the seed.
const randomKind containers.FaultKind = "random"

const (
	maxRandomFaults = 10_000
	// minStreamTime is enough for one random fault to strike and heal.
	minStreamTime = 2 * time.Second
)

// stream is faults drawn at random from the kinds that the deployment can suffer.
type stream struct {
	start, every time.Duration
	kinds        []containers.FaultKind
}

// String is the stream as the fault setting takes it.
func (s stream) String() string {
	return fmt.Sprintf("%s at=%v every=%v", randomKind, s.start, s.every)
}

func (c *Combination) addStream(spec faultSpec) error {
	s := stream{start: spec.At, every: cmp.Or(spec.every, 2*time.Second)}
	if !spec.given["at"] {
		s.start = min(s.every, c.Load.Duration/4)
	}
	if (c.Load.Duration-s.start)/s.every > maxRandomFaults {
		return fmt.Errorf("random faults every %v would be over the limit of %d; raise every", s.every, maxRandomFaults)
	}
	if needed := s.start + minStreamTime; needed > c.Load.Duration {
		if spec.given["at"] {
			return fmt.Errorf("random faults need time to strike and heal; raise duration to %v or more, or lower at", needed)
		}
		return errors.New("random faults need time to strike and heal; raise duration to 3s or more")
	}
	for _, kind := range containers.FaultKinds() {
		if kind.Random() && c.Servers.Check(defaultFault(kind, c.Load).Fault) == nil {
			s.kinds = append(s.kinds, kind)
		}
	}
	c.streams = append(c.streams, s)
	c.faultLabels = append(c.faultLabels, s.String())
	c.Servers.Faults = append(c.Servers.Faults, s.kinds...)
	return nil
}

// faultsOf returns the timed faults, and random ones that are the repetition's own.
func (c *Combination) faultsOf(repetition int) []bench.Fault {
	masters := c.Servers.Topology.Masters(c.Servers.Nodes)
	var random []bench.Fault
	source := c.Load.Source(-1 - repetition) // The clients' sources count up from zero.
	for _, s := range c.streams {
		for at := s.start; at < c.Load.Duration; at += s.every {
			f := defaultFault(s.kinds[source.IntN(len(s.kinds))], c.Load)
			f.At, f.Sequential = at, true
			if f.Kind.Takes("node") {
				f.Node = 1 + source.IntN(masters)
			}
			if f.Kind.Takes("for") {
				f.For = time.Duration(100+source.IntN(800)) * time.Millisecond
			}
			random = append(random, f)
		}
	}
	// Each waits for those before it, so a second stream must not come after all of the first.
	slices.SortStableFunc(random, func(a, b bench.Fault) int { return cmp.Compare(a.At, b.At) })
	return slices.Concat(c.faults, random)
}
