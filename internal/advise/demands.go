package advise

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/plan"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// Demands are the user's work, and what they ask of its lock.
type Demands struct {
	// Settings are plan settings, with one value each. Only slo takes several, and
	// lock, topology, fsync and replicas, which list what the user can have.
	Settings plan.Values
	// Locks and Stores are the names that those two settings take.
	Locks  []plan.Lock
	Stores []plan.Store
	// NoRestartDelay means that the user cannot keep a node that died down.
	NoRestartDelay bool
	// Samples, if any, are measured times of the work, in place of hold.
	Samples []time.Duration
	// Survive are the Faults through which exclusion must hold and grants go on.
	Survive []containers.FaultKind
	// MaxBlocked is how long a crashed holder may block others.
	MaxBlocked time.Duration
	// OverrunRisk is the share of holds that may outlast their lease.
	OverrunRisk float64
	// Budget bounds the time for all the trials.
	Budget time.Duration
	// Quick leaves out the trials that the answer does not depend on.
	Quick bool
}

// Faults are those that Demands can ask to survive.
var Faults = append(slices.Clone(scenario.ProbeFaults), containers.Stall)

// Defaults are the settings whose defaults are the adviser's own.
var Defaults = map[string]string{
	"hold": "p50=5ms p99=50ms", "rate": "500", "arrivals": "poisson", "keys": "1000", "slo": "p99=50ms",
	"lock": "lua,redlock", "topology": "single,independent,sentinel,cluster", "fsync": "off,no,everysec,always", "replicas": "1,2",
	"store": "redis",
}

// New checks the demands, and runs nothing.
func New(d Demands) (*Adviser, error) {
	if len(d.Samples) > 0 && d.Settings["hold"] != nil {
		return nil, fmt.Errorf("%s: hold cannot go with --hold-file; give one of them", d.Settings["hold"][0].Place)
	}
	values := plan.Values{}
	for name, text := range Defaults {
		if err := values.Add(name, text, "the default"); err != nil {
			return nil, err
		}
	}
	maps.Copy(values, d.Settings)
	d.Settings = values
	if err := d.check(); err != nil {
		return nil, err
	}
	matrix, err := d.expand(lists.Filter(slices.Collect(maps.Keys(values)), func(name string) bool { return !slices.Contains(limitSettings, name) })...)
	if err != nil {
		return nil, err
	}
	a := &Adviser{demands: d, given: matrix[0], work: newWork(matrix[0].Load.Hold, d.Samples)}
	if a.limits, err = d.limits(); err != nil {
		return nil, err
	}
	if a.given.SeekCapacity {
		return nil, errors.New("--rate: give the arrivals a second that the lock must serve; `run --rate max` finds the highest")
	}
	for _, threshold := range a.given.SLO {
		if !meets(threshold, 0) || meets(threshold, 2*workloads.MaxDuration) {
			return nil, fmt.Errorf("--slo: %v is not a limit on the wait for a lock; write it like p99=50ms", threshold)
		}
	}
	if store := values["store"][0]; strings.EqualFold(store.Text, "memory") {
		return nil, fmt.Errorf("%s: memory takes no time, so it would flatter the atomic lock; give redis or a postgres:// URL", store.Place)
	}
	servers := a.given.Servers
	servers.Topology = lockimpl.Single
	if err := servers.Validate(); err != nil {
		return nil, err
	}
	a.load, a.scale = a.trialLoad()
	a.hottestKeyRate = hottestKeyRate(a.load)
	return a, a.load.Check()
}

func (d Demands) check() error {
	for _, name := range slices.Sorted(maps.Keys(d.Settings)) {
		if values := d.Settings[name]; len(values) > 1 && name != "slo" && !slices.Contains(limitSettings, name) {
			return fmt.Errorf("%s: the adviser takes one %s, and a comma separates values", values[1].Place, name)
		}
	}
	switch {
	case !(d.OverrunRisk >= leastRisk && d.OverrunRisk <= 0.01):
		return fmt.Errorf("--overrun-risk: %v is not a share from %v to 0.01; 1e-6 is one hold in a million", d.OverrunRisk, leastRisk)
	case d.MaxBlocked <= 0:
		return errors.New("--max-blocked must be more than zero, as in 10s")
	case d.Budget <= 0:
		return errors.New("--budget must be more than zero, as in 2m")
	}
	return nil
}

// meets reports whether a threshold allows every request to wait that long.
func meets(threshold plan.Threshold, wait time.Duration) bool {
	ms := result.MS(wait)
	return threshold.Allows(result.Latency{P50: ms, P90: ms, P95: ms, P99: ms, P999: ms, P9999: ms, Max: ms})
}

// givenText is a setting as the user gave it, or "".
func (a *Adviser) givenText(setting string) string {
	var texts []string
	for _, value := range a.demands.Settings[setting] {
		texts = append(texts, value.Text)
	}
	return strings.Join(texts, ",")
}

func (a *Adviser) objective() string {
	var limits []string
	for _, threshold := range a.given.SLO {
		limits = append(limits, threshold.String())
	}
	return strings.Join(limits, ", ")
}

// Asked restates the demands, with the defaults filled in.
func (a *Adviser) Asked() []Fact {
	given := a.given.Load.WithDefaults()
	load := fmt.Sprintf("%s a second (%s arrivals), keys=%v", wording.Digits(given.Rate), given.Arrivals, given.Keys)
	if skew := a.load.Keys.Skew; skew > 0 {
		load += fmt.Sprintf(", skew=%v", skew)
	}
	var survive []string
	for _, fault := range a.demands.Survive {
		survive = append(survive, summary.FaultName(string(fault)))
	}
	canHave := lists.Map(limitSettings, func(name string) string { return name + "=" + wording.Quote(secret.Hide(a.givenText(name))) })
	canHave = append(canHave, "restart-delay="+cmp.Or(when(a.limits.delay, "yes"), "no"))
	return []Fact{
		{Name: "work", Value: fmt.Sprintf("%v (mean %s)", a.work, about(a.work.mean))},
		{Name: "load", Value: load},
		{Name: "wait for a lock", Value: a.objective()},
		{Name: "survive", Value: cmp.Or(strings.Join(survive, ", "), "no fault")},
		{Name: "you can have", Value: strings.Join(canHave, " ")},
		{Name: "a crashed holder blocks", Value: "at most " + span(a.demands.MaxBlocked)},
		{Name: "work outlasts its lease", Value: "at most " + Odds(a.demands.OverrunRisk)},
		{Name: "added latency", Value: fmt.Sprintf("%s a round trip, %s an fsync", span(a.given.Servers.RTT), span(a.given.Servers.DiskLatency))},
		{Name: "time budget", Value: span(a.demands.Budget)},
	}
}
