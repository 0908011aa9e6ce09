package scenario

import (
	"slices"
	"time"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/check"
)

// scheduleClients are in the order of the checker's numbers. The ending's Z is left out,
// since it stops no hold that the steps did not.
var scheduleClients = []string{"A", "B", "C"}

// recordedLease is a lease that does not renew, as a replay's events have it.
type recordedLease struct{ end, ttl time.Duration }

func (l recordedLease) End(_, _ time.Duration) time.Duration { return l.end }
func (l recordedLease) TTL() time.Duration                   { return l.ttl }
func (recordedLease) Renewal(time.Duration) check.Renewal    { return check.Renewal{} }

func fromMS(ms float64) time.Duration { return time.Duration(ms * float64(time.Millisecond)) }

// checkHolds puts a replay's calls through the checker, for the violations and their causes.
func checkHolds(t *result.Trial, ttl time.Duration) {
	var now time.Duration
	checker := check.New(check.Config{Keys: 1, Now: func() time.Duration { return now }, KeyName: func(int) string { return "KEY" }})
	callers := make([]struct {
		check.Request
		asked time.Duration
		last  result.EventKind
	}, len(scheduleClients))
	end := func(i int) {
		if _, contended := checker.End(&callers[i].Request); contended {
			t.Exposure.Contended++
		}
	}
	for _, e := range t.Schedules.LongestRecord() {
		now = fromMS(e.AtMS)
		i := slices.Index(scheduleClients, e.Client)
		if i < 0 {
			continue
		}
		c := &callers[i]
		switch e.Kind {
		case result.EventAcquire:
			c.Client, c.Instance, c.asked = i+1, i+1, now
			checker.Want(&c.Request, 0)
		case result.EventRefused:
			checker.GiveUp(&c.Request)
		case result.EventGranted:
			checker.Grant(&c.Request, c.asked, recordedLease{fromMS(e.LeaseEndMS), ttl}, e.Fence)
			t.Exposure.Grants++
		case result.EventRelease:
			end(i)
		case result.EventReleased:
			checker.Released(&c.Request, !e.NotHeld)
		default:
			continue
		}
		c.last = e.Kind
	}
	// The record of a finding stops at the break, with holds still open.
	for i := range callers {
		if callers[i].last == result.EventGranted {
			end(i)
			checker.Released(&callers[i].Request, false)
		}
	}
	report := checker.Report()
	t.Grants, t.Violations, t.Causes, t.Evidence = t.Exposure.Grants, report.Violations, report.Causes, report.Evidence
}
