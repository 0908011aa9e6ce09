package scenario

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/lockimpl"
)

// Each script in this file shows what one of RedLock's steps is for.

// lockKind says whether the lock has the step in question, and so what the script
// claims of it.
type lockKind int

const (
	withStep lockKind = iota
	withoutStep
)

func rounded(d time.Duration) time.Duration { return d.Round(time.Millisecond) }

// lostVotes loses every reply to the holder, and times how long the rival is then
// kept from a lock that nobody holds. The step is to release after a failed acquire.
func lostVotes(lock lockKind) script {
	const ttl = 3 * time.Second
	return script{ttl: ttl, faults: []containers.FaultKind{containers.LostReply}, steps: func(d *director) error {
		lost, err := d.StrikeEach(lostReplies, d.nodes)
		if err != nil {
			return err
		}
		asked := time.Now()
		if d.try(d.holder) == nil {
			return errors.New("the lock was granted with no reply")
		}
		if err := errors.Join(d.rival.Acquire(), lost.Heal()); err != nil {
			return err
		}
		blocked := time.Since(asked)
		observed := fmt.Sprintf("next grant after %v, with a TTL of %v", rounded(blocked), ttl)
		if lock == withStep {
			d.Check("the key is freed before its TTL", blocked < ttl, observed)
		} else {
			d.Check("a key with no holder blocks the others for its TTL", blocked >= ttl, observed)
		}
		return nil
	}}
}

// slowAcquire keeps one node's answer from the holder until the other votes
// have expired and the rival has the lock. The step is to check that the lease is
// still valid.
func slowAcquire(lock lockKind) script {
	const outlastsScript = 30 * time.Second
	return script{ttl: shortTTL, nodeTimeout: outlastsScript, faults: []containers.FaultKind{containers.Partition}, steps: func(d *director) error {
		slow, err := d.Strike(containers.Fault{Kind: containers.Partition, Node: d.nodes[len(d.nodes)-1], Instances: []int{1}})
		if err != nil {
			return err
		}
		acquired := inBackground(func() error { return d.holder.Try(d.ctx) })
		err = d.Await("the other nodes have voted", func() (bool, error) {
			n, err := d.countWithKey(d.nodes)
			return n == len(d.nodes)-1, err
		})
		if err == nil {
			err = errors.Join(d.awaitExpiry(), d.rival.Acquire())
		}
		err = errors.Join(err, slow.Heal())
		answer := acquired()
		if lock == withStep {
			d.Check("the expired lease is refused", errors.Is(answer, lockimpl.ErrNoQuorum), fmt.Sprint(answer))
		}
		return err
	}}
}

// deadNode freezes a node, and times acquires that have a deadline. The step is a
// timeout for each node.
func deadNode(lock lockKind) script {
	const deadline = 1500 * time.Millisecond
	return script{ttl: longTTL, faults: []containers.FaultKind{containers.Pause}, steps: func(d *director) error {
		if _, err := d.Strike(containers.Fault{Kind: containers.Pause, Node: d.nodes[len(d.nodes)-1]}); err != nil {
			return err
		}
		fastest, slowest := time.Hour, time.Duration(0)
		for client := 1; client <= clients; client++ {
			start := time.Now()
			ctx, cancel := context.WithDeadline(d.ctx, start.Add(deadline))
			for ctx.Err() == nil && d.Client(client).Try(ctx) != nil {
				time.Sleep(retryPeriod)
			}
			cancel()
			fastest, slowest = min(fastest, time.Since(start)), max(slowest, time.Since(start))
			ctx, cancel = context.WithTimeout(d.ctx, roundTime)
			_ = d.Client(client).ReleaseWith(ctx)
			cancel()
		}
		observed := fmt.Sprintf("%d acquires took %v to %v, with a deadline of %v", clients, rounded(fastest), rounded(slowest), deadline)
		if lock == withoutStep {
			d.Check("every acquire stalls until its deadline", fastest >= deadline, observed)
		} else {
			d.Check("no acquire waits for the frozen node", slowest < deadline, observed)
		}
		return nil
	}}
}
