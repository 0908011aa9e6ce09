package reports

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/summary"
	"github.com/lockbench/lockbench/internal/wording"
)

// csvOrder is the order of the columns that have been released, which scripts rely
// on. A setting or a metric that is not listed gets a column after these.
var csvOrder = strings.Fields(`
	name scenario variant lock topology fsync options renew fence ack clients instances keys skew hold ttl rate
	arrivals slo fault waiting retry_delay transport node_timeout timeout rtt disk_latency runtime image server
	redis duration warmup seed repetition verdict expected surprise seconds grants grants_per_second fairness
	acquire_p50_ms acquire_p99_ms acquire_p99.9_ms acquire_max_ms hold_p50_ms hold_p99_ms hold_p99.9_ms
	hold_max_ms release_p50_ms release_p99_ms release_p99.9_ms release_max_ms service_p50_ms service_p99_ms
	service_p99.9_ms service_max_ms lag_p50_ms lag_p99_ms lag_p99.9_ms lag_max_ms commands_per_grant
	round_trips_per_grant allocs_per_grant client_cpu server_cpu gave_up never_started attempts_busy
	attempts_timeout attempts_no_quorum attempts_server_error attempts_unknown releases_not_held releases_failed
	violations cause_lease_overrun cause_foreign_release cause_failover cause_lost_write cause_clock_jump
	cause_eviction cause_unexplained checked_grants contended_grants holds_struck oversold fenced_off
	fence_regressions leases_lost leaked_keys unavailable_ms recovery_ms error doubts warnings command challenges
	lock_faults outages trouble replicas cause_not_told cause_expired_grant
	stages store stock commit keys_per_request key_order sold unsold turned_away sold_out_ms peak_backlog drain_ms
	deadlocks cause_release_before_commit broken`)

// CSV writes one row for each trial, under a header that no run changes. What
// was not measured is empty, not 0.
func CSV(w io.Writer, r *result.Results) error {
	header := slices.Clone(csvOrder)
	for _, name := range slices.Sorted(maps.Keys(csvCells(&result.Trial{}))) {
		if !slices.Contains(header, name) {
			header = append(header, name)
		}
	}
	records := [][]string{header}
	for i := range r.Trials {
		cells := csvCells(&r.Trials[i])
		records = append(records, lists.Map(header, func(name string) string { return cells[name] }))
	}
	return csv.NewWriter(w).WriteAll(records)
}

// csvCells returns a trial's row, by the name of each column.
func csvCells(t *result.Trial) map[string]string {
	cells := map[string]string{
		"repetition": strconv.Itoa(t.Repetition),
		"verdict":    csvText(string(t.Verdict)),
		"expected":   csvText(string(t.Expected)),
		"surprise":   csvText(t.Surprise()),
		"error":      csvText(t.Error),
		"broken":     csvText(t.Broken),
		"doubts":     csvText(strings.Join(t.Doubts, "; ")),
		"warnings":   csvText(strings.Join(t.Warnings, "; ")),
		"command":    csvText(t.Command),
		"trouble":    csvText(summary.Trouble(t)),
	}
	for _, s := range t.Params.Settings() {
		cells[csvColumn(s.Name)] = csvText(s.Value)
	}
	for _, m := range metric.All {
		if !m.NoCSV {
			cells[csvColumn(m.Name)] = csvFigure(m.Value(t))
		}
	}
	return cells
}

func csvColumn(name string) string { return strings.ReplaceAll(name, "-", "_") }

func csvFigure(value float64, measured bool) string {
	return wording.When(measured, strconv.FormatFloat(value, 'f', -1, 64))
}

// csvText puts an apostrophe before what a spreadsheet would run as a formula.
func csvText(text string) string {
	text = wording.Printable(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}
