package scenario

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench"
)

// The checks of the contract share these steps. Each check ends in a claim
// about what it saw, or in an error if it could not see enough.

const (
	// patience is how long a sound lock gets for what takes it milliseconds. It
	// is far below longTTL, so a key that goes within it did not expire.
	patience = 3 * time.Second
	// tries bounds the repeats of a step whose timing a busy machine can spoil.
	tries = 8
)

// inspect is direct for steps that judge by the lock's keys.
func inspect(steps func(d *director) error) bench.Script {
	return direct(func(d *director) error {
		if len(d.keys) == 0 {
			return errNoKey
		}
		return steps(d)
	})
}

// within reports whether the lock's keys meet a condition before a time is up.
func (d *director) within(limit time.Duration, met func(sighting) bool) (bool, error) {
	for giveUp := time.Now().Add(limit); ; time.Sleep(time.Millisecond) {
		late := time.Now().After(giveUp) // before the look, so that the last one counts
		seen, err := d.look()
		if err != nil {
			return false, err
		}
		if ok := met(seen); ok || late {
			return ok, nil
		}
	}
}

// checkFreed claims that the lock's keys go, long before their TTL, after an event.
func (d *director) checkFreed(event string) error {
	freed, err := d.within(patience, func(seen sighting) bool { return len(seen) == 0 })
	if err != nil {
		return err
	}
	observed := event + "; the key was freed"
	if !freed {
		observed = fmt.Sprintf("%s; %v later the key was still there", event, patience)
	}
	d.Check("no key is left without a holder", freed, observed)
	return nil
}

// obtain has the holder try for a while, and returns its last error.
func (d *director) obtain() (err error) {
	ctx, cancel := context.WithTimeout(d.ctx, patience)
	defer cancel()
	for giveUp := time.Now().Add(patience / 2); ; time.Sleep(retryPeriod) {
		if err = d.holder.Try(ctx); err == nil || time.Now().After(giveUp) || ctx.Err() != nil {
			return err
		}
	}
}

// returned says how a call ended.
func returned(call string, err error) string {
	if err == nil {
		return call + " succeeded"
	}
	return fmt.Sprintf("%s returned %q", call, err.Error())
}

// pause lets time pass, for a check that nothing happens in it.
func (d *director) pause(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-d.ctx.Done():
	}
}

// excludes has clients of the same and of other instances all ask at once, round
// after round. The checker judges it.
func excludes() Play {
	const rounds, duration, hold = 3, time.Second, 2 * time.Millisecond
	return Play{TTL: longTTL, crowd: 2 * clients, Script: direct(func(d *director) error {
		for round, end := 0, time.Now().Add(duration); round < rounds || time.Now().Before(end); round++ {
			var crowd sync.WaitGroup
			start, errs := make(chan struct{}), make([]error, d.Load.Clients)
			for i := range errs {
				crowd.Go(func() {
					<-start
					client := d.Client(i + 1)
					if errs[i] = client.Acquire(); errs[i] == nil {
						time.Sleep(hold)
						_ = client.Release() // if it failed, the next acquire does
					}
				})
			}
			close(start)
			crowd.Wait()
			for _, err := range errs {
				if err != nil {
					return fmt.Errorf("a client never got its turn: %w", err)
				}
			}
		}
		return nil
	})}
}
