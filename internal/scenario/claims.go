package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/lockimpl"
)

// claim is something that a variant must show besides its verdict.
type claim func(*result.Trial) result.Check

func causedBy(cause result.Cause) claim {
	return func(t *result.Trial) result.Check {
		return result.Check{
			Claim: fmt.Sprintf("the cause is %s", cause), Met: t.Causes[cause] > 0 && t.Causes[result.Unexplained] == 0,
			Observed: fmt.Sprintf("%d of %d violations", t.Causes[cause], t.Violations),
		}
	}
}

func onlyCausedBy(cause result.Cause) claim {
	return func(t *result.Trial) result.Check {
		check := causedBy(cause)(t)
		check.Claim, check.Met = fmt.Sprintf("the only cause is %s", cause), check.Met && t.Causes[cause] == t.Violations
		return check
	}
}

func oversells(t *result.Trial) result.Check {
	return result.Check{Claim: "stock is oversold", Met: t.Oversold > 0, Observed: strconv.FormatInt(t.Oversold, 10) + " oversold"}
}

func fencesOff(t *result.Trial) result.Check {
	return result.Check{
		Claim: "the stale write is refused, and nothing is oversold", Met: t.Oversold == 0 && t.FencedOff > 0,
		Observed: fmt.Sprintf("%d refused, %d oversold", t.FencedOff, t.Oversold),
	}
}

func refusesUnconfirmed(t *result.Trial) result.Check {
	return result.Check{
		Claim: "a grant that the replica lacks is refused", Met: t.Attempts.NoQuorum >= refusals,
		Observed: fmt.Sprintf("%d refusals", t.Attempts.NoQuorum),
	}
}

func unavailableFor(d time.Duration) claim {
	return func(t *result.Trial) result.Check {
		return result.Check{
			Claim:    "the cost: with a second node out of reach, nothing can be locked until the restart",
			Met:      t.UnavailableMS > 0.8*result.MS(d),
			Observed: fmt.Sprintf("unavailable for %.0f ms", t.UnavailableMS),
		}
	}
}

// leavesOrphan claims whether a schedule left a key with no holder.
func leavesOrphan(want bool) claim {
	return func(t *result.Trial) result.Check {
		finding, found := t.Schedules.FindingOf(result.PropertyOrphan)
		tests := t.Schedules.TestsOf(result.PropertyOrphan).Schedules
		check := result.Check{
			Claim: "the key is freed before its TTL", Met: found == want && tests > 0,
			Observed: cmp.Or(finding.Summary, wording.Join("; ", t.Untested...), "the next client got the lock in "+wording.Count(tests, "play")),
		}
		if want {
			check.Claim = "a key with no holder blocks the others"
		}
		return check
	}
}

// firstAnswer is how the first acquire of a schedule ended, and how long it took.
func firstAnswer(t *result.Trial) (answer result.Event, took time.Duration) {
	events := t.Schedules.LongestRecord()
	asked := slices.IndexFunc(events, func(e result.Event) bool { return e.Kind == result.EventAcquire })
	ended := slices.IndexFunc(events, func(e result.Event) bool {
		return (e.Kind == result.EventGranted || e.Kind == result.EventRefused) && e.Client == events[asked].Client
	})
	if ended < 0 {
		return result.Event{Text: "no answer"}, 0
	}
	return events[ended], fromMS(events[ended].AtMS - events[asked].AtMS).Round(time.Millisecond)
}

func refusesExpiredLease(t *result.Trial) result.Check {
	answer, took := firstAnswer(t)
	return result.Check{
		Claim: "the expired lease is refused", Met: answer.Kind == result.EventRefused && strings.Contains(answer.Text, lockimpl.ErrNoQuorum.Error()),
		Observed: fmt.Sprintf("%s, after %v", answer.Text, took),
	}
}

// refusesThird makes sure that the lock had passed on to B, and that C then tried for it.
func refusesThird(t *result.Trial) result.Check {
	events := t.Schedules.LongestRecord()
	first := func(client string, kind result.EventKind) int {
		return slices.IndexFunc(events, func(e result.Event) bool { return e.Client == client && e.Kind == kind })
	}
	passedOn, refused := first("B", result.EventGranted), first("C", result.EventRefused)
	return result.Check{Claim: "the next holder keeps the lock, and a third client is refused", Met: 0 <= passedOn && passedOn < refused}
}

// deadNodeDeadline is that of the acquire in dead-node.yaml.
const deadNodeDeadline = 1500 * time.Millisecond

// stalls claims whether an acquire waited for a dead node until its deadline.
func stalls(want bool) claim {
	return func(t *result.Trial) result.Check {
		answer, took := firstAnswer(t)
		check := result.Check{
			Claim: "the acquire does not wait for the dead node", Met: answer.Kind == result.EventGranted && took < deadNodeDeadline,
			Observed: fmt.Sprintf("it took %v, with a deadline of %v", took, deadNodeDeadline),
		}
		if want {
			check.Claim, check.Met = "the acquire stalls until its deadline", took >= deadNodeDeadline
		}
		return check
	}
}
