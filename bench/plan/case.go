package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/scenario"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// The runtimes, and the image that is built from the local server.
const (
	Auto      = "auto"
	Docker    = "docker"
	Process   = "process"
	HostImage = "host"
)

// Host is the settings that choose a containers.Runtime.
type Host struct{ Runtime, Image, Server string }

// Case is one combination of settings.
type Case struct {
	Load   workloads.Load
	Repeat int
	// SeekCapacity means that the rate is to be found, as the highest that
	// meets SLO.
	SeekCapacity bool
	SLO          []Threshold

	// The servers are Existing if it has URLs, and else Servers on Host.
	Servers  containers.Config
	Host     Host
	Existing containers.Existing

	catalogue []Lock
	values    Values // as they were given

	name    string
	lock    Lock
	options string
	builtin lockimpl.Config
	probe   containers.FaultKind
	expect  result.Verdict
	require []Threshold
	shard   bench.Shard

	faultSpecs  []faultSpec
	faults      []bench.Fault
	streams     []stream // of random faults
	faultLabels []string
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", lockimpl.ErrUnsupported, fmt.Sprintf(format, args...))
}

func (c *Case) given(setting string) bool { return len(c.values[setting]) > 0 }

// Values are the case's settings as they were given, passwords included.
func (c *Case) Values() Values { return maps.Clone(c.values) }

// IsExisting reports whether the servers are the user's own.
func (c *Case) IsExisting() bool { return len(c.Existing.URLs) > 0 }

// IsExec reports whether the lock runs in a process of its own.
func (c *Case) IsExec() bool { return isExec(c.lock.Name) }

// settle fills in the defaults that depend on other settings, and reports what
// is wrong. The error wraps lockimpl.ErrUnsupported if each setting is sound,
// but the combination cannot exist.
func (c *Case) settle() error {
	// A fault that strikes whole instances shows nothing unless another goes on.
	for _, spec := range c.faultSpecs {
		stopsProcess := isExec(c.lock.Name) && (spec.Kind == containers.Stall || spec.Kind == randomKind)
		switch {
		case !c.given("instances") && (len(spec.Instances) > 0 || stopsProcess):
			c.Load.Instances = slices.Max(append([]int{c.Load.Instances, 2}, spec.Instances...))
		case stopsProcess && c.Load.Instances == 1:
			return unsupported("stall stops an exec lock's whole process, so it needs 2 instances or more")
		}
	}
	if c.Load.Keys.Own {
		c.Load.Keys.Skew = 0
	}
	c.Load = c.Load.WithDefaults()
	c.builtin.Algorithm, c.builtin.Queue = lockimpl.Algorithm(c.lock.Name), c.Load.Waiting == workloads.Queue
	if c.Servers.Topology == "" {
		c.Servers.Topology = lockimpl.Single
		if c.isRedLock() {
			c.Servers.Topology = lockimpl.Independent
		}
	}
	c.settleNodeTimeout()
	if c.SeekCapacity && len(c.SLO) == 0 {
		return errors.New("rate max needs an objective; add slo, such as p99=5ms")
	}
	if err := c.settleShard(); err != nil {
		return err
	}
	if err := c.Load.Check(); err != nil {
		return unsupported("%v", err)
	}
	if err := c.checkLock(); err != nil {
		return err
	}
	return c.checkServers()
}

func (c *Case) isRedLock() bool {
	return c.lock.Adapter == nil && c.builtin.Algorithm == lockimpl.RedLock
}

