package scenario

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench"
	"github.com/lockbench/lockbench/containers"
)

const (
	retryPeriod = 10 * time.Millisecond
	// tryTime is how long one call may take, in a lock that waits by itself.
	tryTime = 700 * time.Millisecond
	// tries bounds the repeats of a step whose timing a busy machine can spoil.
	tries = 8
)

// director directs the clients and the faults of one script. Its methods are the
// steps that scripts share. They work with any lock, since the director first
// finds out which keys the lock sets, and on which nodes.
type director struct {
	*bench.Stage
	probing
	ctx context.Context
	// holder is the first to get the lock; rival and third come for it later.
	holder, rival, third *bench.Actor

	// keys has, for each node, the keys that exist only while the lock is held.
	keys map[int][]string
	// nodes are those that have such keys. The one with the most comes first.
	nodes []int
	waits waits
}

// play is the script as the runner takes it.
func (s script) play(ctx context.Context, stage *bench.Stage) error {
	d := &director{Stage: stage, probing: s.probing, ctx: ctx, holder: stage.Client(1), rival: stage.Client(2), third: stage.Client(3)}
	if s.unrehearsed {
		return s.steps(d)
	}
	if err := d.rehearse(); err != nil {
		return fmt.Errorf("with nothing broken: %w", err)
	}
	return s.steps(d)
}

// rehearse has each client lock and release once, before any fault. That connects
// it and loads its Lua scripts. It also shows where the lock's keys are, and whether
// the lock waits for a replica or the disk.
func (d *director) rehearse() error {
	before, err := d.countWaits()
	if err != nil {
		return err
	}
	if err := d.findKeys(); err != nil {
		return err
	}
	after, err := d.countWaits()
	d.waits = after.since(before)
	return err
}

// votes is which of a lock's nodes vote for the holder.
type votes int

const (
	allVotes votes = iota
	bareMajority
)

// of counts the votes, among so many nodes.
func (v votes) of(nodes int) int {
	if v == allVotes {
		return nodes
	}
	return nodes/2 + 1
}

// isolate cuts the holder off from all but a bare majority of the nodes, and returns those.
func (d *director) isolate() (voters []int, err error) {
	quorum := bareMajority.of(len(d.nodes))
	for _, node := range d.nodes[quorum:] {
		if _, err := d.Strike(containers.Fault{Kind: containers.Partition, Node: node, Instances: []int{1}}); err != nil {
			return nil, err
		}
	}
	return d.nodes[:quorum], nil
}

// holdOn gives the holder the lock, with its key on every one of the voters. If one
// of them has not voted in time, the holder releases and locks again.
func (d *director) holdOn(voters []int) error {
	if !d.holder.Holding() {
		if err := d.holder.Acquire(); err != nil {
			return fmt.Errorf("the first client could not lock: %w", err)
		}
	}
	if len(d.keys) == 0 {
		return nil
	}
	retry := time.Now().Add(tryTime) // a vote may still be on its way
	return d.Await("the holder has its votes", func() (bool, error) {
		n, err := d.countWithKey(voters)
		if err != nil || n == len(voters) || time.Now().Before(retry) {
			return n == len(voters), err
		}
		_ = d.holder.Release()
		retry = time.Now().Add(tryTime)
		return false, d.holder.Acquire()
	})
}

// try calls the lock once.
func (d *director) try(client *bench.Actor) error {
	ctx, cancel := context.WithTimeout(d.ctx, tryTime)
	defer cancel()
	return client.Try(ctx)
}

// work keeps the holder at work until a time, or until it is told that its
// lease is lost, while the rival tries to get in.
func (d *director) work(until time.Time) {
	ctx, cancel := context.WithDeadline(d.ctx, until)
	defer cancel()
	for ctx.Err() == nil && d.rival.Try(ctx) != nil {
		select {
		case <-d.holder.Lost():
			cancel()
		case <-time.After(retryPeriod):
		}
	}
	_ = d.holder.Release()
}

// pause lets time pass, unless the trial ends first.
func (d *director) pause(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-d.ctx.Done():
	}
}

// strikeAndHeal is for a fault that has done its harm as soon as it strikes.
func (d *director) strikeAndHeal(fault containers.Fault) error {
	strike, err := d.Strike(fault)
	if err != nil {
		return err
	}
	return strike.Heal()
}

// inBackground starts a step, and returns a function that waits for its result.
// Call that before the script returns.
func inBackground(step func() error) (wait func() error) {
	done := make(chan error, 1)
	go func() { done <- step() }()
	return sync.OnceValue(func() error { return <-done })
}
