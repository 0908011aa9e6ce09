package search

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// A schedule mostly sleeps, so many are played side by side, each in a lane. There are as
// many lanes as the machine can serve on time.
const (
	leastLanes = 24
	// mostLanes keeps the connections to one server well under its default maxclients.
	mostLanes = 700
	// A subprocess has a thread or a connection for each of its waiters.
	mostSharedLanes = 120

	// Lanes are added while the machine is less late than easyDelay, and taken away
	// while it is later than hardDelay.
	easyDelay, hardDelay = 2500 * time.Microsecond, 4 * time.Millisecond

	// leastPlayTime lets a search with a short budget see a stuck lock.
	leastPlayTime = 6 * time.Second
)

// explore plays random schedules until the budget is spent or ctx ends.
func (s *searcher) explore(ctx context.Context, sweep *sweep) {
	end := time.Now().Add(s.Budget)
	// A deadline would reach the lock's calls, and change what they do.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(max(s.Budget, leastPlayTime), cancel).Stop()
	var lanes sync.WaitGroup
	defer lanes.Wait()
	var running atomic.Int64
	var wanted atomic.Int64
	opened := uint64(0)
	open := func(shares bool, goOn func() bool) {
		opened++
		l := lane{s, sweep, rand.New(rand.NewPCG(uint64(s.Seed), opened)), shares, func() bool { return time.Now().Before(end) && goOn() }}
		lanes.Go(func() { l.run(ctx) })
	}
	for range s.lock.processLanes() {
		open(false, func() bool { return true })
	}
	// A lane that finds too many running leaves, and takes itself off the count.
	stays := func() bool {
		n := running.Load()
		return n <= wanted.Load() || !running.CompareAndSwap(n, n-1)
	}
	most := s.mostLanes()
	for wanted.Store(min(leastLanes, most)); time.Now().Before(end) && ctx.Err() == nil; sleep(ctx, 50*time.Millisecond) {
		n, delay, memory := running.Load(), s.meter.usualDelay(), s.memoryAdded()
		switch {
		case memory > memoryLimit:
			wanted.Store(max(n-n/50, min(n, leastLanes/3)))
		case delay > hardDelay:
			wanted.Store(max(n-n/16, min(leastLanes, most)))
		case delay < easyDelay && memory < memoryLimit*3/4:
			wanted.Store(min(max(n+4+n/12, leastLanes), most))
		}
		for ; n < wanted.Load(); n++ {
			running.Add(1)
			open(s.lock.subprocess, stays)
		}
	}
}

func (s *searcher) mostLanes() int64 {
	if s.lock.subprocess {
		return mostSharedLanes
	}
	// An instance has a listener for each node, and about two connections of three sockets.
	const socketsPerNode = 7
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return leastLanes
	}
	crews := files.Cur / uint64(instanceCount*socketsPerNode*(len(s.servers.nodes)+s.servers.target.Topology.Sentinels()))
	return int64(max(1, min(mostLanes, crews*3/4))) // The rest is for the proofs.
}
