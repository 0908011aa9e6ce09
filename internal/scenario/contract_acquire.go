package scenario

import (
	"context"
	"errors"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// The checks in this file interrupt an acquire that has set the key and not yet
// heard so. Afterwards the caller must hold the lock, or nobody must.

// survivesLostReply swallows the reply, and then closes the connection.
func survivesLostReply() script { return interrupted(lostReplies, false) }

// cancelledAcquire cancels the caller, and then lets the reply through.
func cancelledAcquire() script { return interrupted(blockedReplies, true) }

// interrupted strikes a fault in the replies to an acquire. It makes several
// attempts, since what a lock does next can depend on whether its own timeout came first.
func interrupted(fault containers.Fault, cancels bool) script {
	const attempts = 3
	return script{ttl: longTTL, faults: []containers.FaultKind{fault.Kind}, needsKey: true, cancels: cancels, steps: func(d *director) error {
		unseen := errors.New("the first command of an acquire was not seen to set the key, so it could not be interrupted there")
		for range attempts {
			caught, err := d.interrupt(fault, cancels)
			if err != nil {
				return err
			}
			if caught {
				if left, err := d.countWithKey(d.nodes); err != nil || left > 0 {
					return err
				}
				unseen = nil
			}
			_ = d.holder.Release()
			if err := d.clear(); err != nil {
				return err
			}
		}
		return unseen
	}}
}

// interrupt makes one attempt. caught means that the key had been set when the
// acquire was interrupted; only then is a claim made.
func (d *director) interrupt(fault containers.Fault, cancels bool) (caught bool, err error) {
	strikes, err := d.StrikeEach(fault, d.nodes)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(d.ctx, ampleTime)
	defer cancel()
	answer := make(chan error, 1)
	go func() { answer <- d.holder.Try(ctx) }()
	err = d.Await("the acquire has sent a command", func() (bool, error) { return strikes.Took() || len(answer) > 0, nil })
	if err == nil && strikes.Took() {
		caught, err = d.within(roundTime, func(seen keyTTLs) bool { return len(seen) > 0 })
	}
	if cancels {
		cancel()
		// A lock may take no notice, and wait for its reply.
		for giveUp := time.Now().Add(roundTime); len(answer) == 0 && time.Now().Before(giveUp); {
			time.Sleep(time.Millisecond)
		}
	}
	err = errors.Join(err, strikes.Heal())
	refusal := <-answer
	switch {
	case err != nil || !caught:
		return false, err
	case refusal != nil:
		return true, d.checkFreed(returned("the acquire", refusal))
	}
	return true, d.checkFreed(returned("the caller got the lock, and its release", d.holder.Release()))
}
