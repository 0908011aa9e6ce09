package summary

import (
	"fmt"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/wording"
)

func headline(r *result.Results) string {
	counts := map[result.Outcome]int{}
	for i := range r.Trials {
		counts[r.Trials[i].Outcome()]++
	}
	ran, cut, trouble := len(r.Trials), CutShort(r), runTrouble(r)
	unmet := wording.When(len(FailedSearches(r, result.Unexpected)) > 0, "A capacity search met its objective at no rate.")
	search := wording.Join(" ", unmet, wording.When(len(FailedSearches(r, result.Undecided)) > 0, "A capacity search could not be judged."))
	switch {
	case r.AdviserCutOff():
		return cut
	case r.Advice != nil: // it breaks designs on purpose, so a count of its trials says nothing
		return "The adviser answered: " + wording.Printable(r.Advice.Answer)
	case ran == 0:
		return wording.Join(" ", cut, "There are no results.")
	case counts[result.AsExpected] == ran && search != "":
		return wording.Join(" ", cut, search, trouble)
	case counts[result.AsExpected] == ran && trouble != "":
		return wording.Join(" ", cut, trouble, "No verdict or threshold went against expectation.")
	case counts[result.AsExpected] == ran && ran == 1:
		return wording.Join(" ", cut, "The trial did as expected.")
	case counts[result.AsExpected] == ran:
		return wording.Join(" ", cut, fmt.Sprintf("All %s%s did as expected.", wording.Count(ran, "trial"), wording.When(cut != "", " that ran")))
	}
	part := func(o result.Outcome, what string) string {
		return wording.When(counts[o] > 0, fmt.Sprint(counts[o], " ", what))
	}
	return wording.Join(" ", cut, search, fmt.Sprintf("Of %s, %s.", wording.Count(ran, "trial"), wording.Join(", ",
		part(result.Unexpected, "went against expectation"), part(result.Undecided, "failed or could not be judged"), part(result.AsExpected, "did as expected"))), trouble)
}

// CutShort says how much of the plan ran. It is empty if all of it did.
func CutShort(r *result.Results) string {
	if r.AdviserCutOff() {
		return fmt.Sprintf("The adviser was cut off after %s, with no decision.", wording.Count(len(r.Trials), "trial"))
	}
	return wording.When(len(r.Trials) < r.Planned, fmt.Sprintf("The run was cut short after %d of %s.", len(r.Trials), wording.Count(r.Planned, "trial")))
}
