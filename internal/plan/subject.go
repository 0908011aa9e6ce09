package plan

import (
	"github.com/lockbench/lockbench/internal/scenario"
	"github.com/lockbench/lockbench/lockimpl"
)

// Subject is the combination's lock and servers, for a script to be played on in
// place of the load.
func (c *Combination) Subject() scenario.Subject {
	s := scenario.Subject{Builtin: c.builtin, AddedDelay: c.addedDelay(), Servers: c.Servers, Params: c.params()}
	if c.lock.Adapter != nil {
		s.Open = c.lock.Adapter.Open
	}
	// RedLock's default suits a load, so the script chooses its own. The default for
	// waitaof is already longer.
	s.DefaultTimeout = !c.given("node-timeout") && c.builtin.Ack != lockimpl.AckWaitAOF
	return s
}
