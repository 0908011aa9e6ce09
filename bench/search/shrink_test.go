package search

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/lists"
)

// scheduleOf reads steps that have bars between them.
func scheduleOf(t *testing.T, ttl time.Duration, steps string) Schedule {
	t.Helper()
	return Schedule{TTL: ttl, Steps: lists.Map(strings.Split(steps, "|"), func(text string) Step {
		step, err := ParseStep(text)
		require.NoError(t, err)
		return step
	})}
}

func textOf(s Schedule) string { return strings.Join(lists.Map(s.Steps, Step.String), " | ") }

// drawingForAll draws for a lock to which every kind of step applies.
func drawingForAll() *searcher {
	lock := profile{commands: 2, spans: true, confirms: true, renews: true, fences: true, waits: true, held: patterns{keyPlace}}
	lock.ttls = candidateTTLs
	return &searcher{lock: lock, servers: &servers{masters: make([]*redis.Client, 5)}}
}

func TestEveryScheduleThatIsMadeCanBeWrittenAndRead(t *testing.T) {
	s, r := drawingForAll(), rand.New(rand.NewPCG(1, 1))
	schedules := s.sweepSchedules(r)
	for range 2000 {
		schedules = append(schedules, s.draw(r, pick(r, candidateTTLs...)))
	}
	unused := slices.Clone(verbs)
	for _, schedule := range schedules {
		require.Equal(t, textOf(schedule), textOf(scheduleOf(t, schedule.TTL, textOf(schedule))))
		unused = slices.DeleteFunc(unused, func(v verb) bool { return schedule.has(v) })
	}
	assert.Empty(t, unused)
}

func TestShrinkingLeavesOnlyWhatIsNeeded(t *testing.T) {
	s, r := drawingForAll(), rand.New(rand.NewPCG(2, 2))
	for range 300 {
		schedule := s.draw(r, time.Second)
		// The bug needs some of the verbs, in their order.
		needed := []verb{schedule.Steps[0].verb}
		for _, step := range schedule.Steps[1:] {
			if r.IntN(3) == 0 {
				needed = append(needed, step.verb)
			}
		}
		breaks := func(c Schedule) bool {
			rest := needed
			for _, step := range c.Steps {
				if len(rest) > 0 && step.verb == rest[0] {
					rest = rest[1:]
				}
			}
			return len(rest) == 0
		}
		shrunk := shrink(schedule, func(candidates []Schedule) []bool { return lists.Map(candidates, breaks) })
		require.Equal(t, needed, lists.Map(shrunk.Steps, func(step Step) verb { return step.verb }), textOf(schedule))
		for _, step := range shrunk.Steps {
			require.Empty(t, step.plainer(), textOf(shrunk))
		}
	}
}

func TestClientsAreRenamedOnlyWhereThatChangesNothing(t *testing.T) {
	for from, to := range map[string]string{
		"acquire B | refuse B | acquire A":  "acquire A | refuse A | acquire B",
		"acquire B | refuse A | acquire A2": "acquire A | refuse B | acquire B",
		"acquire B | acquire A A2":          "acquire B | acquire A A2",
		"acquire A2 | acquire A":            "acquire A2 | acquire A",
	} {
		assert.Equal(t, to, textOf(scheduleOf(t, time.Second, from).renamed()))
	}
}
