package scenario

import (
	"fmt"
	"strconv"
	"time"

	"github.com/lockbench/lockbench/bench/result"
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
