package scenario

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// The checks in this file are about how long a lock's keys live.

// asksForTTL includes two TTLs that a lock which counts in seconds gets wrong.
func asksForTTL() script {
	return script{ttl: longTTL, needsKey: true, steps: func(d *director) (err error) {
		for _, ttl := range []time.Duration{10 * time.Second, 500 * time.Millisecond, 1900 * time.Millisecond} {
			err = errors.Join(err, d.checkTTL(ttl))
		}
		return err
	}}
}

// checkTTL knows that the key was set between the call and the reading, so its time
// to live is at most ttl, and short of it by at most the time between them. A
// reading out of these bounds always fails; one inside passes only if they are
// narrow.
func (d *director) checkTTL(ttl time.Duration) error {
	const rounding = 2 * time.Millisecond
	claim := fmt.Sprintf("the key lives for %v", ttl)
	d.holder.SetTTL(ttl)
	var refusal error
	refused := 0
	for range tries {
		asked := time.Now()
		refusal = d.try(d.holder)
		if refusal != nil {
			if !mayBeSlowness(refusal) {
				refused++
			}
			if err := d.clear(); err != nil {
				return err
			}
			continue
		}
		seen, err := d.readKeys()
		elapsed := time.Since(asked)
		_ = d.holder.Release()
		if err := errors.Join(err, d.clear()); err != nil {
			return err
		}
		right, observed := len(seen) > 0 || elapsed+rounding >= ttl, "no key"
		for _, left := range seen {
			observed = left.String()
			if left == noExpiry {
				observed = "no expiry"
			}
			right = left != noExpiry && left <= ttl+rounding && left >= ttl-elapsed-rounding
			if !right {
				break
			}
		}
		if !right || elapsed < ttl/10 {
			d.Check(claim, right, fmt.Sprintf("%v gave %s", ttl, observed))
			return nil
		}
	}
	if refused == tries {
		d.Check(claim, false, returned(fmt.Sprintf("an acquire for %v", ttl), refusal))
		return nil
	}
	return errors.Join(fmt.Errorf("no acquire was quick enough to measure a TTL of %v", ttl), refusal)
}

func mayBeSlowness(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) ||
		errors.Is(err, lockimpl.ErrNoQuorum) || errors.Is(err, lockimpl.ErrBusy)
}

// alwaysExpires looks at the keys while the first reply of an acquire is
// blocked, through many cycles, and through a hold in which a renewal is due.
func alwaysExpires() script {
	const cycles = 200
	return script{ttl: shortTTL, faults: []containers.FaultKind{containers.Partition}, needsKey: true, steps: func(d *director) error {
		found := 0
		unexpiring := "" // when a key was first seen with no expiry
		readDuring := func(when string, period time.Duration, step func() error) error {
			done := make(chan error, 1)
			go func() { done <- step() }()
			for ; len(done) == 0; time.Sleep(period) {
				seen, err := d.readKeys()
				if err != nil {
					return errors.Join(err, <-done)
				}
				for _, left := range seen {
					found++
					if left == noExpiry && unexpiring == "" {
						unexpiring = when
					}
				}
			}
			return <-done
		}
		blocked, err := d.StrikeEach(blockedReplies, d.nodes)
		if err != nil {
			return err
		}
		err = readDuring("before the first reply of an acquire", time.Millisecond, func() error {
			answer := inBackground(func() error { return d.try(d.holder) })
			err := d.Await("the first reply is held back", func() (bool, error) { return blocked.Took(), nil })
			d.pause(roundTime / 2)
			err = errors.Join(err, blocked.Heal())
			_ = answer()
			_ = d.holder.Release()
			return errors.Join(err, d.clear())
		})
		hold := func(duration time.Duration) error {
			err := d.holder.Acquire()
			time.Sleep(duration)
			_ = d.holder.Release()
			return err
		}
		if err == nil && unexpiring == "" {
			err = readDuring("during a cycle", 0, func() (err error) {
				for n, end := 0, time.Now().Add(ampleTime); n < cycles && err == nil && time.Now().Before(end); n++ {
					err = hold(0)
				}
				return err
			})
		}
		if err == nil && unexpiring == "" {
			err = readDuring("during a long hold", retryPeriod, func() error { return hold(shortTTL) })
		}
		const claim = "the key always has an expiry"
		switch {
		case unexpiring != "":
			d.Check(claim, false, "the key had no expiry "+unexpiring)
		case err == nil && found == 0:
			err = errors.New("the key was never seen")
		case err == nil:
			d.Check(claim, true, fmt.Sprintf("the key had one in all %s", wording.Count(found, "sighting")))
		}
		return err
	}}
}

// stopsRenewing releases before the first renewal is due, and then listens for a
// whole TTL. A renewal that finds no key changes nothing, so only MONITOR shows it.
func stopsRenewing() script {
	const ttl = 2 * time.Second
	return script{ttl: ttl, needsKey: true, steps: func(d *director) error {
		for range tries {
			asked := time.Now()
			if err := d.holder.Acquire(); err != nil {
				return err
			}
			_ = d.holder.Release()
			d.pause(ttl / 8) // for the rest of a release that returns at a majority
			commands, since, err := d.commandsOnKey(ttl)
			switch {
			case err != nil:
				return err
			case len(commands) > 0:
				d.Check("nothing is sent after the release", false, "after the release the lock still sent "+commands[0])
				return nil
			case since.Sub(asked) < ttl/3:
				d.Check("nothing is sent after the release", true, "no command named the key for a TTL after the release")
				return nil
			}
		}
		return errors.New("no cycle was quick enough to end before a renewal was due")
	}}
}
