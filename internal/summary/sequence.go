package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Entry is one row of a sequence: an event, or one of the kinds below. Its strings
// are Printable.
type Entry struct {
	result.Event
	// Nodes has the event's node, or several that got the same command or gave the
	// same reply at about the same time.
	Nodes []int
	// Callers are the clients of the event's instance that take part in the schedule.
	Callers []string
}

// The kinds of entry that are no event.
const (
	// EntryLeaseEnd is the end of the lease of a client that has not yet released.
	EntryLeaseEnd result.EventKind = "lease-end"
	// EntryRepeats stands for events that only repeat earlier ones.
	EntryRepeats result.EventKind = "repeats"
	// EntryWait stands for a time in which nothing happened.
	EntryWait result.EventKind = "wait"
)

// The faults after which a command or a reply never arrives.
const (
	dropRequest = "drop-request"
	dropReply   = "drop-reply"
	refuse      = "refuse"
)

const (
	// longWaitMS is the least time that gets an EntryWait.
	longWaitMS = 50
	// togetherMS is how far apart the events of one entry can be.
	togetherMS = 5
)

// Sequence makes a schedule's events short enough to read, and adds the ends of leases.
func Sequence(events []result.Event) (entries []Entry) {
	events = withLeaseEnds(events)
	repeats, callers := findRepeats(events), callersOf(events)
	var folded []result.Event
	for i, e := range events {
		if repeats[i] {
			folded = append(folded, e)
			continue
		}
		if len(folded) > 0 {
			entries, folded = append(entries, fold(folded)), nil
		} else if i > 0 && e.AtMS-events[i-1].AtMS >= longWaitMS {
			entries = append(entries, Entry{Event: result.Event{Kind: EntryWait, Text: wording.Span(e.AtMS-events[i-1].AtMS) + " later"}})
		}
		e.Client, e.Text, e.Fault = wording.Printable(e.Client), wording.Printable(e.Text), wording.Printable(e.Fault)
		if twin := twinOf(e, entries); twin != nil {
			twin.Nodes = append(twin.Nodes, e.Node)
			slices.Sort(twin.Nodes)
			continue
		}
		nodes := lists.Filter([]int{e.Node}, func(node int) bool { return node > 0 })
		entries = append(entries, Entry{Event: e, Nodes: nodes, Callers: callers[InstanceOf(e.Client)]})
	}
	if len(folded) > 0 {
		entries = append(entries, fold(folded))
	}
	return entries
}

// callersOf has the clients that ask for the lock, by their instance.
func callersOf(events []result.Event) map[string][]string {
	callers := map[string][]string{}
	for _, e := range events {
		if own, client := InstanceOf(e.Client), wording.Printable(e.Client); e.Kind == result.EventAcquire && !slices.Contains(callers[own], client) {
			callers[own] = append(callers[own], client)
			slices.Sort(callers[own])
		}
	}
	return callers
}

// Sender names the clients that may be behind a command or a reply.
func (e Entry) Sender() string { return cmp.Or(strings.Join(e.Callers, "/"), InstanceOf(e.Client)) }

// twinOf returns the entry that is the same message on other nodes, or nil. It looks back
// only over the instance's own messages to other nodes, so each node's stay in order.
func twinOf(next result.Event, entries []Entry) *Entry {
	for i, e := range slices.Backward(entries) {
		if !e.OnWire() || e.Client != next.Client || next.AtMS-e.AtMS >= togetherMS || slices.Contains(e.Nodes, next.Node) {
			break
		}
		same := next
		if same.AtMS, same.Node = e.AtMS, e.Node; same == e.Event {
			return &entries[i]
		}
	}
	return nil
}

