package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/existing"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// The runtimes.
const (
	Auto    = "auto"
	Docker  = "docker"
	Process = "process"
)

// Host is the settings that choose a containers.Runtime.
type Host struct{ Runtime, Image, Server string }

// Combination is one combination of settings.
type Combination struct {
	Load   workloads.Load
	Repeat int
	// SeekCapacity means that the rate is to be found, as the highest that
	// meets SLO.
	SeekCapacity bool
	SLO          []Threshold

	// The servers are Existing if it has URLs, and else Servers on Host.
	Servers  containers.Config
	Host     Host
	Existing existing.Config

	catalogue []Lock
	stores    []Store
	values    Values // as they were given

	name    string
	lock    Lock
	options string
	builtin lockimpl.Config
	probe   string
	expect  result.Verdict
	require []Threshold
	shard   bench.Shard

	restartDelay, reuse bool

	store    Store
	holdFile holdFile

	faultSpecs  []faultSpec
	faults      []bench.Fault
	streams     []stream // of random faults
	faultLabels []string
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", lockimpl.ErrUnsupported, fmt.Sprintf(format, args...))
}

func (c *Combination) given(setting string) bool { return len(c.values[setting]) > 0 }

// Values are the combination's settings as they were given, passwords included.
func (c *Combination) Values() Values { return maps.Clone(c.values) }

// IsExisting reports whether the servers are the user's own.
func (c *Combination) IsExisting() bool { return len(c.Existing.URLs) > 0 }

// ReusesServers reports whether its trials may run on Servers that others have used. A
// load with a fault never does, since the fault names nodes by their first roles.
func (c *Combination) ReusesServers() bool {
	plainLoad := len(c.Servers.Faults) == 0 && !c.SeekCapacity
	return c.reuse && (plainLoad || c.probe != "")
}

// Trial makes one repetition, counted from 1, ready to run on Servers.Runtime.
func (c *Combination) Trial(repetition int) bench.Trial {
	t := c.loadTrial(repetition)
	if c.probe != "" {
		t, _ = c.Subject().Probe(c.probe) // complete reports the error
	}
	t.Repetition, t.Expect, t.Warnings = repetition, cmp.Or(c.expect, t.Expect), c.idleSettings()
	if c.isRedLock() && slices.Contains(c.Servers.Faults, containers.Reshard) {
		t.Warnings = append(t.Warnings, "reshard puts two of RedLock's three keys on one master, so until it is healed the lock needs both of the masters that have any")
	}
	if c.shard.Count == 0 {
		t.Assess = func(trial *result.Trial) (checks []result.Check) {
			for _, threshold := range slices.Concat(c.SLO, c.require) {
				checks = append(checks, threshold.Check(trial))
			}
			return checks
		}
	}
	return t
}

func (c *Combination) loadTrial(repetition int) bench.Trial {
	t := bench.Trial{Open: c.builtin.Open, Deploy: c.Servers.Start, Load: c.Load, Faults: c.faultsOf(repetition), Params: c.params(), Shard: c.shard}
	if c.lock.Adapter != nil {
		t.Open = c.lock.Adapter.Open
	}
	if c.IsExisting() {
		t.Deploy = c.Existing.Attach
	}
	if t.Store = c.storeOpener(); t.Store != nil {
		t.Params.Store = c.store.Name
	}
	return t
}

// idleSettings names what was given and has no bearing on this combination. It
// is no error, since the setting may be there for other combinations.
func (c *Combination) idleSettings() (warnings []string) {
	idle := func(applies bool, what string, affected func(Setting) bool) {
		var names []string
		for _, setting := range Settings {
			if affected(setting) && c.given(setting.Name) {
				names = append(names, setting.Name)
			}
		}
		if applies && len(names) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s takes no notice of %s", what, strings.Join(names, ", ")))
		}
	}
	idle(c.probe != "", "a probe", func(s Setting) bool { return s.ofLoad })
	idle(c.probe == "" && c.restartDelay, "a load", func(s Setting) bool { return s.Name == "restart-delay" })
	idle(c.lock.Adapter != nil, c.lock.Name, func(s Setting) bool { return s.ofBuiltin })
	idle(!c.Load.Open() && !c.SeekCapacity, "a closed loop", func(s Setting) bool { return s.Name == "arrivals" })
	idle(c.Load.Keys.Own, "keys own", func(s Setting) bool { return s.Name == "skew" })
	idle(len(c.Load.Stages) > 0, "a rate with stages", func(s Setting) bool { return s.Name == "duration" })
	idle(c.Load.KeysPerRequest == 1, "a request of one key", func(s Setting) bool { return s.Name == "key-order" })
	idle(c.isAtomic(), c.lock.Name, func(s Setting) bool { return s.Name == "commit" })
	return warnings
}
