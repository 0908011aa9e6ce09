package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// complete fills in the defaults that depend on other settings, and reports what
// is wrong. The error wraps lockimpl.ErrUnsupported if each setting is sound,
// but the combination cannot exist.
func (c *Combination) complete() error {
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
	if err := c.completeHold(); err != nil {
		return err
	}
	c.builtin.Algorithm, c.builtin.Queue = lockimpl.Algorithm(c.lock.Name), c.Load.Waiting == workloads.Queue
	if c.isAtomic() {
		c.Load.Commit = workloads.BeforeRelease
	}
	c.Load = c.Load.WithDefaults()
	if c.Servers.Topology == "" {
		c.Servers.Topology = c.builtin.Algorithm.DefaultTopology()
	}
	c.defaultNodeTimeout()
	if c.SeekCapacity && len(c.SLO) == 0 {
		return errors.New("rate max needs an objective; add slo, such as p99=5ms")
	}
	if err := c.completeShard(); err != nil {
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

func (c *Combination) isRedLock() bool {
	return c.lock.Adapter == nil && c.builtin.Algorithm == lockimpl.RedLock
}

func (c *Combination) isAtomic() bool {
	return c.lock.Adapter == nil && c.builtin.Algorithm == lockimpl.Atomic
}

// addedDelay is the most that rtt and disk-latency add to one command of a lock.
func (c *Combination) addedDelay() time.Duration { return 2*c.Servers.RTT + 4*c.Servers.DiskLatency }

// defaultNodeTimeout allows for the delays that the user has asked for, or every
// RedLock attempt would fail, and every waiter would miss its turn.
func (c *Combination) defaultNodeTimeout() {
	added := c.addedDelay()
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
	case c.builtin.Ack == lockimpl.AckWait:
		timeout *= 2
	}
	c.builtin.NodeTimeout = timeout + added
}

func (c *Combination) checkLock() error {
	if c.isAtomic() && (c.probe != "" || len(c.faultSpecs) > 0) {
		return lockimpl.ErrLockless
	}
	if c.lock.Adapter == nil {
		return c.builtin.Check(c.Servers.Topology)
	}
	var feature string
	switch {
	case c.builtin.Renew:
		feature = "renew"
	case c.builtin.Fence:
		feature = "fence"
	case c.builtin.Queue:
		feature = "waiting queue"
	case cmp.Or(c.builtin.Ack, lockimpl.AckNone) != lockimpl.AckNone:
		feature = "ack"
	}
	if feature != "" {
		return unsupported("%s is for the built-in locks, not %s", feature, c.lock.Name)
	}
	return c.lock.Adapter.Check(c.Servers.Topology)
}

func (c *Combination) checkServers() error {
	if c.probe != "" && (len(c.faultSpecs) > 0 || c.SeekCapacity) {
		return errors.New("probe takes the place of a load; drop fault and rate, or drop probe")
	}
	if c.IsExisting() {
		return c.checkExisting()
	}
	syncs := c.Servers.Fsync == containers.FsyncEverySec || c.Servers.Fsync == containers.FsyncAlways
	switch {
	case c.builtin.Ack == lockimpl.AckWait && !c.Servers.Topology.Replicated():
		return unsupported("ack wait needs a replica: use %s", lockimpl.TopologiesThat(lockimpl.Topology.Replicated))
	case c.builtin.Ack == lockimpl.AckWaitAOF && !syncs:
		return unsupported("ack waitaof waits for a sync, and fsync %s makes none", c.Servers.Fsync)
	case c.probe != "":
		if _, err := c.Subject().Probe(c.probe); err != nil {
			return err
		}
		c.Servers = scenario.ServersOfProbe(c.probe, c.Servers)
	}
	if err := c.scheduleFaults(); err != nil {
		return err
	}
	return c.Servers.Validate()
}

func (c *Combination) checkExisting() error {
	for _, setting := range Settings {
		if setting.ownServers && c.given(setting.Name) {
			return fmt.Errorf("%s: %s cannot go with redis: lockbench takes an existing deployment as it is", c.values[setting.Name][0].Place, setting.Name)
		}
	}
	for _, spec := range c.faultSpecs {
		if !spec.InHolder() {
			return fmt.Errorf("fault %s cannot go with redis: lockbench never breaks a server that it did not start; stall and crash can", spec.Kind)
		}
	}
	return c.scheduleFaults()
}
