package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// sales are the loads that sold a finite stock or from a real store, with the others
// of their sections.
func sales(sections []Section) (groups []*Group) {
	for _, s := range sections {
		if slices.ContainsFunc(s.Groups, func(g *Group) bool { return g.Params.Stock > 0 || g.Params.Store != "" }) {
			groups = append(groups, s.Groups...)
		}
	}
	return groups
}

// Harmed reports whether the store was oversold, or its invariant broken.
func (s Safety) Harmed() bool { return s.Oversold > 0 || s.Broken != "" }

// mostOversellers bounds those that a headline names.
const mostOversellers = 3

// saleHeadline says who oversold. It is empty if there was no sale.
func (s *Summary) saleHeadline() string {
	sales := s.Sales
	inDoubt := func(g *Group) bool { return g.Harmed() || g.Verdict == result.Inconclusive || g.Failed > 0 }
	worst := worstFirst(sales, func(g *Group) float64 { return float64(g.Oversold) })
	switch {
	case len(worst) > 0:
		each := lists.Map(worst, func(g *Group) string { return "by " + wording.Count(g.Oversold, "unit") + " with " + g.inSentence() })
		return "Stock was oversold " + wording.List(each, mostOversellers) + "."
	case slices.ContainsFunc(sales, func(g *Group) bool { return g.Broken != "" }):
		return "The store's invariant was broken."
	case len(sales) == 0, slices.ContainsFunc(s.Groups, inDoubt):
		return ""
	}
	return "Nothing was oversold."
}

// Seller names a load by its lock, and whatever else sets it apart in its section. It
// is empty unless the load is one of Summary.Sales.
func (g *Group) Seller() string { return g.seller }

// inSentence is Seller where a bare "none" would be misread.
func (g *Group) inSentence() string {
	if g.seller == "none" {
		return "no lock"
	}
	return g.seller
}

// nameSellers leaves out the topology and the fsync mode, unless some row needs them.
func nameSellers(sales []*Group) {
	brief := func(g *Group) string {
		rest := lists.Filter(strings.Fields(g.Label.Rest), func(word string) bool { return !strings.HasPrefix(word, "node-timeout=") })
		return wording.Join(": ", wording.Printable(g.Params.Name), wording.Join(" ", wording.Quote(g.Params.Lock), strings.Join(rest, " ")))
	}
	enough := len(lists.Partition(sales, brief)) == len(sales)
	for _, g := range sales {
		g.seller = g.Title
		if enough {
			g.seller = brief(g)
		}
	}
}

// Why names the causes of the group's harm in a few words. It is empty if there was none.
func (g *Group) Why() string {
	switch {
	case !g.Harmed():
		return ""
	case g.Params.Lock == "none":
		return "no lock"
	}
	return cmp.Or(g.causes(), "unexplained")
}

// SoldOutAtMS is when the stock ran out: the median, if it did in every repetition, and else 0.
func (g *Group) SoldOutAtMS() float64 {
	times := lists.Map(g.Trials, func(t *result.Trial) float64 { return t.SoldOutMS })
	if slices.Contains(times, 0) {
		return 0
	}
	return stats.Median(times)
}

// Stocked is the units that all the repetitions had to sell. It is 0 if they were unlimited.
func (g *Group) Stocked() int64 {
	keys, err := strconv.Atoi(g.Params.Keys)
	if err != nil { // each client has its own
		keys = g.Params.Clients
	}
	return g.Params.Stock * int64(keys*len(g.Trials))
}

func (g *Group) overselling() string {
	text := "With " + g.inSentence() + ", buyers got " + wording.Count(g.Sold, "unit") + wording.When(g.Stocked() > 0, " from a stock of "+wording.Digits(float64(g.Stocked()))) +
		wording.When(len(g.Trials) > 1, fmt.Sprintf(" in %d repetitions", len(g.Trials))) +
		wording.When(g.Unsold > 0, ", and the store still had "+wording.Digits(float64(g.Unsold))+" for sale") +
		wording.When(g.Oversold > 0, ": "+wording.Digits(float64(g.Oversold))+" oversold") + "." +
		wording.When(g.Broken != "", " The invariant was broken: "+wording.Printable(g.Broken)+".")
	late := g.Causes[result.ReleaseBeforeCommit] > 0
	switch {
	case g.Params.Lock == "none":
		return text + " Several read the same count, and each wrote back one fewer."
	case g.Violations > 0:
		return text + fmt.Sprintf(" A second holder got in %s (%s).", wording.Count(g.Violations, "time"), g.causes())
	case late:
		return text + " No two holds overlapped, but the lock was released before the commit, so the next buyer read the old count. Commit first: no lock cures this."
	}
	return text + " No two holds overlapped, so the lock is not the cause; look at the work that it guards."
}

// saleFindings say who oversold and why, and how long buyers waited where nothing was.
func saleFindings(sales []*Group) []Finding {
	found := firstFew(TopicOversold, lists.Filter(sales, func(g *Group) bool { return g.Harmed() }), (*Group).overselling)
	sound := lists.Filter(sales, func(g *Group) bool { return g.Verdict == result.Held && g.Acquire.Count > 0 })
	if len(sound) == 0 {
		return found
	}
	slices.SortStableFunc(sound, func(a, b *Group) int { return cmp.Compare(a.Acquire.P99, b.Acquire.P99) })
	waits := lists.Map(sound, func(g *Group) string {
		return wording.Span(g.Acquire.P99) + wording.When(g.Attempts.GaveUp+g.Attempts.NeverStarted > g.Acquire.Count/100, " or more") + " with " + g.inSentence()
	})
	return append(found, Finding{TopicWaiting, "Where nothing was oversold, the p99 wait of a buyer was " + wording.List(waits, 2*mostFindings) + "."})
}

// WorstBacklog is that of the repetition with the highest peak.
func (g *Group) WorstBacklog() result.Backlog {
	return slices.MaxFunc(g.Trials, func(a, b *result.Trial) int { return cmp.Compare(a.Backlog.Peak, b.Backlog.Peak) }).Backlog
}
