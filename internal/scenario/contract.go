package scenario

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// The checks of the contract share these steps. Each check ends in a claim
// about what it saw, or in an error if it could not see enough.

// ampleTime is how long a sound lock gets for what takes it milliseconds. It is
// far below longTTL, so a key that goes within it was removed, and did not expire.
const ampleTime = 3 * time.Second

// within reports whether the lock's keys meet a condition before a time is up.
func (d *director) within(limit time.Duration, met func(keyTTLs) bool) (bool, error) {
	for giveUp := time.Now().Add(limit); ; time.Sleep(time.Millisecond) {
		late := time.Now().After(giveUp) // before the reading, so that one is made after the limit
		seen, err := d.readKeys()
		if err != nil {
			return false, err
		}
		ok := met(seen)
		if ok || late {
			return ok, nil
		}
	}
}

// checkFreed claims that the lock's keys go, long before their TTL, after an event.
func (d *director) checkFreed(event string) error {
	freed, err := d.within(ampleTime, func(seen keyTTLs) bool { return len(seen) == 0 })
	if err != nil {
		return err
	}
	observed := event + "; the key was freed"
	if !freed {
		observed = fmt.Sprintf("%s; %v later the key was still there", event, ampleTime)
	}
	d.Check("no key is left without a holder", freed, observed)
	return nil
}

// acquireSoon has the holder try for a short while, and returns its last error.
func (d *director) acquireSoon() error {
	ctx, cancel := context.WithTimeout(d.ctx, ampleTime)
	defer cancel()
	for giveUp := time.Now().Add(ampleTime / 2); ; time.Sleep(retryPeriod) {
		err := d.holder.Try(ctx)
		if err == nil || time.Now().After(giveUp) || ctx.Err() != nil {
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

// excludes has clients of the same and of other instances all ask at once, round
// after round. The checker judges it.
func excludes() script {
	const rounds, duration, hold = 3, time.Second, 2 * time.Millisecond
	return script{ttl: longTTL, extraClients: 2 * clients, mustHold: true, steps: func(d *director) error {
		for round, end := 0, time.Now().Add(duration); round < rounds || time.Now().Before(end); round++ {
			var crowd sync.WaitGroup
			start, errs := make(chan struct{}), make([]error, d.Load.Clients)
			for i := range errs {
				crowd.Go(func() {
					<-start
					client := d.Client(i + 1)
					errs[i] = client.Acquire()
					if errs[i] == nil {
						time.Sleep(hold)
						_ = client.Release() // if it failed, so does the next acquire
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
	}}
}
