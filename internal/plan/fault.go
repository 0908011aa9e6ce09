package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/workloads"
)

// randomKind is a stream of faults drawn from the seed.
const randomKind containers.FaultKind = "random"

const maxFaults = 10_000

// faultParameters has, for each kind, what it takes besides at.
var faultParameters = map[containers.FaultKind][]string{
	containers.Kill:       {"node", "for"},
	containers.PowerLoss:  {"node", "for"},
	containers.Pause:      {"node", "for"},
	containers.Partition:  {"node", "for", "instances", "cut"},
	containers.Failover:   {"node", "for", "lag"},
	containers.Switchover: {"node"},
	containers.Reshard:    {"node", "for"},
	containers.ClockJump:  {"node", "by"},
	containers.LostReply:  {"node", "for", "instances"},
	containers.Evict:      {"node", "for", "policy"},
	containers.Stall:      {"for"},
	containers.Crash:      {},
	randomKind:            {"every"},
}

// faultSpec is a fault as it was written. Its defaults depend on the load.
type faultSpec struct {
	bench.Fault
	every time.Duration
	given map[string]bool
}

func addFault(c *Combination, text string) error {
	word, pairs, err := parseSpec(text)
	if err != nil {
		return err
	}
	spec := faultSpec{given: map[string]bool{}}
	if spec.Kind, err = Choose("fault", word, slices.Sorted(maps.Keys(faultParameters))); err != nil {
		return err
	}
	for _, p := range pairs {
		name, err := Choose("parameter", p.name, append([]string{"at"}, faultParameters[spec.Kind]...))
		if err != nil {
			return fmt.Errorf("%s: %w", spec.Kind, err)
		}
		if err := spec.set(name, strings.ToLower(strings.TrimSuffix(p.value, ","))); err != nil {
			return fmt.Errorf("%s: %s: %w", spec.Kind, name, err)
		}
		spec.given[name] = true
	}
	c.faultSpecs = append(c.faultSpecs, spec)
	return nil
}

func (s *faultSpec) set(name, value string) (err error) {
	switch name {
	case "at":
		s.At, err = workloads.ParseDuration(value)
	case "for":
		s.For, err = workloads.ParseDuration(value)
	case "lag":
		s.Lag, err = workloads.ParseDuration(value)
	case "every":
		s.every, err = parsePositive(value)
	case "by":
		size, backwards := strings.CutPrefix(value, "-")
		if s.By, err = parsePositive(size); backwards {
			s.By = -s.By
		}
	case "node":
		s.Node, err = parseInt(value, 1, 64)
	case "cut":
		s.Cut, err = Choose("cut", value, []containers.Cut{containers.CutClients, containers.CutReplies, containers.CutReplica})
	case "policy":
		s.Policy = value
	case "instances":
		for text := range strings.SplitSeq(value, ",") {
			instance, err := parseInt(text, 1, workloads.MaxInstances)
			if err != nil {
				return err
			}
			s.Instances = append(s.Instances, instance)
		}
	}
	return err
}

// fault fills in the defaults: node 1, a quarter of the way in, and for as long
// as it takes to matter.
func (s faultSpec) fault(load workloads.Load) bench.Fault {
	f := s.Fault
	if !s.given["at"] {
		f.At = load.Duration / 4
	}
	if !s.given["node"] && !f.InHolder() {
		f.Node = 1
	}
	if !s.given["for"] {
		switch f.Kind {
		case containers.Pause, containers.Partition, containers.Evict, containers.Reshard:
			f.For = min(time.Second, load.Duration/4)
		case containers.LostReply:
			f.For = 100 * time.Millisecond
		case containers.Stall:
			f.For = min(2*load.TTL, load.Duration/2)
		}
	}
	if f.Kind == containers.Failover && !s.given["lag"] {
		f.Lag = 100 * time.Millisecond
	}
	if f.Kind == containers.ClockJump && !s.given["by"] {
		f.By = load.TTL
	}
	return f
}

// scheduleFaults turns the specs into the faults of the trial.
func (c *Combination) scheduleFaults() error {
	for _, spec := range c.faultSpecs {
		if spec.Kind == randomKind {
			if err := c.addStream(spec); err != nil {
				return err
			}
			continue
		}
		f := spec.fault(c.Load)
		switch {
		case f.At >= c.Load.Duration:
			return fmt.Errorf("fault %q would strike after the trial's %v; raise duration, or lower at", f, c.Load.Duration)
		case len(f.Instances) > 0 && slices.Max(f.Instances) > c.Load.Instances:
			return unsupported("fault %q names an instance past the last, %d; raise instances", f, c.Load.Instances)
		}
		if err := c.Servers.Check(f.Fault); err != nil {
			return err
		}
		c.faults, c.faultLabels = append(c.faults, f), append(c.faultLabels, f.String())
		c.Servers.Faults = append(c.Servers.Faults, f.Kind)
	}
	return nil
}

// stream is faults drawn at random from all that the deployment can suffer.
type stream struct {
	start, every time.Duration
	kinds        []containers.FaultKind
}

func (c *Combination) addStream(spec faultSpec) error {
	every := cmp.Or(spec.every, 2*time.Second)
	start := cmp.Or(spec.At, min(every, c.Load.Duration/4))
	if (c.Load.Duration-start)/every > maxFaults {
		return fmt.Errorf("random faults every %v would be over the limit of %d; raise every", every, maxFaults)
	}
	if start+2*time.Second > c.Load.Duration {
		return errors.New("random faults need time to strike and heal; raise duration to 3s or more")
	}
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(faultParameters)), func(kind containers.FaultKind) bool {
		return kind == randomKind || c.Servers.Check(defaultFault(kind, c.Load).Fault) != nil
	})
	c.streams, c.Servers.Faults = append(c.streams, stream{start, every, kinds}), append(c.Servers.Faults, kinds...)
	c.faultLabels = append(c.faultLabels, fmt.Sprintf("%s at=%v every=%v", randomKind, start, every))
	return nil
}

func defaultFault(kind containers.FaultKind, load workloads.Load) bench.Fault {
	var spec faultSpec
	spec.Kind = kind
	return spec.fault(load)
}

// faultsOf gives each repetition random faults of its own.
func (c *Combination) faultsOf(repetition int) []bench.Fault {
	masters := c.Servers.Topology.Masters(c.Servers.Nodes)
	faults, source := slices.Clone(c.faults), c.Load.Source(-1-repetition)
	for _, s := range c.streams {
		for at := s.start; at < c.Load.Duration; at += s.every {
			f := defaultFault(s.kinds[source.IntN(len(s.kinds))], c.Load)
			f.At, f.Sequential = at, true
			if !f.InHolder() {
				f.Node = 1 + source.IntN(masters)
			}
			if slices.Contains(faultParameters[f.Kind], "for") {
				f.For = time.Duration(100+source.IntN(800)) * time.Millisecond
			}
			faults = append(faults, f)
		}
	}
	return faults
}
