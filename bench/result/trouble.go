package result

import (
	"fmt"
	"slices"
)

// Watched reports whether UnavailableMS and RecoveryMS were measured. Earlier
// releases measured them only under faults, and did not record that they had.
func (t *Trial) Watched() bool {
	return t.AvailabilityMeasured || t.UnavailableMS > 0 || t.RecoveryMS > 0 || !t.Params.Scripted() && len(t.struck()) > 0
}

// struck are the faults that lockbench caused.
func (t *Trial) struck() []Fault { return filter(t.Faults, func(f Fault) bool { return !f.Noticed }) }

// Trouble says what went wrong for the clients of some trials, whatever their
// verdicts: outages, unserved requests, failed releases and errors. It is empty if
// nothing did. Scripts and capacity searches cause trouble on purpose, and are left out.
func Trouble(trials ...*Trial) string {
	var a Attempts
	var requests int64
	var unavailableMS float64
	var unrecovered bool
	trials = filter(trials, func(t *Trial) bool { return !t.Params.Scripted() && t.Params.SLO == "" })
	for _, t := range trials {
		attempts := t.Attempts
		if t.Verdict == Violated {
			attempts.NotHeld = 0 // the violations say it better
		}
		a.Add(attempts)
		requests += max(t.Acquire.Count, t.Grants+attempts.GaveUp+attempts.NeverStarted)
		unavailableMS, unrecovered = max(unavailableMS, t.UnavailableMS), unrecovered || t.Unrecovered
	}
	share := func(n int64) string {
		return fmt.Sprintf("%s (%s%%)", Count(n, "request"), Digits(100*Ratio(float64(n), float64(requests))))
	}
	parts := filter([]string{
		when(unavailableMS > 0, "the lock was unavailable for "+when(len(trials) > 1, "up to ")+Span(unavailableMS)),
		when(unrecovered, "the lock had not recovered by the end"),
		when(a.GaveUp > 0, share(a.GaveUp)+" gave up"),
		when(a.NeverStarted > 0, share(a.NeverStarted)+" never started"),
		when(a.ReleaseFailed > 0, Count(a.ReleaseFailed, "release")+" failed or got no answer"),
		when(a.NotHeld > 0, Count(a.NotHeld, "release")+" found the lock gone"),
		when(a.ServerError+a.Unknown > 0, Count(a.ServerError+a.Unknown, "attempt")+" ended in an error"),
	}, func(part string) bool { return part != "" })
	return list(parts, len(parts))
}

func (t *Trial) troubled() bool { return Trouble(t) != "" }

// trouble is a sentence on what went wrong for the run's clients, or is empty.
func (r *Results) trouble() string {
	troubled := filter(slices.Concat(r.repetitions()...), (*Trial).troubled)
	switch {
	case len(troubled) == 0:
		return ""
	case len(r.Trials) == 1:
		return capitalize(Trouble(troubled...)) + "."
	}
	return fmt.Sprintf("In %d of %s, %s.", len(troubled), Count(len(r.Trials), "trial"), Trouble(troubled...))
}

// harm ranks a group's trouble by the share of its time, requests and releases that
// was lost. Any trouble at all is above 0.
func (g *Group) harm() float64 {
	if Trouble(g.Trials...) == "" {
		return 0
	}
	a := g.Attempts
	return 1 + Ratio(g.UnavailableMS, 1000*g.Trials[0].Seconds) + Ratio(float64(a.GaveUp+a.NeverStarted+a.ReleaseFailed), float64(g.Acquire.Count))
}

func (g *Group) trouble() string {
	return fmt.Sprintf("In %s, %s.", g.Title, Trouble(g.Trials...)) +
		when(g.Attempts.GaveUp+g.Attempts.NeverStarted > 0, " The time that unserved requests waited is in its latency.")
}
