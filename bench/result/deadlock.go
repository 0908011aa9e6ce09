package result

// Deadlock is a cycle of requests: each waited for a key that the next one held,
// and the last for one of the first.
type Deadlock struct {
	// AtMS is when the cycle closed, and BrokenMS when it was broken.
	AtMS     float64 `json:"at_ms"`
	BrokenMS float64 `json:"broken_ms"`
	// Expired means that one of the leases ran out. Otherwise a request gave up.
	Expired bool   `json:"expired,omitempty"`
	Waits   []Wait `json:"waits"`
}

// LastedMS is how long none of its requests could go on.
func (d *Deadlock) LastedMS() float64 { return d.BrokenMS - d.AtMS }

// Longer is the deadlock that lasted longer. Either may be nil.
func Longer(a, b *Deadlock) *Deadlock {
	if a == nil || b != nil && b.LastedMS() > a.LastedMS() {
		return b
	}
	return a
}

// Wait is one request of a deadlock.
type Wait struct {
	Client int    `json:"client"` // from 1
	Holds  string `json:"holds"`
	Wants  string `json:"wants"`
}