// settleNodeTimeout allows for the delays that the user has asked for, or every
// RedLock attempt would fail, and every waiter would miss its turn.
func (c *Case) settleNodeTimeout() {
	added := 2*c.Servers.RTT + 4*c.Servers.DiskLatency
	timeout := lockimpl.DefaultNodeTimeout
	switch {
	case c.given("node-timeout"):
		return
	case c.builtin.Queue && added > timeout:
		timeout *= 4
	case !c.isRedLock():
		return
	case c.builtin.Ack == lockimpl.AckWaitAOF:
		timeout = 4 * time.Second // half of it is for everysec's next sync
	case c.probe != "" && c.builtin.Ack == lockimpl.AckWait:
		timeout = 4 * scenario.NodeTimeout
	case c.probe != "":
		timeout = scenario.NodeTimeout
	case c.builtin.Ack == lockimpl.AckWait:
		timeout *= 2
	}
	c.builtin.NodeTimeout = timeout + added
}

func (c *Case) checkLock() error {
	if c.lock.Adapter == nil {
		return c.builtin.Check(c.Servers.Topology)
	}
	acks := cmp.Or(c.builtin.Ack, lockimpl.AckNone) != lockimpl.AckNone
	if i := slices.Index([]bool{c.builtin.Renew, c.builtin.Fence, c.builtin.Queue, acks}, true); i >= 0 {
		return unsupported("%s is for the built-in locks, not %s", []string{"renew", "fence", "waiting queue", "ack"}[i], c.lock.Name)
	}
	return c.lock.Adapter.Check(c.Servers.Topology)
}

func (c *Case) checkServers() error {
	if c.probe != "" && (len(c.faultSpecs) > 0 || c.SeekCapacity) {
		return errors.New("probe takes the place of a load; drop fault and rate, or drop probe")
	}
	if c.IsExisting() {
		return c.checkExisting()
	}
	replicated := c.Servers.Topology == lockimpl.Cluster || c.Servers.Topology == lockimpl.Sentinel
	syncs := c.Servers.Fsync == containers.FsyncEverySec || c.Servers.Fsync == containers.FsyncAlways
	switch {
	case c.builtin.Ack == lockimpl.AckWait && !replicated:
		return unsupported("ack wait needs a replica, as cluster and sentinel have")
	case c.builtin.Ack == lockimpl.AckWaitAOF && !syncs:
		return unsupported("ack waitaof waits for a sync, and fsync %s makes none", c.Servers.Fsync)
	case c.probe != "":
		if err := c.Servers.Check(containers.Fault{Kind: c.probe, Node: 1, By: time.Second}); err != nil {
			return err
		}
		c.Servers.Faults = scenario.Probe(c.probe).Faults
	}
	if err := c.scheduleFaults(); err != nil {
		return err
	}
	return c.Servers.Validate()
}

func (c *Case) checkExisting() error {
	for _, setting := range []string{"topology", "fsync", "rtt", "disk-latency", "probe"} {
		if c.given(setting) {
			return fmt.Errorf("%s: %s cannot go with redis: lockbench takes an existing deployment as it is", c.values[setting][0].Place, setting)
		}
	}
	for _, spec := range c.faultSpecs {
		if !spec.InHolder() {
			return fmt.Errorf("fault %s cannot go with redis: lockbench never breaks a server that it did not start; stall and crash can", spec.Kind)
		}
	}
	return c.scheduleFaults()
}

