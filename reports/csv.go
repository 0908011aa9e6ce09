package reports

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
)

// CSV writes one row for each trial, under a header that no run changes. What
// was not measured is empty, not 0.
func CSV(w io.Writer, r *result.Results) error {
	records := [][]string{newCSVRow(&result.Trial{}).names}
	for i := range r.Trials {
		records = append(records, newCSVRow(&r.Trials[i]).values)
	}
	return csv.NewWriter(w).WriteAll(records)
}

type csvRow struct{ names, values []string }

func (r *csvRow) add(name, value string) {
	r.names = append(r.names, strings.ReplaceAll(name, "-", "_"))
	r.values = append(r.values, value)
}

// text puts an apostrophe before what a spreadsheet would run as a formula.
func (r *csvRow) text(name, value string) {
	value = result.Printable(value)
	if strings.IndexAny(strings.TrimSpace(value), "=+-@") == 0 {
		value = "'" + value
	}
	r.add(name, value)
}

func (r *csvRow) count(name string, n int64) { r.add(name, strconv.FormatInt(n, 10)) }

func (r *csvRow) figure(name string, v float64, measured bool) {
	if measured {
		r.add(name, strconv.FormatFloat(v, 'f', -1, 64))
	} else {
		r.add(name, "")
	}
}

func newCSVRow(t *result.Trial) *csvRow {
	row := &csvRow{}
	for _, s := range t.Params.Settings() {
		row.text(s.Name, s.Value)
	}
	row.count("repetition", int64(t.Repetition))
	row.text("verdict", string(t.Verdict))
	row.text("expected", string(t.Expected))
	row.text("surprise", t.Surprise())
	row.speed(t)
	row.safety(t)
	row.text("error", t.Error)
	row.text("doubts", strings.Join(t.Doubts, "; "))
	row.text("warnings", strings.Join(t.Warnings, "; "))
	row.text("command", t.Command)
	row.count("challenges", t.Exposure.Challenges)
	row.count("lock_faults", t.LockFaults())
	row.figure("outages", float64(len(t.Outages)), t.AvailabilityMeasured)
	row.text("trouble", result.Trouble(t))
	row.moveLast("replicas", "cause_not_told", "cause_expired_grant")
	return row
}

// moveLast keeps columns that a later release added from shifting the others.
func (r *csvRow) moveLast(names ...string) {
	for _, name := range names {
		i := slices.Index(r.names, name)
		value := r.values[i]
		r.names, r.values = slices.Delete(r.names, i, i+1), slices.Delete(r.values, i, i+1)
		r.add(name, value)
	}
}

func (r *csvRow) speed(t *result.Trial) {
	timed := t.Timed()
	r.figure("seconds", t.Seconds, timed)
	r.figure("grants", float64(t.Grants), timed)
	r.figure("grants_per_second", t.GrantsPerSecond, timed)
	r.figure("fairness", t.Fairness, timed)
	for _, l := range latencies(t) {
		measured := timed && l.Count > 0
		r.figure(l.name+"_p50_ms", l.P50, measured)
		r.figure(l.name+"_p99_ms", l.P99, measured)
		r.figure(l.name+"_p99.9_ms", l.P999, measured)
		r.figure(l.name+"_max_ms", l.Max, measured)
	}
	c := t.Cost
	r.figure("commands_per_grant", c.CommandsPerGrant, timed && c.CommandsPerGrant > 0)
	r.figure("round_trips_per_grant", c.RoundTripsPerGrant, timed && c.RoundTripsPerGrant > 0)
	r.figure("allocs_per_grant", c.AllocsPerGrant, timed)
	r.figure("client_cpu", c.ClientCPU, timed)
	r.figure("server_cpu", c.ServerCPU, timed && c.ServerCPU > 0)
	a := t.Attempts
	r.count("gave_up", a.GaveUp)
	r.count("never_started", a.NeverStarted)
	r.count("attempts_busy", a.Busy)
	r.count("attempts_timeout", a.Timeout)
	r.count("attempts_no_quorum", a.NoQuorum)
	r.count("attempts_server_error", a.ServerError)
	r.count("attempts_unknown", a.Unknown)
	r.count("releases_not_held", a.NotHeld)
	r.count("releases_failed", a.ReleaseFailed)
}

func (r *csvRow) safety(t *result.Trial) {
	r.count("violations", t.Violations)
	for _, cause := range result.Causes {
		r.count("cause_"+string(cause), t.Causes[cause])
	}
	r.count("checked_grants", t.Exposure.Grants)
	r.count("contended_grants", t.Exposure.Contended)
	r.count("holds_struck", t.Exposure.Struck)
	r.count("oversold", t.Oversold)
	r.count("fenced_off", t.FencedOff)
	r.count("fence_regressions", t.FenceRegressions)
	r.count("leases_lost", t.LeasesLost)
	r.count("leaked_keys", t.LeakedKeys)
	r.figure("unavailable_ms", t.UnavailableMS, t.Watched())
	r.figure("recovery_ms", t.RecoveryMS, t.Watched())
}

type namedLatency struct {
	name string
	result.Latency
}

func latencies(t *result.Trial) []namedLatency {
	return []namedLatency{{"acquire", t.Acquire}, {"hold", t.Hold}, {"release", t.Release}, {"service", t.Service}, {"lag", t.Lag}}
}
