package summary

import (
	"fmt"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/stats"
	"github.com/lockbench/lockbench/internal/wording"
)

// Trouble says what went wrong for the clients of some trials, whatever their
// verdicts: outages, unserved requests, failed releases and errors. It is empty if
// nothing did. Scripts and capacity searches cause trouble on purpose, and are left out.
func Trouble(trials ...*result.Trial) string {
	var a result.Attempts
	var requests int64
	var unavailableMS float64
	var unrecovered bool
	trials = lists.Filter(trials, func(t *result.Trial) bool { return !t.Params.Scripted() && t.Params.SLO == "" })
	for _, t := range trials {
		attempts := t.Attempts
		if t.Verdict == result.Violated {
			attempts.NotHeld = 0 // the violations already report the lost locks
		}
		a.Add(attempts)
		requests += max(t.Acquire.Count, t.Grants+attempts.GaveUp+attempts.NeverStarted)
		unavailableMS = max(unavailableMS, t.UnavailableMS)
		unrecovered = unrecovered || t.Unrecovered
	}
	share := func(n int64) string {
		return fmt.Sprintf("%s (%s%%)", wording.Count(n, "request"), wording.Digits(100*stats.Ratio(float64(n), float64(requests))))
	}
	parts := lists.Filter([]string{
		wording.When(unavailableMS > 0, "the lock was unavailable for "+wording.When(len(trials) > 1, "up to ")+wording.Span(unavailableMS)),
		wording.When(unrecovered, "the lock had not recovered by the end"),
		wording.When(a.GaveUp > 0, share(a.GaveUp)+" gave up"),
		wording.When(a.NeverStarted > 0, share(a.NeverStarted)+" never started"),
		wording.When(a.ReleaseFailed > 0, wording.Count(a.ReleaseFailed, "release")+" failed or got no answer"),
		wording.When(a.NotHeld > 0, wording.Count(a.NotHeld, "release")+" found the lock gone"),
		wording.When(a.ServerError+a.Unknown > 0, wording.Count(a.ServerError+a.Unknown, "attempt")+" ended in an error"),
		wording.When(a.NoQuorum > 0, wording.Count(a.NoQuorum, "attempt")+" reached no quorum"),
		// A request that gives up can end with an attempt that its timeout cut short.
		wording.When(a.Timeout > a.GaveUp, wording.Count(a.Timeout, "attempt")+" timed out"),
	}, func(part string) bool { return part != "" })
	return wording.List(parts, len(parts))
}

// runTrouble is a sentence on what went wrong for the run's clients, or is empty.
func runTrouble(r *result.Results) string {
	troubled := lists.Filter(slices.Concat(r.Repetitions()...), func(t *result.Trial) bool { return Trouble(t) != "" })
	switch {
	case len(troubled) == 0:
		return ""
	case len(r.Trials) == 1:
		return wording.Capitalize(Trouble(troubled...)) + "."
	}
	return fmt.Sprintf("In %d of %s, %s.", len(troubled), wording.Count(len(r.Trials), "trial"), Trouble(troubled...))
}

// harm ranks a group's trouble by the share of its time, requests and releases that
// was lost. Any trouble at all is above 0.
func (g *Group) harm() float64 {
	if Trouble(g.Trials...) == "" {
		return 0
	}
	a := g.Attempts
	return 1 + stats.Ratio(g.UnavailableMS, 1000*g.Trials[0].Seconds) + stats.Ratio(float64(a.GaveUp+a.NeverStarted+a.ReleaseFailed), float64(g.Acquire.Count))
}

func (g *Group) trouble() string {
	return fmt.Sprintf("In %s, %s.", g.Title, Trouble(g.Trials...)) +
		wording.When(g.Attempts.GaveUp+g.Attempts.NeverStarted > 0, " The time that unserved requests waited is in its latency.")
}
