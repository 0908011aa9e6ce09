package search

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/internal/wording"
)

// findingOf tells the simplest of the plays that broke a property.
func (s *searcher) findingOf(property result.Property, broken []*play, replays int) result.Finding {
	p := slices.MinFunc(broken, func(a, b *play) int { return cmp.Compare(len(a.messages), len(b.messages)) })
	b, _ := p.breachOf(property)
	events := lists.Filter(p.record(), func(e result.Event) bool { return e.AtMS <= p.ms(b.at) })
	return result.Finding{
		Property: property, Harm: b.harm, Allowed: slices.Contains(s.Allow, property),
		Summary: b.summary, Story: story(events, len(s.servers.masters)),
		TTL: p.TTL.String(), Steps: lists.Map(p.Steps, Step.String), Broke: len(broken), Replays: replays,
		Events: append(trimmed(events), result.Event{AtMS: p.ms(b.at), Kind: result.EventBroke, Text: b.summary}),
	}
}

// record is the calls, the faults and the commands, in order of time.
func (p *play) record() []result.Event {
	events, secrets := slices.Clone(p.events), secret.In(p.Params.Lock).With(p.servers.target.Password).WithEnvironment()
	for i := range events {
		events[i].Text = secrets.Hide(events[i].Text) // A lock's error may quote its URL.
	}
	for _, m := range p.messages {
		event := result.Event{
			AtMS: p.ms(m.At), Kind: result.EventCommand, Client: client(m.Instance).String(), Node: m.Node.Master,
			Text: p.show(m, secrets), Fault: string(m.Fault), Late: m.Late,
		}
		if m.Reply {
			event.Kind = result.EventReply
		} else if m.Fault == gate.HoldReply || m.Fault == gate.DropReply {
			event.Fault = "" // Its reply has it.
		}
		events = append(events, event)
	}
	slices.SortStableFunc(events, func(a, b result.Event) int { return cmp.Compare(a.AtMS, b.AtMS) })
	return events
}

// show writes a command or a reply as redis-cli would take it, with KEY for the key.
func (p *play) show(m gate.Message, secrets secret.Set) string {
	const longestWord, mostWords = 48, 12
	words := lists.Map(m.Frame.Words(), func(word []byte) string {
		if !utf8.Valid(word) { // a random token, which its start tells from others
			return fmt.Sprintf("0x%.4x…", word)
		}
		text := strings.ReplaceAll(strings.ReplaceAll(secrets.Hide(string(word)), p.key, "KEY"), gate.Core(p.key), "KEY")
		if runes := []rune(strings.Join(strings.Fields(text), " ")); len(runes) > longestWord {
			text = string(runes[:longestWord]) + "…"
		}
		if m.Reply {
			return wording.Printable(text)
		}
		return wording.Quote(text)
	})
	if len(words) > mostWords {
		words = append(words[:mostWords], "…")
	}
	if !m.Reply {
		words[0] = strings.ToUpper(words[0])
	}
	if !m.Reply && strings.HasPrefix(words[0], "EVALSHA") && len(words) > 1 {
		words[1] = strings.TrimPrefix(commandName(m.Frame), "script ") + "…"
	}
	return strings.Join(words, " ") + wording.When(m.Node.Replica, " (replica)")
}

// trimmed leaves out the commands in the middle of a long record, but for some that were struck.
func trimmed(events []result.Event) (kept []result.Event) {
	const eachEnd = 150
	for i, e := range events {
		isMessage := e.Kind == result.EventCommand || e.Kind == result.EventReply
		struck := (e.Fault != "" || e.Late) && len(kept) < 2*eachEnd
		if !isMessage || struck || i < eachEnd || i >= len(events)-eachEnd {
			kept = append(kept, e)
		}
	}
	return kept
}

// story tells the calls and the faults in sentences. It says each thing once: a client
// that is refused again, or a trap that strikes again, adds no sentence.
func story(events []result.Event, nodes int) (sentences []string) {
	told, lastMoment := map[string]bool{}, ""
	for i, e := range events {
		what := sentence(events[:i], events[i:], nodes)
		if what == "" || told[what] && e.Kind != result.EventGranted && e.Kind != result.EventRelease {
			continue
		}
		told[what] = true
		when := "Then"
		if now := moment(e.AtMS); now != lastMoment {
			when, lastMoment = "At "+now+",", now
		}
		sentences = append(sentences, when+" "+what+".")
	}
	return sentences
}

