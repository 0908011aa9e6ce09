package result

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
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

// some words the first few items, and counts the rest.
func some[T any](topic Topic, items []T, sentence func(T) string) []Finding {
	found := each(items[:min(len(items), mostFindings)], func(item T) Finding { return Finding{topic, sentence(item)} })
	if more := len(items) - mostFindings; more > 0 {
		found = append(found, Finding{topic, fmt.Sprintf("And %s more of this kind.", humanize.Comma(int64(more)))})
	}
	return found
}

// worstFirst keeps the groups whose figure is above 0, largest first.
func worstFirst(groups []*Group, figure func(*Group) float64) []*Group {
	kept := filter(groups, func(g *Group) bool { return figure(g) > 0 })
	slices.SortStableFunc(kept, func(a, b *Group) int { return cmp.Compare(figure(b), figure(a)) })
	return kept
}

func (s *Summary) findings() []Finding {
	load := filter(s.Groups, (*Group).plainLoad)
	with := func(o Outcome) []*Group { return filter(s.Groups, func(g *Group) bool { return g.Outcome == o }) }
	violated := filter(s.Groups, func(g *Group) bool { return !g.Params.Scripted() && g.Outcome != Unexpected })
	return slices.Concat(
		some(TopicUnexpected, with(Unexpected), (*Group).surprise),
		some(TopicUndecided, with(Undecided), (*Group).surprise),
		some(TopicTrouble, worstFirst(load, (*Group).harm), (*Group).trouble),
		s.speedFindings(load),
		some(TopicCapacity, s.Searches, Search.Sentence),
		contentionFinding(load),
		some(TopicViolated, worstFirst(violated, func(g *Group) float64 { return float64(g.Violations) }),
			(*Group).breach),
		s.scenarioFinding(),
		s.TradeOff.findings(),
		some(TopicFaults, worstFirst(filter(load, (*Group).Faulted), func(g *Group) float64 { return g.RecoveryMS }), (*Group).recovery),
		exposureFinding(s.Groups),
	)
}

func (g *Group) breach() string {
	return g.Title + " broke mutual exclusion: " + g.Seen() + "." +
		when(g.Params.Lock == "none", " It is the control and takes no lock, which is all the explanation there is.")
}

func (g *Group) surprise() string {
	worst := filter(g.Trials, func(t *Trial) bool { return t.Outcome() == g.Outcome })
	return g.Title + when(len(g.Trials) > 1, fmt.Sprintf(", in %d of %d repetitions", len(worst), len(g.Trials))) +
		": " + worst[0].Surprise() + "." + when(g.Outcome == Unexpected, " Seen: "+g.Seen()+".")
}

// speedFindings compares what can be compared. Where nothing can, it states
// the speeds.
func (s *Summary) speedFindings(load []*Group) []Finding {
	if fair := families(s.Sections); len(fair) > 0 {
		// Sentences that can tell a difference from noise come first, and are
		// enough where there are any.
		repeated := filter(fair, func(f family) bool {
			return len(filter(f.groups, func(g *Group) bool { return g.Rate.N >= enoughRepetitions })) > 1
		})
		if len(repeated) > 0 {
			fair = repeated
		}
		// Rather than stop partway through a later setting, leave it out.
		if len(fair) > mostFindings && fair[mostFindings].axis != fair[0].axis {
			fair = fair[:slices.IndexFunc(fair, func(f family) bool { return f.axis == fair[mostFindings].axis })]
		}
		return some(TopicSpeed, fair, family.sentence)
	}
	return some(TopicSpeed, filter(load, func(g *Group) bool { return g.Rate.N > 0 }), (*Group).speed)
}

func (g *Group) speed() string {
	text := fmt.Sprintf("%s made %s grants a second", g.Title, Short(g.Rate.Median))
	if g.Params.Open() {
		text += fmt.Sprintf(" in an open loop of %s arrivals a second", Short(g.Params.Rate))
	} else {
		text += " in a closed loop of " + Count(g.Params.Clients, "client")
	}
	return text + when(g.Acquire.Count > 0, ", with a p99 wait of "+Span(g.Acquire.P99)) +
		when(g.Service.Count > 0, " and a p99 service time of "+Span(g.Service.P99)) + "."
}

func (g *Group) recovery() string {
	return fmt.Sprintf("Under its faults, %s took %s to recover%s.", g.Title, Span(g.RecoveryMS), when(len(g.Trials) > 1, ", at worst"))
}

// contentionFinding gives the longest wait for a lock that held under contention.
func contentionFinding(load []*Group) []Finding {
	contended := filter(load, func(g *Group) bool { return g.Verdict == Held && g.Exposure.Contended > 0 && !g.Disturbed() })
	worst := worstFirst(contended, func(g *Group) float64 { return g.Acquire.Max })
	if len(worst) == 0 {
		return nil
	}
	g := worst[0]
	return []Finding{{TopicWaiting, fmt.Sprintf("The longest wait for a contended lock that held was %s, in %s, where the median wait was %s and fairness %.2f (1 is an even share).",
		Span(g.Acquire.Max), g.Title, Span(g.Acquire.P50), g.Fairness)}}
}

func (s *Summary) scenarioFinding() []Finding {
	if len(s.Scenarios) == 0 {
		return nil
	}
	variants := slices.Concat(each(s.Scenarios, func(s Scenario) []*Group { return s.Variants })...)
	broken := filter(variants, func(g *Group) bool { return g.Verdict == Violated })
	if len(broken) == 0 {
		return nil
	}
	all := safetyOfGroups(broken)
	return []Finding{{TopicViolated, fmt.Sprintf("In %s, %d of %s broke mutual exclusion: %s.",
		Count(len(s.Scenarios), "scenario"), len(broken), Count(len(variants), "variant"), all.Seen())}}
}

// exposureFinding says what the absence of violations is worth.
func exposureFinding(groups []*Group) []Finding {
	tested := filter(groups, func(g *Group) bool { return g.Verdict == Held && !g.Uncontended() })
	untested := filter(groups, func(g *Group) bool { return g.Uncontended() })
	subject := func(groups []*Group) string {
		if len(groups) == 1 {
			return groups[0].Title
		}
		return Count(len(groups), "combination")
	}
	var found []Finding
	if all := safetyOfGroups(tested); all != nil {
		found = append(found, Finding{TopicExposure, fmt.Sprintf("%s held: %s. That says nothing of faults or timings that were not tried.", subject(tested), all.Seen())})
	}
	if all := safetyOfGroups(untested); all != nil {
		found = append(found, Finding{TopicExposure, fmt.Sprintf("%s held, but uncontended: in %s no two clients wanted the same key, so exclusion was not tested.",
			subject(untested), Count(all.Exposure.Grants, "grant"))})
	}
	return found
}

// CardFindings gives the conclusion of each card, and what the cards leave out.
func (r *Results) CardFindings() []Finding {
	topics := map[Outcome]Topic{AsExpected: TopicContract, Undecided: TopicUndecided, Unexpected: TopicUnexpected}
	found := each(r.Cards(), func(c Card) Finding {
		text, outcome := c.Conclusion()
		return Finding{topics[outcome], text}
	})
	return append(found, each(r.CardCaveats(), func(text string) Finding { return Finding{TopicUndecided, text} })...)
}
