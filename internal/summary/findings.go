package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// Finding is one plain statement computed from the data.
type Finding struct {
	Topic Topic
	Text  string
}

// Topic says what a finding is about.
type Topic string

// The topics, in the order of the findings.
const (
	TopicOversold   Topic = "oversold"
	TopicDeadlock   Topic = "deadlock"
	TopicUnexpected Topic = "unexpected"
	TopicUndecided  Topic = "undecided"
	TopicTrouble    Topic = "trouble"
	TopicContract   Topic = "contract"
	TopicSpeed      Topic = "speed"
	TopicCapacity   Topic = "capacity"
	TopicWaiting    Topic = "waiting"
	TopicViolated   Topic = "violated"
	TopicFaults     Topic = "faults"
	TopicExposure   Topic = "exposure"
)

// mostFindings bounds each kind of finding, so that a large run can be read.
const mostFindings = 5

// firstFew makes a finding of each of the first items, and counts the rest.
func firstFew[T any](topic Topic, items []T, sentence func(T) string) []Finding {
	found := lists.Map(items[:min(len(items), mostFindings)], func(item T) Finding { return Finding{topic, sentence(item)} })
	if more := len(items) - mostFindings; more > 0 {
		found = append(found, Finding{topic, fmt.Sprintf("And %s more of this kind.", humanize.Comma(int64(more)))})
	}
	return found
}

// worstFirst keeps the groups whose figure is above 0, largest first.
func worstFirst(groups []*Group, figure func(*Group) float64) []*Group {
	kept := lists.Filter(groups, func(g *Group) bool { return figure(g) > 0 })
	slices.SortStableFunc(kept, func(a, b *Group) int { return cmp.Compare(figure(b), figure(a)) })
	return kept
}

func (s *Summary) findings() []Finding {
	load := lists.Filter(s.Groups, (*Group).plainLoad)
	with := func(o result.Outcome) []*Group {
		return lists.Filter(s.Groups, func(g *Group) bool { return g.Outcome == o })
	}
	violated := lists.Filter(s.Groups, func(g *Group) bool {
		saidOfSale := g.Harmed() && g.Seller() != ""
		return !g.Params.Scripted() && g.Outcome != result.Unexpected && !saidOfSale
	})
	return slices.Concat(
		saleFindings(s.Sales),
		deadlockFindings(s.Groups),
		firstFew(TopicUnexpected, with(result.Unexpected), (*Group).surprise),
		firstFew(TopicUndecided, with(result.Undecided), (*Group).surprise),
		firstFew(TopicTrouble, worstFirst(load, (*Group).harm), (*Group).trouble),
		s.speedFindings(load),
		firstFew(TopicCapacity, s.Searches, Search.Sentence),
		contentionFinding(load),
		firstFew(TopicViolated, worstFirst(violated, (*Group).breaches),
			(*Group).breach),
		s.scenarioFinding(),
		s.TradeOff.findings(),
		firstFew(TopicFaults, worstFirst(lists.Filter(load, (*Group).faulted), func(g *Group) float64 { return g.RecoveryMS }), (*Group).recovery),
		exposureFinding(s.Groups),
	)
}

// breaches counts the times that a second holder got in, or read too soon.
func (g *Group) breaches() float64 {
	return float64(g.Violations + g.Causes[result.ReleaseBeforeCommit])
}

// breachWords do not blame the lock where no holds overlapped.
func (s Safety) breachWords() string {
	if s.Violations == 0 && s.Harmed() {
		return "went wrong"
	}
	return "broke mutual exclusion"
}

func (g *Group) breach() string {
	return g.Title + " " + g.breachWords() + ": " + g.Observed() + "." +
		wording.When(g.Params.Lock == "none", " It is the baseline, which takes no lock.")
}

func (g *Group) surprise() string {
	worst := lists.Filter(g.Trials, func(t *result.Trial) bool { return t.Outcome() == g.Outcome })
	return g.Title + wording.When(len(g.Trials) > 1, fmt.Sprintf(", in %d of %d repetitions", len(worst), len(g.Trials))) +
		": " + wording.Printable(worst[0].Surprise()) + "." + wording.When(g.Outcome == result.Unexpected, " Seen: "+g.Observed()+".")
}

// speedFindings compares what can be compared. Where nothing can, it states
// the speeds.
func (s *Summary) speedFindings(load []*Group) []Finding {
	if fair := families(s.Sections); len(fair) > 0 {
		// Sentences that can tell a difference from noise come first, and are
		// enough where there are any.
		repeated := lists.Filter(fair, func(f family) bool {
			return len(lists.Filter(f.groups, func(g *Group) bool { return g.Rate.N >= stats.EnoughRepetitions })) > 1
		})
		if len(repeated) > 0 {
			fair = repeated
		}
		// Rather than stop partway through a later setting, leave it out.
		if len(fair) > mostFindings && fair[mostFindings].axis != fair[0].axis {
			fair = fair[:slices.IndexFunc(fair, func(f family) bool { return f.axis == fair[mostFindings].axis })]
		}
		return firstFew(TopicSpeed, fair, family.sentence)
	}
	return firstFew(TopicSpeed, lists.Filter(load, func(g *Group) bool { return g.Rate.N > 0 }), (*Group).speed)
}

