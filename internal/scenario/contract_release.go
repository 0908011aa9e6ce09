package scenario

import (
	"context"
	"errors"
	"time"

	"github.com/lockbench/lockbench/containers"
)

// The checks in this file are about what a release removes.

// checkRivalsKeyStays claims that the rival's keys outlast the holder's release.
func (d *director) checkRivalsKeyStays(what string, release func() error) error {
	// A release may go on in the background after it has returned.
	const afterwards = 200 * time.Millisecond
	rivals, err := d.readKeys()
	if err == nil && len(rivals) == 0 {
		err = errors.New("the next holder's key was not seen")
	}
	if err := errors.Join(err, release()); err != nil {
		return err
	}
	removed, err := d.within(afterwards, func(seen keyTTLs) bool {
		for p := range rivals {
			if !seen.has(p) {
				return true
			}
		}
		return false
	})
	if err != nil {
		return err
	}
	observed := what + " left the next holder's key"
	if removed {
		observed = what + " removed the next holder's key"
	}
	d.Check("a release spares the next holder's key", !removed, observed)
	return nil
}

// lateRelease has a holder release after its key has passed to the rival.
func lateRelease() script {
	return script{ttl: shortTTL, needsKey: true, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		d.holder.Stall()
		// A renewer that a stall does not reach would keep the key for ever.
		_, err := d.within(2*shortTTL, func(seen keyTTLs) bool { return len(seen) == 0 })
		d.rival.SetTTL(longTTL)
		if err := errors.Join(err, d.clear(), d.rival.Acquire()); err != nil {
			return err
		}
		return d.checkRivalsKeyStays("a release after the lease's end", func() error {
			_ = d.holder.Release()
			return nil
		})
	}}
}

// releaseRace passes the key to the rival while the first reply of a release is
// blocked. It removes the key as expiry would, since a lock's timeouts may be
// shorter than any TTL.
func releaseRace() script {
	return script{ttl: longTTL, faults: []containers.FaultKind{containers.Partition}, needsKey: true, steps: func(d *director) error {
		for range tries {
			if raced, err := d.raceRelease(); raced || err != nil {
				return err
			}
			_ = d.rival.Release()
		}
		return errors.New("the release always gave up before the key had passed on")
	}}
}

// raceRelease makes one attempt. raced is false if the release gave up too soon.
func (d *director) raceRelease() (raced bool, err error) {
	if err := d.holdOn(d.nodes); err != nil {
		return false, err
	}
	blocked, err := d.StrikeEach(blockedReplies, d.nodes)
	if err != nil {
		return false, err
	}
	releasing, end := context.WithCancel(d.ctx)
	released := inBackground(func() error {
		defer end()
		return d.holder.Release()
	})
	finish := func() error {
		err := blocked.Heal()
		_ = released()
		return err
	}
	err = d.Await("the release has sent a command", func() (bool, error) { return blocked.Took(), nil })
	left, readErr := d.countWithKey(d.nodes)
	err = errors.Join(err, readErr, d.clear())
	if err == nil {
		err = d.rival.Acquire()
	}
	// A release that has failed without removing anything shows nothing.
	ended := releasing.Err() != nil
	if err != nil || ended && left == len(d.nodes) && released() != nil {
		return false, errors.Join(err, finish())
	}
	return true, d.checkRivalsKeyStays("a release that raced with expiry", finish)
}

// cancelledRelease is the deferred release of a request that has been cancelled.
func cancelledRelease() script {
	return script{ttl: longTTL, cancels: true, needsKey: true, steps: func(d *director) error {
		if err := d.holdOn(d.nodes); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(d.ctx)
		cancel()
		return d.checkFreed(returned("the release", d.holder.ReleaseWith(ctx)))
	}}
}

// survivesScriptFlush empties the script cache, as a restart or a failover
// does, before an acquire and again before its release.
func survivesScriptFlush() script {
	return script{ttl: longTTL, needsKey: true, steps: func(d *director) error {
		flush := func() (err error) {
			for _, node := range d.nodes {
				err = errors.Join(err, d.Servers.Node(node).ScriptFlush(d.ctx).Err())
			}
			return err
		}
		if err := flush(); err != nil {
			return err
		}
		if err := d.acquireSoon(); err != nil {
			d.Check("the lock can be had", false, returned("the acquire", err))
			return nil
		}
		if err := errors.Join(d.holdOn(d.nodes), flush()); err != nil {
			return err
		}
		return d.checkFreed(returned("the release", d.holder.Release()))
	}}
}
