// Package bench runs one trial: it deploys Redis, drives a lock with a load or a
// script, strikes with faults, and returns what it measured and the verdict.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

// Trial is what to run. It needs Open, and either Deploy or On.
type Trial struct {
	// Deploy makes servers for this trial alone. Run closes them.
	Deploy func(ctx context.Context) (*containers.Deployment, error)
	// KeepServers leaves the closing to the caller. If the trial has an error, they may
	// still have its faults.
	KeepServers bool
	// On is servers that Run uses and leaves running.
	On *containers.Deployment

	Open lockimpl.Opener
	Load workloads.Load
	// Store makes what the holders sell from, which can be your own work. nil is
	// workloads.Memory.
	Store  workloads.StoreOpener
	Faults []Fault
	// Script, if set, drives the clients in place of the load's arrivals and
	// hold times, and strikes its own faults.
	Script Script
	// Shard, if set, makes this one generator's share of Load.
	Shard Shard

	// MeasureAvailability has witnesses look for outages during a script, which
	// otherwise has quiet servers. Under a load they always do.
	MeasureAvailability bool

	// Repetition counts from 1, and gives each repetition its own random streams.
	Repetition int
	// Expect is recorded beside the verdict. "" is held.
	Expect result.Verdict
	// Assess, if set, makes claims about the result besides the verdict.
	Assess func(*result.Trial) []result.Check
	// OnProgress, if set, is called each second of a load, one call at a time.
	OnProgress func(Progress)
	// Warnings are passed on to the result.
	Warnings []string
	// Params label the result. Run fills in those that it knows.
	Params result.Params
}

// check reports what is wrong with the trial, as far as can be told without its
// servers.
func (t Trial) check() error {
	switch {
	case t.Open == nil:
		return errors.New("the trial has no lock: set Open")
	case (t.Deploy == nil) == (t.On == nil):
		return errors.New("the trial needs servers: set Deploy or On, and not both")
	case t.Script != nil && len(t.Faults) > 0:
		return errors.New("a script strikes its own faults: leave Faults empty")
	case t.Script != nil && t.Load.KeysPerRequest > 1:
		return errors.New("a script's clients take one key: leave KeysPerRequest at 0")
	case !slices.Contains([]result.Verdict{"", result.Held, result.Violated, result.Any}, t.Expect):
		return fmt.Errorf("expect must be held, violated or any, not %q", t.Expect)
	}
	return t.Load.WithDefaults().Check()
}

// Describe returns Params with the load and the faults filled in.
func (t Trial) Describe() result.Params {
	p, load := t.Params, t.Load.WithDefaults()
	p.Clients, p.Instances, p.Keys, p.Skew = load.Clients, load.Instances, load.Keys.String(), load.Keys.Skew
	p.TTL, p.Seed = load.TTL.String(), load.Seed
	p.Stock = load.Stock
	if t.Store != nil {
		p.Store = cmp.Or(p.Store, "own")
	}
	if load.Commit != workloads.BeforeRelease {
		p.Commit = string(load.Commit)
	}
	if load.KeysPerRequest > 1 {
		p.KeysPerRequest, p.KeyOrder = load.KeysPerRequest, string(load.KeyOrder)
	}
	if t.Script != nil {
		return p
	}
	p.Hold, p.Waiting, p.RetryDelay = load.Hold.String(), string(load.Waiting), load.RetryDelay.String()
	p.Duration, p.Warmup, p.Timeout = load.Duration.String(), load.Warmup.String(), load.Timeout.String()
	p.Rate, p.Stages = load.Rate, load.Stages.String()
	if load.Open() {
		p.Arrivals = string(load.Arrivals)
	}
	if p.Fault == "" {
		specs := make([]string, len(t.Faults))
		for i, fault := range t.Faults {
			specs[i] = fault.String()
		}
		p.Fault = strings.Join(specs, "; ")
	}
	return p
}

// LockParams labels a built-in lock.
func LockParams(lock lockimpl.Config) result.Params {
	p := result.Params{
		Lock: string(lock.Algorithm), Renew: lock.Renew, Fence: lock.Fence,
		Ack: string(cmp.Or(lock.Ack, lockimpl.AckNone)), Transport: string(cmp.Or(lock.Transport, lockimpl.Pipelined)),
	}
	if lock.Flaw != "" {
		p.Options = "flaw=" + string(lock.Flaw)
	}
	if lock.NodeTimeout > 0 && lock.Flaw != lockimpl.NoNodeTimeout {
		p.NodeTimeout = lock.NodeTimeout.String()
	}
	return p
}
