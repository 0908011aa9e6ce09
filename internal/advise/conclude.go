package advise

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/wording"
)

// conclude puts the findings into words.
func (a *Adviser) conclude(advice *Advice) (err error) {
	advice.Curve = a.curve()
	if a.scale > 1 {
		advice.Notes = append(advice.Notes, fmt.Sprintf("To get enough requests, trials ran %d times your rate on %[1]d times your keys. "+
			"Each key had your load, and the servers had more.", a.scale))
	}
	if a.work.samples != nil {
		advice.Notes = append(advice.Notes, "Trials drew from your samples. Commands and the plan give them as percentiles, so that they need no file.")
	}
	undecided := lists.Filter(advice.Options, func(o Option) bool { return o.Status == Undecided })
	switch choice := advice.Choice; {
	case choice != nil:
		advice.Headline = choice.headline()
		if len(undecided) > 0 {
			advice.Notes = append(advice.Notes, fmt.Sprintf("It may not be the cheapest: %v was left undecided (%s).", undecided[0].Design, undecided[0].Reason))
		}
		choice.Facts, advice.Risks = a.facts(choice), a.risks(advice)
		choice.Survives, choice.Uncovered = a.coverage(choice)
		choice.Config = a.config(choice)
		choice.Plan, err = choice.plan()
	case len(undecided) > 0:
		advice.Outcome, advice.Headline = result.Undecided, "No decision: "+wording.Count(len(undecided), "option")+" could not be judged."
		advice.Next = []string{fmt.Sprintf("The cheapest of them is %v: %s.", undecided[0].Design, undecided[0].Reason)}
	default:
		advice.Outcome, advice.Headline, advice.Next = result.Unexpected, "Nothing meets these demands.", a.relaxations(advice.Options)
		if advice.WayOut != nil && advice.WayOut.Works {
			advice.Headline = "No lock meets these demands, since a key is too hot. An atomic update, with no lock, kept up."
		}
		if slices.ContainsFunc(a.demands.Survive, needsFence) && advice.WayOut == nil && !slices.ContainsFunc(advice.Options, failedThoughFenced) {
			advice.Next = append(advice.Next, "Or take fencing tokens from a sequence in the database that the lock guards, so that Redis keeps no counter. "+
				"That was not measured.")
		}
	}
	return err
}

// failedThoughFenced reports whether an option failed for a reason that no other source
// of tokens would cure.
func failedThoughFenced(o Option) bool {
	return o.Design.Fence && o.gap.why == "" && (o.demand != demandSLO || o.Design.Fsync == containers.FsyncOff)
}
