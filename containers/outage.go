package containers

import (
	"context"
	"errors"
	"time"
)

// Loss is how keys were seen to be lost.
type Loss string

// The losses. The empty Loss means that none was seen.
const (
	LossFailover  Loss = "failover"
	LossWrite     Loss = "lost-write"
	LossClockJump Loss = "clock-jump"
	LossEviction  Loss = "eviction"
)

// Effect is what a fault was seen to do.
type Effect struct {
	Struck, Undone time.Time
	Took           bool
	Evidence       string
	Emulated       bool
	Loss           Loss
	LossWindow     time.Duration
}

// Outage is a fault in force.
type Outage struct{ effect Effect }

// Strike returns once f is in force.
func (d *Deployment) Strike(context.Context, Fault) (*Outage, error) {
	return nil, errors.ErrUnsupported
}

// Heal undoes the fault.
func (o *Outage) Heal(context.Context) error { return nil }

// Effect is final after Heal.
func (o *Outage) Effect() Effect { return o.effect }