// withLeaseEnds adds the end of each lease that ran out before its release returned.
// Only a release says where renewals had moved the end, so a hold that has none gets its
// end only if its instance sent nothing meanwhile.
func withLeaseEnds(events []result.Event) []result.Event {
	all := slices.Clone(events)
	for i, grant := range events {
		if grant.Kind != result.EventGranted || grant.LeaseEndMS <= grant.AtMS {
			continue
		}
		later := events[i:]
		end, over := grant.LeaseEndMS, events[len(events)-1].AtMS
		next := func(kind result.EventKind) int {
			return slices.IndexFunc(later, func(e result.Event) bool { return e.Kind == kind && e.Client == grant.Client })
		}
		mayRenew := func(e result.Event) bool {
			return e.Kind == result.EventCommand && e.Client == InstanceOf(grant.Client) && e.AtMS < end
		}
		if release := next(result.EventRelease); release >= 0 {
			end = later[release].LeaseEndMS
		} else if slices.ContainsFunc(later, mayRenew) {
			continue
		}
		if released := next(result.EventReleased); released >= 0 {
			over = later[released].AtMS
		}
		if grant.AtMS < end && end < over {
			at := slices.IndexFunc(all, func(e result.Event) bool { return e.AtMS > end })
			all = slices.Insert(all, at, result.Event{AtMS: end, Kind: EntryLeaseEnd, Client: grant.Client})
		}
	}
	return all
}

// InstanceOf names the instance that a client uses.
func InstanceOf(client string) string {
	return cmp.Or(map[string]string{"A2": "A", "Z": "C"}[client], client)
}

// Folds reports whether the entry stands for a stretch of time.
func (e Entry) Folds() bool { return e.Kind == EntryRepeats || e.Kind == EntryWait }

// OnWire reports whether the entry is a command or a reply.
func (e Entry) OnWire() bool { return e.Kind == result.EventCommand || e.Kind == result.EventReply }

// Held reports whether a fault has caught the command or the reply, which may yet arrive.
func (e Entry) Held() bool { return e.Fault != "" && !e.Late && !e.Lost() }

// Lost reports whether the command or the reply never arrived.
func (e Entry) Lost() bool {
	return slices.Contains([]string{dropRequest, dropReply, refuse}, e.Fault)
}

// Crashes reports whether the entry is the crash of a client's instance.
func (e Entry) Crashes(client string) bool {
	return e.Kind == result.EventFault && e.Client == InstanceOf(client) && strings.HasSuffix(e.Text, " crashes")
}

// Time is when the entry came, from the schedule's start. It is empty if it Folds.
func (e Entry) Time() string { return wording.When(!e.Folds(), sinceStart(e.AtMS)) }

func sinceStart(ms float64) string {
	whole, tenths, _ := strings.Cut(strconv.FormatFloat(math.Abs(ms), 'f', 1, 64), ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	return wording.When(ms < 0, "-") + humanize.Comma(n) + "." + tenths + " ms"
}

// Fate says what a fault did to a command or a reply. It is empty if none struck it.
func (e Entry) Fate() string {
	switch {
	case e.Late:
		return "arrives late"
	case e.Fault == refuse:
		return "refused"
	case e.Lost():
		return "lost"
	case e.Held():
		return "held up"
	}
	return ""
}

// Label is what the entry says where its place already shows the instance and the node.
func (e Entry) Label() string {
	switch e.Kind {
	case result.EventAcquire:
		return e.Client + " asks for the lock"
	case result.EventGranted:
		return e.Client + " gets the lock" + wording.When(e.LeaseEndMS != 0, ", with a lease until "+sinceStart(e.LeaseEndMS)) +
			wording.When(e.Fence > 0, fmt.Sprint(", token ", e.Fence))
	case result.EventRefused:
		return wording.Join(": ", e.Client+" does not get the lock", e.Text)
	case result.EventRelease:
		return e.Client + " releases"
	case result.EventReleased:
		return wording.Join(": ", e.Client+"'s release returns", wording.When(e.Text != string(e.Kind), e.Text))
	case result.EventTold:
		return e.Client + " is told that its lease is lost"
	case EntryLeaseEnd:
		return e.Client + "'s lease ends"
	}
	return e.Text
}

// String is the entry as a line of text.
func (e Entry) String() string {
	nodes := "node " + strings.Join(lists.Map(e.Nodes, strconv.Itoa), ",")
	fate := wording.When(e.Fate() != "", " ["+e.Fate()+"]")
	switch e.Kind {
	case result.EventCommand:
		return fmt.Sprintf("  %s -> %s%s: %s", e.Sender(), nodes, fate, e.Text)
	case result.EventReply:
		return fmt.Sprintf("  %s <- %s%s: %s", e.Sender(), nodes, fate, e.Text)
	case result.EventFault:
		return "fault: " + e.Text
	case result.EventBroke:
		return "BROKEN: " + e.Text
	case EntryRepeats, EntryWait:
		return "... " + e.Text
	}
	return e.Label()
}