func (g *Group) speed() string {
	text := fmt.Sprintf("%s made %s grants a second", g.Title, wording.Short(g.Rate.Median))
	switch {
	case g.Params.Stages != "":
		text += " on average over its stages"
	case g.Params.Open():
		text += fmt.Sprintf(" in an open loop of %s arrivals a second", wording.Short(g.Params.Rate))
	default:
		text += " in a closed loop of " + wording.Count(g.Params.Clients, "client")
	}
	return text + wording.When(g.Acquire.Count > 0, ", with a p99 wait of "+wording.Span(g.Acquire.P99)) +
		wording.When(g.Service.Count > 0, " and a p99 service time of "+wording.Span(g.Service.P99)) + "."
}

func (g *Group) recovery() string {
	if g.Unrecovered {
		return fmt.Sprintf("Under its faults, %s had not recovered when a trial ended, so it takes %s or more.", g.Title, wording.Span(g.RecoveryMS))
	}
	return fmt.Sprintf("Under its faults, %s took %s to recover%s.", g.Title, wording.Span(g.RecoveryMS), wording.When(len(g.Trials) > 1, ", at worst"))
}

// contentionFinding gives the longest wait for a lock that held under contention.
func contentionFinding(load []*Group) []Finding {
	contended := lists.Filter(load, func(g *Group) bool { return g.Verdict == result.Held && g.Exposure.Contended > 0 && !g.Disturbed() })
	worst := worstFirst(contended, func(g *Group) float64 { return g.Acquire.Max })
	if len(worst) == 0 {
		return nil
	}
	g := worst[0]
	fairness := g.spread(func(t *result.Trial) float64 { return t.Fairness }).Median
	return []Finding{{TopicWaiting, fmt.Sprintf("The longest wait for a contended lock that held was %s, in %s, where the median wait was %s and fairness %.2f (1 is an even share).",
		wording.Span(g.Acquire.Max), g.Title, wording.Span(g.Acquire.P50), fairness)}}
}

func (s *Summary) scenarioFinding() []Finding {
	if len(s.Scenarios) == 0 {
		return nil
	}
	variants := slices.Concat(lists.Map(s.Scenarios, func(s Scenario) []*Group { return s.Variants })...)
	broken := lists.Filter(variants, func(g *Group) bool { return g.Verdict == result.Violated })
	if len(broken) == 0 {
		return nil
	}
	all := safetyOfGroups(broken)
	return []Finding{{TopicViolated, fmt.Sprintf("In %s, %d of %s %s: %s.",
		wording.Count(len(s.Scenarios), "scenario"), len(broken), wording.Count(len(variants), "variant"), all.breachWords(), all.Observed())}}
}

// exposureFinding says how hard the combinations that held were tested.
func exposureFinding(groups []*Group) []Finding {
	tested := lists.Filter(groups, func(g *Group) bool { return g.Verdict == result.Held && !g.Uncontended() })
	untested := lists.Filter(groups, func(g *Group) bool { return g.Uncontended() })
	subject := func(groups []*Group) string {
		if len(groups) == 1 {
			return groups[0].Title
		}
		return wording.Count(len(groups), "combination")
	}
	var found []Finding
	if all := safetyOfGroups(tested); all != nil {
		found = append(found, Finding{TopicExposure, fmt.Sprintf("%s held: %s. That says nothing of faults or timings that were not tried.", subject(tested), all.Observed())})
	}
	if all := safetyOfGroups(untested); all != nil {
		found = append(found, Finding{TopicExposure, fmt.Sprintf("%s held, but uncontended: in %s no two clients wanted the same key, so exclusion was not tested.",
			subject(untested), wording.Count(all.Exposure.Grants, "grant"))})
	}
	return found
}

// CardFindings gives the conclusion of each card or replay, and what they leave out.
func CardFindings(r *result.Results) []Finding {
	topics := map[result.Outcome]Topic{result.AsExpected: TopicContract, result.Undecided: TopicUndecided, result.Unexpected: TopicUnexpected}
	found := lists.Map(Cards(r), func(c Card) Finding {
		text, outcome := c.Conclusion()
		return Finding{topics[outcome], text}
	})
	for _, replay := range Replays(r) {
		found = append(found, Finding{topics[replay.Trial.Outcome()], replay.Conclusion})
	}
	return append(found, lists.Map(CardCaveats(r), func(text string) Finding { return Finding{TopicUndecided, text} })...)
}
