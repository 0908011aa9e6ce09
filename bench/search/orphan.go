package search

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
)

// mayNotOrphan reports whether the lock had every chance to leave no key behind. Then
// nothing was struck; or only a minority of its nodes; or calls were only slowed; or only
// the first acquire was struck, once on each node, before anyone else came. There a request
// that is held never counts, since it can arrive after any cleaning up.
func (p *play) mayNotOrphan() (may bool) {
	faults := lists.Filter(p.faults(), func(s Step) bool {
		return !slices.Contains([]verb{heal, flushScripts, lagReplicas, catchUp}, s.verb)
	})
	switch {
	case p.TTL < wholeSecond:
		return false
	case len(faults) == 0 || p.trapsOnlyMinority(faults) || p.onlySlowed(faults):
		return true
	case len(faults) > 1 || p.has(lagReplicas):
		return false
	}
	trap := faults[0]
	if !trap.verb.isTrap() || trap.verb == holdRequest || trap.times != 1 {
		return false
	}
	messages := p.tap.Messages()
	strikes := lists.Filter(messages, func(m gate.Message) bool { return m.Fault != "" && !m.Reply })
	if len(strikes) == 0 {
		return true
	}
	p.locked(func() {
		first, last := p.calls[0], strikes[len(strikes)-1].At
		alone := len(p.calls) == 1 || p.calls[1].began.After(last)
		during := first.ended.IsZero() || first.ended.After(last)
		// A caller that leaves is a second fault, unless it left during the one held reply.
		leaves := !first.cancelled.IsZero() || slices.ContainsFunc(p.Steps, func(s Step) bool { return s.verb == acquire && s.ttls > 0 })
		answered := slices.ContainsFunc(messages, func(m gate.Message) bool { return m.Late && m.At.Before(first.ended) })
		timedOutToo := !first.cancelled.IsZero() && !answered && first.ended.Sub(first.cancelled) > 4*quietTime
		may = alone && during && (!leaves || trap.verb == holdReply && !timedOutToo)
	})
	return may
}

// onlySlowed reports whether the faults only held messages, and a call waited out each one
// and sent nothing meanwhile. The lock then knew the outcome of every command.
func (p *play) onlySlowed(faults []Step) (only bool) {
	onlyHolds := !slices.ContainsFunc(faults, func(s Step) bool { return s.verb != holdRequest && s.verb != holdReply })
	// On an instance with two clients, a command does not show whose it is.
	if !onlyHolds || p.has(lagReplicas) || slices.Contains(p.callers(), clientA2) {
		return false
	}
	messages := p.tap.Messages()
	p.locked(func() {
		only = !slices.ContainsFunc(p.calls[:p.stepCalls], func(c *call) bool { return !c.cancelled.IsZero() || errors.Is(c.err, context.DeadlineExceeded) })
		for i, m := range messages {
			only = only && (m.Fault == "" || m.Reply || p.waitedOut(m, messages[i+1:]))
		}
	})
	return only
}

// waitedOut reports whether the call that sent a struck command was still waiting for it
// when it, or its reply, went on. It needs p.mu.
func (p *play) waitedOut(struck gate.Message, later []gate.Message) bool {
	i := slices.IndexFunc(later, func(m gate.Message) bool {
		return m.Instance == struck.Instance && m.Node == struck.Node && (m.Late || !m.Reply)
	})
	return i >= 0 && later[i].Late && slices.ContainsFunc(p.calls, func(c *call) bool {
		return c.client.instance() == struck.Instance && c.began.Before(struck.At) && (c.ended.IsZero() || c.ended.After(later[i].At))
	})
}

// pastCleaningUp reports whether an attempt was refused so long after the last call had
// ended that nothing but an expiry would have freed the lock. That is most of a TTL, or
// less if a key that was written when the call began is about to expire.
func (p *play) pastCleaningUp(attempt *call, free time.Time) (past bool) {
	const leastBlocked = 400 * time.Millisecond
	tried := attempt.began.Sub(free) - p.slack()
	if tried > p.ttls(0.45) && time.Since(free)-p.slack() > p.ttls(0.7) {
		return true
	}
	p.locked(func() {
		asked := p.start
		for _, c := range p.calls {
			if c.verb == acquire && c.client != clientZ {
				asked = c.began
			}
		}
		past = tried > leastBlocked && attempt.began.Sub(asked) > p.ttls(0.8)
	})
	return past
}