func moment(ms float64) string { return wording.Span(float64(int(ms))) }

// sentence tells the first of the events, or returns "" if it needs no telling.
func sentence(past, events []result.Event, nodes int) string {
	e := events[0]
	switch e.Kind {
	case result.EventAcquire:
		if endsAtOnce(events) {
			return ""
		}
		return e.Client + " asks for the lock"
	case result.EventGranted:
		return e.Client + " gets the lock" + wording.When(e.Fence > 0, " with fencing token "+strconv.FormatUint(e.Fence, 10)) +
			", for a lease that ends at " + moment(e.LeaseEndMS)
	case result.EventRefused:
		return fmt.Sprintf("%s does not get the lock (%s)", e.Client, shortened(e.Text))
	case result.EventRelease:
		return e.Client + wording.When(!endsAtOnce(events), " begins to release") + wording.When(endsAtOnce(events), " releases") +
			wording.When(e.LeaseEndMS < e.AtMS, ", after the end of its lease")
	case result.EventReleased:
		return wording.When(e.Text != "released", fmt.Sprintf("the release of %s fails (%s)", e.Client, shortened(e.Text)))
	case result.EventTold:
		return e.Client + " is told that its lease is lost"
	case result.EventFault:
		return e.Text
	}
	return strike(past, events, nodes)
}

// endsAtOnce reports whether the call that begins the events ends before anything else
// that is worth telling.
func endsAtOnce(events []result.Event) bool {
	for _, e := range events[1:] {
		if e.Kind != result.EventCommand && e.Kind != result.EventReply || e.Fault != "" {
			ends := e.Kind == result.EventGranted || e.Kind == result.EventRefused || e.Kind == result.EventReleased
			return ends && e.Client == events[0].Client
		}
	}
	return false
}

// strike tells what a fault did to the first of the events, which is a command or a reply.
func strike(past, events []result.Event, nodes int) string {
	e, node := events[0], "Redis"
	if e.Fault == "" && !e.Late {
		return ""
	} else if nodes > 1 {
		node = fmt.Sprintf("node %d", e.Node)
	}
	command := nameOf(e)
	if e.Kind == result.EventReply {
		command = nearestCommand(slices.Backward(past), e)
	}
	switch gate.Fault(e.Fault) {
	case gate.HoldRequest:
		return fmt.Sprintf("the %s that %s sends to %s is held up", command, e.Client, node)
	case gate.HoldReply:
		return fmt.Sprintf("%s runs the %s of %s, and the reply is held up", node, command, e.Client)
	case gate.DropRequest:
		return fmt.Sprintf("the connection breaks before the %s of %s reaches %s", command, e.Client, node)
	case gate.DropReply:
		return fmt.Sprintf("%s runs the %s of %s, and the connection breaks before the reply arrives", node, command, e.Client)
	case gate.Refuse:
		return fmt.Sprintf("%s answers the %s of %s with an error", node, command, e.Client)
	}
	if e.Kind == result.EventCommand {
		return fmt.Sprintf("the delayed %s of %s reaches %s", command, e.Client, node)
	}
	next := nearestCommand(slices.All(events), e)
	return fmt.Sprintf("the delayed reply of %s reaches %s", node, e.Client) + wording.When(next != anyCommand, ", which then sends its "+next)
}

const anyCommand = "command"

// nearestCommand names the first of the events that is a command between a reply's client
// and node.
func nearestCommand(events iter.Seq2[int, result.Event], reply result.Event) string {
	for _, e := range events {
		if e.Kind == result.EventCommand && e.Client == reply.Client && e.Node == reply.Node {
			return nameOf(e)
		}
	}
	return anyCommand
}

func nameOf(command result.Event) string {
	name, _, _ := strings.Cut(command.Text, " ")
	if strings.HasPrefix(name, "EVAL") {
		return "script"
	}
	return name
}

func shortened(text string) string {
	const longest = 80
	if runes := []rune(wording.Printable(text)); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return wording.Printable(text)
}
