package search

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/gate"
	"github.com/lockbench/lockbench/internal/lists"
)

// extent adds up what the schedules have tried, which is what a pass is worth.
type extent struct {
	mu                 sync.Mutex
	played, lateGrants int64
	tested             map[result.Property]int64
	steps              map[string]int64
	commands           map[[2]string]*result.Coverage
}

// maxCommands bounds the table, since a lock may write a new script for every call.
const maxCommands = 40

func newExtent() *extent {
	return &extent{tested: map[result.Property]int64{}, steps: map[string]int64{}, commands: map[[2]string]*result.Coverage{}}
}

func (e *extent) add(p *play) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.played++
	if p.lateGrant {
		e.lateGrants++
	}
	for _, property := range p.tested {
		e.tested[property]++
	}
	for _, step := range p.done {
		// No cancellation reaches a subprocess.
		if step.verb == cancel && !p.lock.subprocess || step.verb.isFault() && !step.verb.isTrap() && step.verb != heal && step.verb != catchUp {
			e.steps[string(step.verb)]++
		}
	}
	for _, m := range p.messages {
		if !m.Reply && !m.Late {
			row := e.row(p.during(m), commandName(m.Frame))
			row.Sent++
			if m.Fault != "" {
				row.Met[string(m.Fault)]++
			}
		}
	}
}

func (e *extent) row(during, command string) *result.Coverage {
	if e.commands[[2]string{during, command}] == nil && len(e.commands) >= maxCommands {
		command = "others"
	}
	key := [2]string{during, command}
	if e.commands[key] == nil {
		e.commands[key] = &result.Coverage{During: during, Command: command, Met: map[string]int64{}}
	}
	return e.commands[key]
}

const background = "background"

// during names the call that sent a command. With several calls on one instance, or with
// a holder that may be renewing beside a waiter, it is the call that began last.
func (p *play) during(m gate.Message) string {
	for _, c := range slices.Backward(p.calls) {
		if c.client.instance() == m.Instance && c.began.Before(m.At) && (c.ended.IsZero() || c.ended.After(m.At)) {
			return string(c.verb)
		}
	}
	return background
}

// commandName has the start of a script's SHA-1, whether it was sent whole or by name.
func commandName(frame gate.Frame) string {
	const digits = 6
	words := frame.Words()
	name := strings.ToUpper(string(words[0]))
	switch {
	case len(words) < 2:
	case strings.HasPrefix(name, "EVALSHA"):
		return "script " + string(words[1][:min(digits, len(words[1]))])
	case strings.HasPrefix(name, "EVAL"):
		return "script " + gate.ScriptName(words[1])[:digits]
	}
	return name
}

func (e *extent) count() int64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.played
}

// summary is for when no schedule is being played.
func (e *extent) summary(lock *profile, ttls []time.Duration, took time.Duration) *result.Schedules {
	s := &result.Schedules{
		Played: e.played, Seconds: took.Seconds(), TTLs: lists.Map(ttls, time.Duration.String), Steps: e.steps,
	}
	for _, property := range result.Properties {
		s.Properties = append(s.Properties, result.Tested{Property: property, Schedules: e.tested[property]})
		if e.tested[property] == 0 {
			s.Properties[len(s.Properties)-1].NotApplicable = lock.cannotBreak(property)
		}
	}
	order := []string{string(acquire), background, string(release)}
	for _, row := range slices.SortedFunc(maps.Values(e.commands), func(a, b *result.Coverage) int {
		return cmp.Or(slices.Index(order, a.During)-slices.Index(order, b.During), cmp.Compare(b.Sent, a.Sent), cmp.Compare(a.Command, b.Command))
	}) {
		s.Coverage = append(s.Coverage, *row)
	}
	if lock.overstays {
		s.Notes = append(s.Notes, "The lock's leases say that they last far longer than the TTL, so stuck, orphan and missed-wakeup were tested only with no fault.")
	}
	if e.lateGrants > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("When its reply was late, the lock granted a lease that had already ended (%d of the schedules). "+
			"That is usual on one node. Callers must count the lease from before they asked.", e.lateGrants))
	}
	return s
}

// cannotBreak says why a property does not apply to the lock, if it does not.
func (p *profile) cannotBreak(property result.Property) string {
	switch {
	case !p.grants:
	case property == result.PropertyNotTold && !p.renews:
		return "the lock does not report renewals"
	case property == result.PropertyFence && !p.fences:
		return "the lock has no fencing tokens"
	case (property == result.PropertyExpiredGrant || property == result.PropertyMinority) && !p.spans:
		return "the lock does not span nodes"
	case property == result.PropertyMissedWakeup && !p.waits:
		return "the lock does not wait by itself"
	case property == result.PropertyMissedWakeup && len(p.held) == 0:
		return "no key shows when the lock is free"
	case property == result.PropertyInterference && !p.marksHolder:
		return "no key is the holder's alone, with its token"
	}
	return ""
}
