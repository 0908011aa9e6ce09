package plan

import (
	"fmt"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/workloads"
)

// faultSpec is a fault as it was written. Its defaults depend on the load.
type faultSpec struct {
	bench.Fault
	every time.Duration // only for randomKind
	given map[string]bool
}

// faultNames are the words that a fault can begin with.
func faultNames() []string {
	var names []string
	for _, kind := range containers.FaultKinds() {
		names = append(names, string(kind))
	}
	return append(names, string(randomKind))
}

func parameterNames(kind containers.FaultKind) []string {
	if kind == randomKind {
		return []string{"at", "every"}
	}
	names := []string{"at"}
	for _, p := range kind.Parameters() {
		names = append(names, p.Name)
	}
	return names
}

func addFault(c *Combination, text string) error {
	spec, err := parseFault(text)
	if err != nil {
		return err
	}
	c.faultSpecs = append(c.faultSpecs, spec)
	return nil
}

// parseFault reads "kind name=value name=value", as bench.Fault.String writes it.
func parseFault(text string) (faultSpec, error) {
	word, pairs, err := parseSpec(text)
	if err != nil {
		return faultSpec{}, err
	}
	kind, err := Choose("fault", word, faultNames())
	if err != nil {
		return faultSpec{}, err
	}
	spec := faultSpec{given: map[string]bool{}}
	spec.Kind = containers.FaultKind(kind)
	for _, p := range pairs {
		name, err := Choose("parameter", p.name, parameterNames(spec.Kind))
		if err != nil {
			return faultSpec{}, fmt.Errorf("%s: %w", kind, err)
		}
		if err := spec.set(name, strings.ToLower(strings.TrimSuffix(p.value, ","))); err != nil {
			return faultSpec{}, fmt.Errorf("%s: %s: %w", kind, name, err)
		}
		spec.given[name] = true
	}
	return spec, nil
}

func (s *faultSpec) set(name, value string) (err error) {
	switch name {
	case "at", "for", "lag":
		*s.duration(name), err = workloads.ParseDuration(value)
	case "every":
		s.every, err = parsePositive(value)
	case "by":
		s.By, err = parseJump(value)
	case "node":
		s.Node, err = parseInt(value, 1, 64)
	case "cut":
		s.Cut, err = Choose("cut", value, []containers.Cut{containers.CutClients, containers.CutReplies, containers.CutReplica})
	case "policy":
		s.Policy = value
	case "instances":
		s.Instances, err = parseInstances(value)
	}
	return err
}

// duration returns the field of a parameter that is a duration.
func (s *faultSpec) duration(name string) *time.Duration {
	return map[string]*time.Duration{"at": &s.At, "for": &s.For, "lag": &s.Lag, "by": &s.By}[name]
}

// parseJump reads a duration that may be negative, but not zero.
func parseJump(text string) (time.Duration, error) {
	size, backwards := strings.CutPrefix(text, "-")
	jump, err := parsePositive(size)
	if backwards {
		jump = -jump
	}
	return jump, err
}

func parseInstances(list string) ([]int, error) {
	var instances []int
	for text := range strings.SplitSeq(list, ",") {
		instance, err := parseInt(text, 1, workloads.MaxInstances)
		if err != nil {
			return nil, err
		}
		instances = append(instances, instance)
	}
	return instances, nil
}

// withDefaults fills in what was not given: a quarter of the way in, node 1, and
// the defaults of the kind's own parameters.
func (s faultSpec) withDefaults(load workloads.Load) bench.Fault {
	if !s.given["at"] {
		s.At = load.Duration / 4
	}
	if !s.given["node"] && s.Kind.Takes("node") {
		s.Node = 1
	}
	for _, p := range s.Kind.Parameters() {
		if !s.given[p.Name] && p.Default != nil {
			*s.duration(p.Name) = p.Default(load.TTL, load.Duration)
		}
	}
	return s.Fault
}

func defaultFault(kind containers.FaultKind, load workloads.Load) bench.Fault {
	var spec faultSpec
	spec.Kind = kind
	return spec.withDefaults(load)
}

// scheduleFaults turns the specs into the faults of the trial.
func (c *Combination) scheduleFaults() error {
	for _, spec := range c.faultSpecs {
		add := c.addTimedFault
		if spec.Kind == randomKind {
			add = c.addStream
		}
		if err := add(spec); err != nil {
			return err
		}
	}
	return nil
}

func (c *Combination) addTimedFault(spec faultSpec) error {
	f := spec.withDefaults(c.Load)
	if err := f.Check(c.Load, c.Servers); err != nil {
		return err
	}
	c.faults = append(c.faults, f)
	c.faultLabels = append(c.faultLabels, f.String())
	c.Servers.Faults = append(c.Servers.Faults, f.Kind)
	return nil
}
