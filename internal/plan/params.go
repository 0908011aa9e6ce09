package plan

import (
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/workloads"
)

// params are the Params that the runner cannot know.
func (c *Combination) params() result.Params {
	var p result.Params
	if c.lock.Adapter == nil {
		p = bench.LockParams(c.builtin)
	}
	for _, setting := range Settings {
		if setting.store != nil {
			setting.store(c, &p)
		}
	}
	return p
}

func (c *Combination) ifOwnServers(value string) string {
	if c.IsExisting() {
		return ""
	}
	return value
}

func unlessZero(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return d.String()
}

func storeTopology(c *Combination, p *result.Params) {
	p.Topology = c.Servers.Topology.Setting(c.Servers.Nodes)
}

// storeReplicas leaves out the default, so that results pair with those that were
// stored before there was a choice.
func storeReplicas(c *Combination, p *result.Params) {
	if c.Servers.Replicas > 1 {
		p.Replicas = c.Servers.Replicas
	}
}

// storeQueue is for scripts: a queue is part of the lock, not of the load.
func storeQueue(c *Combination, p *result.Params) {
	if c.builtin.Queue {
		p.Waiting = string(workloads.Queue)
	}
}

func storeSLO(c *Combination, p *result.Params) {
	if !c.SeekCapacity {
		return
	}
	var objective []string
	for _, threshold := range c.SLO {
		objective = append(objective, threshold.String())
	}
	p.SLO = strings.Join(objective, ", ")
}

func storeURLs(c *Combination, p *result.Params) {
	if c.IsExisting() {
		p.Redis = c.Existing.String()
	}
}
