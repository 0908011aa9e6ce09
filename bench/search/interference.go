package search

import (
	"bytes"
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
)

// sighting is a look at the names that a holder has to itself.
type sighting struct {
	holder *hold
	// It was taken between began and ended.
	began, ended time.Time
	found        map[place]stored
}

// look compares the holder's names with the last sighting. A change is another client's
// doing if only other instances have spoken to the servers since.
func (p *play) look() {
	before, now := p.sighting, sighting{began: time.Now()}
	p.sighting = sighting{}
	p.locked(func() {
		if i := slices.IndexFunc(p.holds, func(h *hold) bool { return h.goodAt(now.began) }); i >= 0 {
			now.holder = p.holds[i]
		}
	})
	if now.holder == nil || len(p.lock.private) == 0 {
		return
	}
	inFlight, _ := p.tap.Activity(now.holder.client.instance())
	var err error
	if now.found, err = p.servers.read(p.ctx, p.lock.private.names(p.key)); err != nil {
		p.abort(err)
		return
	}
	now.ended = time.Now()
	if !inFlight {
		p.sighting = now
	}
	if before.holder == now.holder {
		p.locked(func() { p.compare(before, now) })
	}
}

func (p *play) compare(before, after sighting) {
	h, messages := before.holder, p.tap.Messages()
	since := lists.Filter(messages, func(m gate.Message) bool { return !m.At.Before(before.began) })
	h.refresh(after.ended)
	if !h.goodAt(p.soon(after.ended)) || slices.ContainsFunc(since, func(m gate.Message) bool { return m.Instance == h.client.instance() }) {
		return
	}
	for at, was := range before.found {
		others := lists.Filter(since, func(m gate.Message) bool { return m.Node.Master == at.node && m.At.Before(after.ended) })
		token, owned := ownToken(was, h, messages, before.ended)
		expired := !was.expires.IsZero() && !was.expires.After(p.soon(after.ended))
		if len(others) == 0 || !owned || expired {
			continue
		}
		p.tests(result.PropertyInterference)
		is, exists := after.found[at]
		var change string
		harm := result.BreaksExclusion
		switch moved := is.expires.Sub(was.expires); {
		case !exists:
			change = "removed the key"
		case !slices.Contains(is.content, token):
			change = "overwrote the key"
		case is.expires.IsZero() && !was.expires.IsZero():
			change, harm = "removed the expiry of the key", result.CostsTime
		case moved > 0:
			change, harm = "put off the expiry of the key", result.CostsTime
		case is.expires.Before(h.until) && moved < 0:
			change = "brought forward the expiry of the key"
		default:
			continue
		}
		p.breaks(result.PropertyInterference, harm, "A command of %s %s on node %d, while %s held it with %s of its lease left.",
			senders(others), change, at.node, h.client, span(h.until.Sub(after.ended)))
	}
}

// ownToken returns the part of a stored value that marks it as a holder's: one that its
// instance has sent, and that no other instance had sent by a time.
func ownToken(value stored, h *hold, messages []gate.Message, by time.Time) (token string, owned bool) {
	const leastLength = 6 // Anything shorter may be a count or a flag.
	for _, token := range value.content {
		sent := lists.Filter(messages, func(m gate.Message) bool {
			return !m.Reply && m.At.Before(by) && bytes.Contains(m.Frame, []byte(token))
		})
		foreign := slices.ContainsFunc(sent, func(m gate.Message) bool { return m.Instance != h.client.instance() })
		if len(token) >= leastLength && len(sent) > 0 && !foreign && sent[len(sent)-1].At.After(h.asked) {
			return token, true
		}
	}
	return "", false
}

func senders(messages []gate.Message) string {
	name := client(messages[0].Instance).String()
	if slices.ContainsFunc(messages, func(m gate.Message) bool { return m.Instance != messages[0].Instance }) {
		return "another client"
	}
	return name
}
