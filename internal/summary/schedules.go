package summary

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Bug is a finding of a search or a replay, as reports tell it. The strings that it
// adds to the finding's own are Printable, and so are Summary, Story, Steps and Command.
type Bug struct {
	result.Finding
	// Rule is what the property asks of a lock.
	Rule  string
	trial *result.Trial
}

// Bugs are the findings of a trial, in the order of the properties.
func Bugs(t *result.Trial) (bugs []Bug) {
	if t == nil || t.Schedules == nil {
		return nil
	}
	for _, p := range result.Properties {
		if f, found := t.Schedules.FindingOf(p); found {
			f.Summary, f.TTL, f.Harm = wording.Printable(f.Summary), wording.Printable(f.TTL), result.Harm(wording.Printable(string(f.Harm)))
			f.Story, f.Steps = lists.Map(f.Story, wording.Printable), lists.Map(f.Steps, wording.Printable)
			f.Command = wording.Printable(f.Command)
			bugs = append(bugs, Bug{f, properties[p].rule, t})
		}
	}
	return bugs
}

// Broke names the properties that a trial's schedules broke: "broke orphan". It is
// empty if none did.
func Broke(t *result.Trial) string {
	names := lists.Map(Bugs(t), Bug.name)
	return wording.When(len(names) > 0, "broke "+wording.List(names, len(names)))
}

func (b Bug) name() string { return string(b.Property) }

// Heading names the property and the harm: "orphan: costs time".
func (b Bug) Heading() string {
	return b.name() + ": " + string(b.Harm) + wording.When(b.Allowed, ", allowed")
}

// Consequence says what the finding means for the lock's users.
func (b Bug) Consequence() string {
	if b.Harm == result.CostsTime {
		return "This only costs time: clients wait for a lock that they should have."
	}
	return "This breaks exclusion: two clients can work on the guarded thing at once."
}

// Proof says how surely the schedule breaks the property.
func (b Bug) Proof() string {
	return fmt.Sprintf("The schedule broke the property in %d of %s.", b.Broke, wording.Count(b.Replays, "replay"))
}

// Schedule is the text of the schedule's file, without its comments.
func (b Bug) Schedule() string {
	bare := result.Finding{Property: b.Property, TTL: b.TTL, Steps: b.Steps}
	return strings.TrimSpace(string(search.Text(bare, b.trial.Params, "")))
}

// Extent says how far a search went.
func Extent(t *result.Trial) string {
	s := t.Schedules
	steps := lists.Map(slices.Sorted(maps.Keys(s.Steps)), func(name string) string { return humanize.Comma(s.Steps[name]) + " " + name })
	return wording.Printable(wording.Join(" ",
		fmt.Sprintf("The search played %s in %s%s%s.", wording.Count(s.Played, "schedule"), wording.Span(1000*s.Seconds),
			wording.When(len(s.TTLs) > 0, ", at a TTL of "+strings.Join(s.TTLs, ", ")),
			wording.When(t.Params.Seed != 0, fmt.Sprint(", from seed ", t.Params.Seed))),
		wording.When(len(steps) > 0, "Besides the faults in single commands, they had "+wording.List(steps, len(steps))+"."),
		wording.When(s.Unsteady > 0, "It dropped "+wording.Count(s.Unsteady, "suspicion")+" that did not come again on replay.")))
}

// ScheduleNotes are what a trial's schedules showed that fails no lock.
func ScheduleNotes(t *result.Trial) []string {
	if t == nil || t.Schedules == nil {
		return nil
	}
	return lists.Map(slices.Concat(t.Schedules.Notes, t.Warnings), wording.Printable)
}

// Setup names a trial's lock, its version, the servers and their topology.
func Setup(t *result.Trial) string {
	return setup(t) + wording.Printable(", topology "+t.Params.Topology)
}

// Replay is what playing a schedule's file on one lock showed. Its strings are Printable.
type Replay struct {
	Trial *result.Trial
	// Setup names the lock, its version and the servers.
	Setup      string
	Conclusion string
	Notes      []string
}

// Replays returns those of a run of the replay command.
func Replays(r *result.Results) []Replay {
	trials := lists.Filter(slices.Concat(r.Repetitions()...), func(t *result.Trial) bool { return t.Params.Scenario == result.ReplayScenario })
	return lists.Map(trials, func(t *result.Trial) Replay {
		return Replay{
			Trial: t, Setup: Setup(t),
			Conclusion: wording.Printable(shortName(t) + ": " + replayConclusion(t)),
			Notes:      ScheduleNotes(t),
		}
	})
}

func replayConclusion(t *result.Trial) string {
	named := t.Params.Variant
	broke := lists.Map(lists.Filter(Bugs(t), func(b Bug) bool { return !b.Allowed }), Bug.name)
	others := lists.Filter(broke, func(p string) bool { return p != named })
	switch {
	case len(broke) == 0 && t.Outcome() != result.AsExpected:
		return t.Surprise() + "."
	case len(broke) == 0 && Broke(t) != "":
		return "the schedule " + Broke(t) + ", which is allowed."
	case len(broke) == 0:
		return "no property broke."
	case named == "" || len(others) == 0 || t.MarkOf(result.Property(named)) == result.MarkAllowed:
		return "the schedule breaks " + wording.List(broke, len(broke)) + "."
	case len(others) < len(broke):
		return fmt.Sprintf("the schedule breaks %s, and also %s.", named, wording.List(others, len(others)))
	}
	return fmt.Sprintf("%s, which the file names, did not break, but %s did.", named, wording.List(others, len(others)))
}

// Events are those of a replay in which nothing broke.
func (r Replay) Events() []result.Event {
	if r.Trial.Schedules == nil {
		return nil
	}
	return r.Trial.Schedules.Events
}
