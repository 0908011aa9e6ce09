package summary

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// Example is one sampled violation, with the trial that it came from.
type Example struct {
	result.Violation
	Group *Group
	Trial *result.Trial
	// Repeat is true if an earlier example has the same group and cause.
	Repeat bool
}

// Examples picks at most limit of the sampled violations, and says how many there
// are. Each group's first of each cause comes before any group's second, and
// within such a round the unexpected come first, and last the probes and the
// no-lock baseline.
func (s *Summary) Examples(limit int) (examples []Example, sampled int) {
	type ranked struct {
		Example
		round int
	}
	var all []ranked
	for _, g := range s.Groups {
		seen := map[result.Cause]int{}
		for _, t := range g.Trials {
			for _, v := range t.Evidence {
				all = append(all, ranked{Example{v, g, t, seen[v.Cause] > 0}, seen[v.Cause]})
				seen[v.Cause]++
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(b.Group.Outcome, a.Group.Outcome),
			cmp.Compare(a.Group.exampleRank(), b.Group.exampleRank()))
	})
	return lists.Map(all[:min(limit, len(all))], func(r ranked) Example { return r.Example }), len(all)
}

// exampleRank is higher for a group whose violations tell the reader less.
func (g *Group) exampleRank() int {
	switch {
	case g.Params.Lock == "none":
		return 2
	case g.probe():
		return 1
	}
	return 0
}

// Command repeats the trial.
func (e Example) Command() string { return wording.Printable(e.Trial.Command) }

// blamed is the fault that caused the violation, or nil.
func (e Example) blamed() *result.Fault {
	if e.Fault < 1 || e.Fault > len(e.Trial.Faults) {
		return nil
	}
	return &e.Trial.Faults[e.Fault-1]
}

// holder is what reports call the hold's client: "client 3" or "witness 1".
func holder(h result.Hold) string {
	if h.Witness {
		return fmt.Sprintf("witness %d", h.Client)
	}
	return fmt.Sprintf("client %d", h.Client)
}

// ended reports whether the hold was seen to end.
func ended(h result.Hold) bool { return h.EndedMS != 0 && h.EndedMS >= h.GrantedMS }

// Overlap is the time in which both clients held the key. It is empty if the
// end of either hold was not seen. After a release before the commit, it is the time
// in which the later one could read the old count.
func (e Example) Overlap() (fromMS, toMS float64) {
	if e.Cause == result.ReleaseBeforeCommit {
		return e.AtMS, max(e.AtMS, e.Earlier.CommittedMS)
	}
	if !ended(e.Earlier) || !ended(e.Later) {
		return e.AtMS, e.AtMS
	}
	return e.AtMS, max(e.AtMS, min(e.Earlier.EndedMS, e.Later.EndedMS))
}

// FaultLabel is the kind of the fault, marked if it was emulated, had no effect, or
// was only seen.
func FaultLabel(f result.Fault) string {
	name := FaultName(f.Kind)
	if f.Noticed {
		return name + " (seen)"
	}
	return name + wording.When(f.Emulated && name == f.Kind, " (emulated)") + wording.When(!f.TookEffect, " (no effect)")
}

// FaultOnNode is the fault's label and its node.
func FaultOnNode(f result.Fault) string {
	return FaultLabel(f) + wording.When(f.Node > 0, fmt.Sprintf(" on node %d", f.Node))
}

// Sentence says what happened, in plain words.
func (e Example) Sentence() string {
	first := holder(e.Earlier)
	granted := fmt.Sprintf("%s was granted key %s", holder(e.Later), wording.Quote(e.Key))
	left := e.Earlier.LeaseEndMS - e.AtMS
	early := fmt.Sprintf("%s while %s still held it", granted, first) + wording.When(left > 0, fmt.Sprintf(" with %s of its lease left", wording.Span(left)))
	after := ""
	if f := e.blamed(); f != nil {
		after = " after the " + FaultOnNode(*f)
	}
	var text string
	switch e.Cause {
	case result.LeaseOverrun:
		text = e.overrun(granted, early)
	case result.ReleaseBeforeCommit:
		return fmt.Sprintf("%s released before it committed. %s and read the stock %s before that commit was done, so both sold the same unit. Their holds did not overlap.",
			wording.Capitalize(first), wording.Capitalize(granted), wording.Span(e.Earlier.CommittedMS-e.AtMS))
	case result.NotTold:
		ending := "ended"
		if left <= 0 {
			ending = fmt.Sprintf("had ended %s earlier", wording.Span(-left))
		}
		text = fmt.Sprintf("%s while %s still held it. The lease that the lock was to renew %s, and the lock had not told %[2]s", wording.Capitalize(granted), first, ending)
	case result.ExpiredGrant:
		text = e.expiredGrant(granted, early)
	case result.ForeignRelease:
		stale := "An earlier holder"
		if e.Releaser != nil {
			stale = wording.Capitalize(holder(*e.Releaser))
		}
		text = fmt.Sprintf("%s released a lock that by then belonged to %s, so %s", stale, first, early)
	case result.Failover:
		text = fmt.Sprintf("A replica that lacked %s's key took over%s, so %s", first, after, early)
	case result.LostWrite:
		text = fmt.Sprintf("A node came back without %s's key%s, so %s", first, after, early)
	case result.ClockJump:
		text = fmt.Sprintf("%s's key expired early%s, so %s", wording.Capitalize(first), cmp.Or(after, " after a "+FaultName(string(e.Cause))), early)
	case result.Eviction:
		text = fmt.Sprintf("A node that was short of memory evicted %s's key, so %s", first, early)
	default:
		text = "For no reason that the evidence shows, " + early
		if e.Trial.Params.Lock == "none" {
			text = fmt.Sprintf("With no lock to stop it, %s while %s still held it", granted, first)
		}
	}
	from, to := e.Overlap()
	return text + wording.When(to > from, "; both held it for "+wording.Span(to-from)) + "."
}

// expiredGrant says which of the two grants came after the end of its own lease.
func (e Example) expiredGrant(granted, early string) string {
	if late := e.Earlier.GrantedMS - e.Earlier.LeaseEndMS; late >= 0 {
		return fmt.Sprintf("%s was given a lease that had ended %s earlier, so %s while %s still held it",
			wording.Capitalize(holder(e.Earlier)), wording.Span(late), granted, holder(e.Earlier))
	}
	return fmt.Sprintf("A grant arrived %s after its own lease had ended, so %s", wording.Span(max(0, e.AtMS-e.Later.LeaseEndMS)), early)
}

// overrun says which of the two leases had ended: the holder's or, in the results
// of earlier releases, that of a grant that arrived too late.
func (e Example) overrun(granted, early string) string {
	over, late := e.AtMS-e.Earlier.LeaseEndMS, e.AtMS-e.Later.LeaseEndMS
	switch {
	case over >= 0:
		return fmt.Sprintf("%s worked on past the end of its lease, and %s %s after that end", wording.Capitalize(holder(e.Earlier)), granted, wording.Span(over))
	case late >= 0:
		return e.expiredGrant(granted, early)
	}
	return fmt.Sprintf("One of the two leases had ended when %s while %s still held it", granted, holder(e.Earlier))
}
