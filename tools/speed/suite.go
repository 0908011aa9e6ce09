package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/docker"
	"github.com/lockbench/lockbench/containers/process"
	"github.com/lockbench/lockbench/lockimpl"
	"github.com/lockbench/lockbench/workloads"
)

const (
	warmup = 150 * time.Millisecond
	ttl    = 10 * time.Second
)

type suite struct {
	ctx       context.Context
	only      *regexp.Regexp
	repeat    int
	window    time.Duration
	lockbench string

	deployed map[site]*containers.Deployment // for the row in progress
}

// site describes a deployment. The zero value is one process with no AOF.
type site struct {
	topology lockimpl.Topology
	fsync    containers.Fsync
	docker   bool
	fault    containers.FaultKind
}

// deploy starts servers, or returns those that the row has started already.
func (s *suite) deploy(at site) (*containers.Deployment, error) {
	if servers, running := s.deployed[at]; running {
		return servers, nil
	}
	config := containers.Config{Topology: cmp.Or(at.topology, lockimpl.Single), Fsync: cmp.Or(at.fsync, containers.FsyncOff)}
	if at.fault != "" {
		config.Faults = []containers.FaultKind{at.fault}
	}
	var err error
	if at.docker {
		// The same server as the processes', so that only the runtime differs.
		config.Runtime, err = docker.New(s.ctx, docker.Config{Image: docker.HostImage})
	} else {
		config.Runtime, err = process.New(process.Config{})
	}
	if err != nil {
		return nil, err
	}
	servers, err := config.Start(s.ctx)
	if err != nil {
		return nil, err
	}
	s.deployed[at] = servers
	return servers, nil
}

// printRow prints what measure finds on fresh servers, if the row is wanted.
func (s *suite) printRow(name string, measure func() (cells string, err error)) error {
	if !s.only.MatchString(name) || s.ctx.Err() != nil {
		return nil
	}
	s.deployed = map[site]*containers.Deployment{}
	cells, err := measure()
	for _, servers := range s.deployed {
		err = errors.Join(err, servers.Close())
	}
	if err != nil {
		fmt.Printf("| %s | not measured |\n", name)
		return fmt.Errorf("%s: %w", name, err)
	}
	fmt.Printf("| %s | %s |\n", name, cells)
	return nil
}

// trial runs the whole harness, with all its checking and histograms.
func (s *suite) trial(at site, open lockimpl.Opener, load workloads.Load, faults ...bench.Fault) (result.Trial, error) {
	servers, err := s.deploy(at)
	if err != nil {
		return result.Trial{}, err
	}
	load.Warmup, load.Duration, load.TTL = warmup, cmp.Or(load.Duration, s.window), ttl
	runtime.GC() // so that this side does not pay for the last one's garbage
	return bench.Run(s.ctx, bench.Trial{On: servers, Open: open, Load: load, Faults: faults})
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}
