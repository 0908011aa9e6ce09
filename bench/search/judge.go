package search

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/wording"
)

// This file judges what holders believe. Its methods need p.mu. Each rule errs on the
// lock's side: a slow machine can hide a breach, and must not make one.

// breach is a property that broke in a play.
type breach struct {
	property result.Property
	harm     result.Harm
	at       time.Time
	summary  string
}

// breaks records a property's first breach.
func (p *play) breaks(property result.Property, harm result.Harm, format string, args ...any) {
	if _, broken := p.breachOf(property); !broken && !p.finished && p.ctx.Err() == nil {
		p.tests(property)
		p.breaches = append(p.breaches, breach{property, harm, time.Now(), fmt.Sprintf(format, args...)})
	}
}

func (p *play) breachOf(property result.Property) (breach, bool) {
	i := slices.IndexFunc(p.breaches, func(b breach) bool { return b.property == property })
	if i < 0 {
		return breach{}, false
	}
	return p.breaches[i], true
}

// tests records that a property could have broken.
func (p *play) tests(property result.Property) {
	if !slices.Contains(p.tested, property) && !p.finished {
		p.tested = append(p.tested, property)
	}
}

// soon is how far a lease must reach to count as good. Redis keeps whole milliseconds.
func (p *play) soon(now time.Time) time.Time { return now.Add(max(2*time.Millisecond, p.TTL/50)) }

// tellingTime is how long word of a lost lease may take to pass from a lock to its holder.
const tellingTime = 5 * time.Millisecond

func (p *play) judge() {
	now := time.Now()
	var good []*hold
	for _, h := range p.holds {
		h.refresh(now)
		if h.goodAt(p.soon(now)) {
			good = append(good, h)
		}
		p.judgeTelling(h, now)
	}
	if len(good) > 0 && slices.ContainsFunc(p.calls, good[0].isChallengedBy) {
		p.tests(result.PropertyOverlap)
	}
	if len(good) < 2 {
		p.overlapSince = time.Time{}
		return
	}
	if p.overlapSince.IsZero() {
		p.overlapSince = now
	}
	if first, second := good[0], good[1]; first.lost == nil && second.lost == nil || now.Sub(p.overlapSince) >= tellingTime {
		p.breaks(result.PropertyOverlap, result.BreaksExclusion,
			"%s and %s both held the lock, with %s and %s of their leases left.",
			first.client, second.client, span(first.until.Sub(now)), span(second.until.Sub(now)))
	}
}

// tellBy is when a holder must have been told that its lease is lost, and why. It is
// zero if the holder need not be.
func (p *play) tellBy(h *hold) (deadline time.Time, since time.Time, reason string) {
	// A lock may look at its lease no more often than this, however short the TTL.
	const leastNotice = 150 * time.Millisecond
	in := p.instances[h.client.instance()]
	if !h.renewed || !h.open() || in.thaw != nil {
		return deadline, since, ""
	}
	notice, round := max(p.TTL/2, leastNotice), max(p.TTL*11/10, leastNotice)
	if h.stated && h.reading == nil {
		deadline, since, reason = latest(h.until, h.granted).Add(notice), h.until, "its lease had ended"
	}
	if !h.displaced.IsZero() {
		// A lock that loses its key unawares finds out at its next renewal.
		due := h.displaced.Add(round)
		if h.excused.IsZero() && !h.stated {
			due = latest(h.displaced, h.granted).Add(notice)
		}
		if deadline.IsZero() || due.Before(deadline) {
			deadline, since, reason = due, h.displaced, h.successor.String()+" had got the lock"
		}
	}
	if deadline.IsZero() {
		return deadline, since, ""
	}
	return latest(deadline, in.thawed.Add(round)).Add(p.slack()), since, reason
}

func (p *play) judgeTelling(h *hold, now time.Time) {
	if h.renewed && (!h.told.IsZero() || !h.displaced.IsZero()) {
		p.tests(result.PropertyNotTold)
	}
	if deadline, since, reason := p.tellBy(h); !deadline.IsZero() && now.After(deadline) {
		p.breaks(result.PropertyNotTold, result.BreaksExclusion,
			"The lock renews leases, and had not told %s of its loss %s after %s.", h.client, span(now.Sub(since)), reason)
	}
}

func (p *play) judgeGrant(h *hold) {
	p.judge()
	good := h.goodAt(p.soon(h.granted))
	for _, earlier := range p.holds[:len(p.holds)-1] {
		// A grant that comes late may be older than the holder that it meets.
		newer := good || h.asked.After(earlier.granted)
		if newer && earlier.open() && earlier.displaced.IsZero() {
			earlier.displaced, earlier.successor = h.granted, h.client
		}
		if h.fence == 0 || earlier.fence == 0 || p.counterLost {
			continue
		}
		p.tests(result.PropertyFence)
		if newer && h.fence <= earlier.fence {
			p.breaks(result.PropertyFence, result.BreaksExclusion,
				"%s got the lock with fencing token %d, though %s had had %d before it.", h.client, h.fence, earlier.client, earlier.fence)
		} else if !good && earlier.goodAt(p.soon(h.granted)) && h.fence >= earlier.fence {
			p.breaks(result.PropertyFence, result.BreaksExclusion,
				"%s had a stale lease with fencing token %d, while the holder %s had only %d.", h.client, h.fence, earlier.client, earlier.fence)
		}
	}
	p.judgeLateness(h)
}

func (p *play) judgeLateness(h *hold) {
	in := p.instances[h.client.instance()]
	if !h.open() || in.thaw != nil || in.thawed.After(h.asked) {
		return // No lock can help a freeze between its last look at the clock and its return.
	}
	end := h.until
	if !h.stated {
		end = p.latestEnd(h)
	}
	if p.lock.spans {
		p.tests(result.PropertyExpiredGrant)
	}
	late, least := h.granted.Sub(end), max(p.TTL/8, 7*time.Millisecond)
	if !p.replays {
		least *= 2 // A schedule that is shrunk to the very limit would not break on replay.
	}
	if p.lock.subprocess {
		least += p.slack() // The grant has had a pipe to pass since the lock looked at its clock.
	}
	switch {
	case late < least:
	case p.lock.spans:
		p.breaks(result.PropertyExpiredGrant, result.BreaksExclusion, "%s was granted a lease that had ended %s before.", h.client, span(late))
	default:
		p.lateGrant = true
	}
}

// latestEnd is a moment by which a lease that states no end has ended: one TTL after a
// majority of the nodes last answered its instance.
func (p *play) latestEnd(h *hold) time.Time {
	answered := map[int]time.Time{}
	for _, m := range p.tap.Messages() {
		if m.Reply && !m.Late && m.Instance == h.client.instance() && m.At.After(h.asked) {
			answered[m.Node.Master] = m.At
		}
	}
	quorum := 1
	if p.lock.spans {
		quorum = len(p.servers.masters)/2 + 1
	}
	if len(answered) < quorum {
		return h.granted
	}
	times := slices.SortedFunc(maps.Values(answered), func(a, b time.Time) int { return b.Compare(a) })
	return times[quorum-1].Add(max(p.TTL, p.lock.lives[p.TTL]))
}

func span(d time.Duration) string { return wording.Span(result.MS(d)) }
