package summary

import (
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// findRepeats marks the events that only repeat earlier ones, as a client's polls do.
// After each event that changes who holds what, everything counts as new again.
func findRepeats(events []result.Event) []bool {
	repeats := make([]bool, len(events))
	from := 0
	for to := range len(events) + 1 {
		if to < len(events) && !isTurn(events[to]) {
			continue
		}
		markExchanges(events[from:to], repeats[from:to], events[:min(to+1, len(events))])
		markCalls(events[from:to], repeats[from:to])
		from = to + 1
	}
	return repeats
}

// isTurn reports whether an event can change what the next poll finds.
func isTurn(e result.Event) bool {
	if entry := (Entry{Event: e}); entry.OnWire() {
		return entry.Held() || entry.Late
	}
	return e.Kind != result.EventAcquire && e.Kind != result.EventRefused
}

// route is the way between an instance and a node.
type route struct {
	instance string
	node     int
}

// exchange is a command and its reply, as indexes of events. A command that was lost is both.
type exchange struct{ command, reply int }

func exchangesOf(events []result.Event) (exchanges []exchange) {
	unanswered := map[route][]int{}
	for i, e := range events {
		way := route{e.Client, e.Node}
		switch waiting := unanswered[way]; {
		case e.Kind == result.EventCommand && e.Fault == dropRequest:
			exchanges = append(exchanges, exchange{i, i})
		case e.Kind == result.EventCommand:
			unanswered[way] = append(waiting, i)
		case e.Kind == result.EventReply && len(waiting) > 0:
			exchanges, unanswered[way] = append(exchanges, exchange{waiting[0], i}), waiting[1:]
		}
	}
	return exchanges
}

// varying matches what differs from one poll to the next, such as the time that a key has left.
var varying = regexp.MustCompile(`\d\d+`)

// markExchanges marks each exchange that is like an earlier one. It spares the last on
// each route of an instance that has a holder by the end of sofar: that exchange won
// the lock, or renewed it.
func markExchanges(events []result.Event, repeats []bool, sofar []result.Event) {
	type likeness struct {
		route
		command, reply string
	}
	seen, last := map[likeness]bool{}, map[route]exchange{}
	for _, x := range exchangesOf(events) {
		command, reply := events[x.command], events[x.reply]
		name, _, _ := strings.Cut(command.Text, " ")
		like := likeness{route: route{command.Client, command.Node}, command: name + command.Fault}
		if x.reply != x.command {
			like.reply = varying.ReplaceAllString(reply.Text, "") + reply.Fault
		}
		repeats[x.command], repeats[x.reply] = seen[like], seen[like]
		seen[like], last[like.route] = true, x
	}
	for way, x := range last {
		if hasHolder(sofar, way.instance) {
			repeats[x.command], repeats[x.reply] = false, false
		}
	}
}

// hasHolder reports whether a client of the instance holds the lock after the events.
func hasHolder(events []result.Event, instance string) bool {
	count := func(kind result.EventKind) int {
		return len(lists.Filter(events, func(e result.Event) bool { return e.Kind == kind && InstanceOf(e.Client) == instance }))
	}
	return count(result.EventGranted) > count(result.EventRelease)
}

// markCalls marks each refused call that is like an earlier one, and sent nothing new.
func markCalls(events []result.Event, repeats []bool) {
	type likeness struct{ client, reason string }
	seen, asked := map[likeness]bool{}, map[string]int{}
	for i, e := range events {
		if e.Kind == result.EventAcquire {
			asked[e.Client] = i
		}
		from, known := asked[e.Client]
		if e.Kind != result.EventRefused || !known {
			continue
		}
		like := likeness{e.Client, varying.ReplaceAllString(e.Text, "")}
		repeated := seen[like]
		for j := from; j < i; j++ {
			sentNews := Entry{Event: events[j]}.OnWire() && events[j].Client == InstanceOf(e.Client) && !repeats[j]
			repeated = repeated && !sentNews
		}
		repeats[from], repeats[i], seen[like] = repeated, repeated, true
	}
}

// fold is the entry that stands for some repeats.
func fold(events []result.Event) Entry {
	callers := lists.Filter(events, func(e result.Event) bool { return e.Kind == result.EventAcquire })
	who := lists.Map(callers, func(e result.Event) string { return e.Client })
	for _, e := range events {
		if !slices.ContainsFunc(who, func(client string) bool { return InstanceOf(client) == InstanceOf(e.Client) }) {
			who = append(who, e.Client)
		}
	}
	who = slices.Compact(slices.Sorted(slices.Values(who)))
	text := "more of the same from " + wording.List(who, len(who)) + ", until " + sinceStart(events[len(events)-1].AtMS)
	return Entry{Event: result.Event{Kind: EntryRepeats, Text: wording.Printable(text)}}
}
