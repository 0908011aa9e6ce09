package bench

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// Fault is a fault and its timing.
type Fault struct {
	containers.Fault
	// At counts from the end of the warm-up. For is how long the fault lasts,
	// and for a node that dies, the delay before it restarts. Whatever is still
	// in force at the end of the window is healed then.
	At, For time.Duration
	// Sequential makes the fault wait until the sequential faults before it have
	// healed, and then strike whichever node they have left as the master. It is left
	// out if it could then not heal before the window ends.
	Sequential bool
}

// String is the fault as the fault setting takes it, which reads it back as the same
// fault. A parameter that is zero is left out, unless its default is something else.
func (f Fault) String() string {
	fields := []string{string(f.Kind), "at=" + f.At.String()}
	for _, p := range f.Kind.Parameters() {
		value := f.parameter(p.Name)
		if value != (Fault{}).parameter(p.Name) || p.Default != nil {
			fields = append(fields, p.Name+"="+value)
		}
	}
	return strings.Join(fields, " ")
}

func (f Fault) parameter(name string) string {
	switch name {
	case "node":
		return strconv.Itoa(f.Node)
	case "for":
		return f.For.String()
	case "instances":
		numbers := make([]string, len(f.Instances))
		for i, instance := range f.Instances {
			numbers[i] = strconv.Itoa(instance)
		}
		return strings.Join(numbers, ",")
	case "cut":
		return string(f.Cut)
	case "by":
		return f.By.String()
	case "lag":
		return f.Lag.String()
	case "policy":
		return f.Policy
	}
	return ""
}

// Check reports whether the fault fits a load whose defaults are filled in, and the
// servers: a *containers.Deployment, or a containers.Config before they start. The
// error wraps lockimpl.ErrUnsupported if the fault is well formed but cannot exist there.
func (f Fault) Check(load workloads.Load, servers interface{ Check(containers.Fault) error }) error {
	switch {
	case f.At < 0 || f.For < 0:
		return fmt.Errorf("fault %q: at and for must not be negative", f)
	case f.At >= load.Duration:
		return fmt.Errorf("fault %q would strike after the trial's %v; raise duration, or lower at", f, load.Duration)
	case len(f.Instances) > 0 && slices.Max(f.Instances) > load.Instances:
		return fmt.Errorf("%w: fault %q names an instance past the last, %d; raise instances", lockimpl.ErrUnsupported, f, load.Instances)
	}
	return servers.Check(f.Fault)
}
