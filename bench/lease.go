package bench

import (
	"time"

	"github.com/lockbench/lockbench/internal/check"
)

// End makes the client a check.Lease. A lock that does not say when its lease
// ends may have waited by itself, so its TTL is counted from the call, or from a
// tenth of the TTL before the grant if that is later. A witness holds to the end
// of its lease, so it always counts from the call, and allows for clocks that
// differ in rate by 1%.
func (c *client) End(asked, granted time.Duration) time.Duration {
	end := max(asked, granted-c.ttl/10) + c.ttl
	if c.expiring != nil {
		end = c.expiring.Until().Sub(c.run.epoch)
	} else if c.checked.Witness {
		end = asked + c.ttl
	}
	if c.checked.Witness {
		end -= c.ttl / 100
	}
	return end
}

func (c *client) TTL() time.Duration { return c.ttl }

// Renewal counts an exec lock as renewing only once this lease has been extended.
// Every exec lease has a Lost channel, so that alone shows nothing.
func (c *client) Renewal(granted time.Duration) check.Renewal {
	renewed := c.End(granted, granted) > granted+c.ttl+c.ttl/10
	return check.Renewal{
		Renews:     c.lost != nil && (!c.instance.ownProcess || renewed),
		EndUnknown: c.expiring == nil,
		Lost:       isClosed(c.lost),
		Frozen:     c.frozen.Load() || time.Duration(c.instance.stoppedUntil.Load()) > c.run.now()-c.ttl,
	}
}
