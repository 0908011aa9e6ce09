package result

import (
	"cmp"
	"fmt"
	"slices"
)

// Case is one sampled violation, with the trial that it came from.
type Case struct {
	Violation
	Group *Group
	Trial *Trial
	// Repeat is true if an earlier case has the same group and cause.
	Repeat bool
}

// Cases picks at most limit of the sampled violations, and says how many there
// are. Each group's first of each cause comes before any group's second, and
// within such a round the unexpected come first, and last the probes and the
// control, which has no lock.
func (s *Summary) Cases(limit int) (cases []Case, sampled int) {
	type ranked struct {
		Case
		round int
	}
	var all []ranked
	for _, g := range s.Groups {
		seen := map[Cause]int{}
		for _, t := range g.Trials {
			for _, v := range t.Evidence {
				all = append(all, ranked{Case{v, g, t, seen[v.Cause] > 0}, seen[v.Cause]})
				seen[v.Cause]++
			}
		}
	}
	slices.SortStableFunc(all, func(a, b ranked) int {
		return cmp.Or(cmp.Compare(a.round, b.round), cmp.Compare(b.Group.Outcome, a.Group.Outcome),
			cmp.Compare(a.Group.dullness(), b.Group.dullness()))
	})
	return each(all[:min(limit, len(all))], func(r ranked) Case { return r.Case }), len(all)
}

func (g *Group) dullness() int {
	switch {
	case g.Params.Lock == "none":
		return 2
	case g.probe():
		return 1
	}
	return 0
}

// Command repeats the trial.
func (c Case) Command() string { return Printable(c.Trial.Command) }

// Blamed is the fault that caused the violation, or nil.
func (c Case) Blamed() *Fault {
	if c.Fault < 1 || c.Fault > len(c.Trial.Faults) {
		return nil
	}
	return &c.Trial.Faults[c.Fault-1]
}

// Holder is what reports call the hold's client: "client 3" or "witness 1".
func (h Hold) Holder() string {
	if h.Witness {
		return fmt.Sprintf("witness %d", h.Client)
	}
	return fmt.Sprintf("client %d", h.Client)
}

// Ended reports whether the hold was seen to end.
func (h Hold) Ended() bool { return h.EndedMS != 0 && h.EndedMS >= h.GrantedMS }

// Overlap is the time in which both clients held the key. It is empty if the
// end of either hold was not seen.
func (v Violation) Overlap() (fromMS, toMS float64) {
	if !v.Earlier.Ended() || !v.Later.Ended() {
		return v.AtMS, v.AtMS
	}
	return v.AtMS, max(v.AtMS, min(v.Earlier.EndedMS, v.Later.EndedMS))
}

// Name is the kind of the fault, marked if it was emulated, had no effect, or
// was only seen.
func (f Fault) Name() string {
	name := FaultName(f.Kind)
	if f.Noticed {
		return name + " (seen)"
	}
	return name + when(f.Emulated && name == f.Kind, " (emulated)") + when(!f.TookEffect, " (no effect)")
}

// String is the fault's name and its node.
func (f Fault) String() string {
	return f.Name() + when(f.Node > 0, fmt.Sprintf(" on node %d", f.Node))
}

// Sentence says what happened, in plain words.
func (c Case) Sentence() string {
	first := c.Earlier.Holder()
	granted := fmt.Sprintf("%s was granted key %s", c.Later.Holder(), quote(c.Key))
	left := c.Earlier.LeaseEndMS - c.AtMS
	early := fmt.Sprintf("%s while %s still held it", granted, first) + when(left > 0, fmt.Sprintf(" with %s of its lease left", Span(left)))
	after := ""
	if f := c.Blamed(); f != nil {
		after = " after the " + f.String()
	}
	var text string
	switch c.Cause {
	case LeaseOverrun:
		text = c.overrun(granted, early)
	case NotTold:
		ended := "ended"
		if left <= 0 {
			ended = fmt.Sprintf("had ended %s earlier", Span(-left))
		}
		text = fmt.Sprintf("%s while %s still held it. The lease that the lock was to renew %s, and the lock had not told %[2]s", capitalize(granted), first, ended)
	case ExpiredGrant:
		text = c.expiredGrant(granted, early)
	case ForeignRelease:
		stale := "An earlier holder"
		if c.Releaser != nil {
			stale = capitalize(c.Releaser.Holder())
		}
		text = fmt.Sprintf("%s released a lock that by then belonged to %s, so %s", stale, first, early)
	case Failover:
		text = fmt.Sprintf("A replica that lacked %s's key took over%s, so %s", first, after, early)
	case LostWrite:
		text = fmt.Sprintf("A node came back without %s's key%s, so %s", first, after, early)
	case ClockJump:
		text = fmt.Sprintf("%s's key expired early%s, so %s", capitalize(first), cmp.Or(after, " after a "+FaultName("clock-jump")), early)
	case Eviction:
		text = fmt.Sprintf("A node that was short of memory evicted %s's key, so %s", first, early)
	default:
		text = "For no reason that the evidence shows, " + early
		if c.Trial.Params.Lock == "none" {
			text = fmt.Sprintf("With no lock to stop it, %s while %s still held it", granted, first)
		}
	}
	from, to := c.Overlap()
	return text + when(to > from, "; both held it for "+Span(to-from)) + "."
}

// expiredGrant says which of the two grants came after the end of its own lease.
func (c Case) expiredGrant(granted, early string) string {
	if late := c.Earlier.GrantedMS - c.Earlier.LeaseEndMS; late >= 0 {
		return fmt.Sprintf("%s was given a lease that had ended %s earlier, so %s while %s still held it",
			capitalize(c.Earlier.Holder()), Span(late), granted, c.Earlier.Holder())
	}
	return fmt.Sprintf("A grant arrived %s after its own lease had ended, so %s", Span(max(0, c.AtMS-c.Later.LeaseEndMS)), early)
}

// overrun says which of the two leases had ended: the holder's or, in the results
// of earlier releases, that of a grant that arrived too late.
func (c Case) overrun(granted, early string) string {
	over, late := c.AtMS-c.Earlier.LeaseEndMS, c.AtMS-c.Later.LeaseEndMS
	switch {
	case over >= 0:
		return fmt.Sprintf("%s worked on past the end of its lease, and %s %s after that end", capitalize(c.Earlier.Holder()), granted, Span(over))
	case late >= 0:
		return c.expiredGrant(granted, early)
	}
	return fmt.Sprintf("One of the two leases had ended when %s while %s still held it", granted, c.Earlier.Holder())
}