// Trial makes one repetition, counted from 1, ready to run on Servers.Runtime.
func (c *Case) Trial(repetition int) bench.Trial {
	t := bench.Trial{Load: c.Load, Faults: c.faultsOf(repetition), Warnings: c.idleSettings(), Expect: c.expect, Repetition: repetition, Params: c.labels(), Shard: c.shard}
	if c.lock.Adapter != nil {
		t.Open = c.lock.Adapter.Open
	} else {
		t.Open = c.builtin.Open
		if c.isRedLock() || c.builtin.Algorithm == lockimpl.Lua {
			t.Probe = lockimpl.Config{Algorithm: c.builtin.Algorithm, Ack: c.builtin.Ack}
		}
		if c.isRedLock() {
			t.Probe.NodeTimeout = c.builtin.NodeTimeout
		}
	}
	servers := c.Servers
	if c.probe != "" {
		scenario.Probe(c.probe).Prepare(&t, &servers)
		t.Params.Scenario, t.Params.Variant = result.ProbeScenario, string(c.probe)
		t.Expect, t.Probe = cmp.Or(c.expect, result.Any), lockimpl.Config{}
	}
	if t.Deploy = servers.Start; c.IsExisting() {
		t.Deploy = c.Existing.Attach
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

// idleSettings names what was given and has no bearing on this combination. It
// is no error, since the setting may be there for other combinations.
func (c *Case) idleSettings() (warnings []string) {
	idle := func(applies bool, what string, settings ...string) {
		settings = slices.DeleteFunc(settings, func(name string) bool { return !c.given(name) })
		if applies && len(settings) > 0 {
			warnings = append(warnings, fmt.Sprintf("%s takes no notice of %s", what, strings.Join(settings, ", ")))
		}
	}
	idle(c.probe != "", "a probe", "ttl", "hold", "keys", "skew", "clients", "instances", "rate")
	idle(c.lock.Adapter != nil, c.lock.Name, "transport", "node-timeout")
	idle(c.Load.Rate == 0 && !c.SeekCapacity, "a closed loop", "arrivals")
	idle(c.Load.Keys.Own, "keys own", "skew")
	return warnings
}

// labels are the Params that the runner cannot know.
func (c *Case) labels() result.Params {
	var p result.Params
	if c.lock.Adapter == nil {
		p = bench.LockParams(c.builtin)
	}
	p.Name, p.Lock, p.Options, p.Fault = c.name, c.lock.Name, c.options, strings.Join(c.faultLabels, "; ")
	if c.builtin.Queue {
		p.Waiting = string(workloads.Queue) // part of the lock, under a script too
	}
	p.Topology = string(c.Servers.Topology)
	if c.Servers.Nodes != 0 && c.Servers.Nodes != 3 {
		p.Topology += ":" + strconv.Itoa(c.Servers.Nodes)
	}
	if c.SeekCapacity {
		var objective []string
		for _, threshold := range c.SLO {
			objective = append(objective, threshold.String())
		}
		p.SLO = strings.Join(objective, ", ")
	}
	if c.IsExisting() {
		p.Redis = c.Existing.String()
		return p
	}
	p.Fsync, p.Runtime, p.Image, p.Server = string(c.Servers.Fsync), c.Host.Runtime, c.Host.Image, c.Host.Server
	if c.Servers.RTT > 0 {
		p.RTT = c.Servers.RTT.String()
	}
	if c.Servers.DiskLatency > 0 {
		p.DiskLatency = c.Servers.DiskLatency.String()
	}
	return p
}

// Flags are the arguments, quoted for a shell, that run this case alone as far
// as one of its repetitions.
func (c *Case) Flags(repetition int) string {
	values := maps.Clone(c.values)
	if delete(values, "repeat"); repetition > 1 {
		values["repeat"] = []Value{{Text: strconv.Itoa(repetition)}}
	}
	values["shard"], values["start"] = nil, nil // that time has passed
	values["lock"] = []Value{{Text: strings.TrimSpace(c.lock.Name + " " + c.options)}}
	return values.Flags()
}

// Flags spells the values as arguments, quoted for a shell. It leaves out
// passwords, and out, since results are never overwritten.
func (v Values) Flags() string {
	var args []string
	for _, setting := range Settings {
		var texts []string
		for _, value := range v[setting.Name] {
			texts = append(texts, value.Text)
		}
		if setting.Name == "redis" && texts != nil {
			texts = []string{containers.Existing{URLs: texts}.String()}
		}
		if joined := strings.Join(texts, ","); len(texts) > 1 && slices.Equal(setting.split(joined), texts) {
			texts = []string{joined}
		}
		for _, text := range texts {
			if setting.Switch {
				args = append(args, "--"+setting.Name+"="+text)
			} else if setting.Name != "out" {
				args = append(args, "--"+setting.Name, text)
			}
		}
	}
	return shellescape.QuoteCommand(args)
}
