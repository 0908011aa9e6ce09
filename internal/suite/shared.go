package suite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
)

// ErrServersLeft means that servers which trials had shared could not be removed. No
// result rests on that.
var ErrServersLeft = errors.New("some servers were not removed")

// mostKept bounds the deployments that stand idle while a load runs.
const mostKept = 6

// serverSettings are those in which the servers of two loads must agree, to be shared.
var serverSettings = []string{"topology", "replicas", "rtt", "disk-latency", "runtime", "image", "server"}

// sharedServers is a deployment that jobs use one after another. It starts when the
// first needs it. One goroutine uses it at a time.
type sharedServers struct {
	config     containers.Config
	deployment *containers.Deployment // nil while it is not running
	used       bool
	unshared   bool
	// leftovers has the errors of removing it.
	leftovers error
}

// deploy returns empty servers for a job that needs own. If they cannot be reset, it
// starts new ones. If they cannot start with what other probes need, such as the
// watcher, each job from then on starts its own.
func (s *sharedServers) deploy(ctx context.Context, own containers.Config) (_ *containers.Deployment, err error) {
	stale := s.used || s.config.Fsync != own.Fsync
	if s.deployment != nil && stale && (s.unshared || s.deployment.Reset(ctx, own.Fsync) != nil) {
		s.close()
	}
	s.config.Fsync, s.used = own.Fsync, true
	if s.deployment == nil && !s.unshared {
		s.deployment, err = s.config.Start(ctx)
		s.unshared = err != nil && len(s.config.Faults) > len(own.Faults)
	}
	if s.unshared {
		s.deployment, err = own.Start(ctx)
	}
	return s.deployment, err
}

func (s *sharedServers) close() {
	if s.deployment != nil {
		s.leftovers = errors.Join(s.leftovers, s.deployment.Close())
		s.deployment = nil
	}
}

// sharing has the servers of each job that shares any, by the job's index.
type sharing map[int]*sharedServers

// share gives common servers to the loads that can have them, and to the probes of each
// design. A design has its own, so that designs can be probed side by side.
func share(jobs []Job, left []int) sharing {
	shared := sharing{}
	byKey := map[result.Params]*sharedServers{}
	forLoads := 0
	for _, i := range left {
		job := jobs[i]
		if job.Shared == nil {
			continue
		}
		key := sharingKey(job)
		switch servers := byKey[key]; {
		case servers != nil && job.Trial.Script != nil:
			servers.config = servers.config.With(*job.Shared)
		case servers != nil:
		case job.Trial.Script != nil:
			byKey[key] = &sharedServers{config: *job.Shared}
		case forLoads < mostKept:
			byKey[key] = &sharedServers{config: *job.Shared}
			forLoads++
		default:
			continue
		}
		shared[i] = byKey[key]
	}
	return shared
}

func sharingKey(job Job) result.Params {
	if job.Trial.Script != nil {
		return label.Only(job.Describe(), func(name string) bool { return name != "variant" })
	}
	return label.Only(job.Describe(), func(name string) bool { return slices.Contains(serverSettings, name) })
}

// chains splits jobs into those that share servers, and so must run one after another.
func (s sharing) chains(indexes []int) [][]int {
	type owner struct {
		servers *sharedServers
		alone   int
	}
	return lists.Partition(indexes, func(i int) owner {
		if s[i] == nil {
			return owner{alone: i}
		}
		return owner{servers: s[i]}
	})
}

// each calls do, all at once, for the servers that some jobs share.
func (s sharing) each(indexes []int, do func(*sharedServers)) {
	var running sync.WaitGroup
	for _, chain := range s.chains(indexes) {
		if servers := s[chain[0]]; servers != nil {
			running.Go(func() { do(servers) })
		}
	}
	running.Wait()
}

// start starts the servers of some jobs ahead of them. A job whose servers did not start
// tries again, and reports why.
func (s sharing) start(ctx context.Context, indexes []int) {
	s.each(indexes, func(servers *sharedServers) { servers.deployment, _ = servers.config.Start(ctx) })
}

func (s sharing) close(indexes []int) { s.each(indexes, (*sharedServers).close) }

// leftovers wraps ErrServersLeft, or is nil.
func (s sharing) leftovers() error {
	for _, servers := range s {
		if servers.leftovers != nil {
			return fmt.Errorf("%w, and the next run will try again: %w", ErrServersLeft, servers.leftovers)
		}
	}
	return nil
}
