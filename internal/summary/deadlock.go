package summary

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// deadlockHeadline is empty if there was none.
func deadlockHeadline(groups []*Group) string {
	var deadlocks int64
	for _, g := range groups {
		deadlocks += g.Deadlocks
	}
	return wording.When(deadlocks > 0, "Orders deadlocked "+wording.Count(deadlocks, "time")+".")
}

// Cycle says who waited for whom in a deadlock, and how it ended.
func Cycle(d *result.Deadlock) string {
	waits := lists.Map(d.Waits, func(w result.Wait) string {
		return fmt.Sprintf("client %d held %s and waited for %s", w.Client, wording.Quote(w.Holds), wording.Quote(w.Wants))
	})
	ending := "a request gave up"
	if d.Expired {
		ending = "a lease ran out"
	}
	return fmt.Sprintf("%s. None could go on for %s, until %s. Lock the keys in one order (key-order sorted).",
		wording.Capitalize(cmp.Or(strings.Join(waits[:min(len(waits), mostFindings)], "; ")+wording.When(len(waits) > mostFindings, "; and so on"), "each held a key")), wording.Span(d.LastedMS()), ending)
}

func deadlockFindings(groups []*Group) []Finding {
	return firstFew(TopicDeadlock, lists.Filter(groups, func(g *Group) bool { return g.Deadlock != nil }), func(g *Group) string {
		return fmt.Sprintf("%s had %s. %s", g.Title, wording.Count(g.Deadlocks, "deadlock"), Cycle(g.Deadlock))
	})
}
