package plan

import (
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/workloads"
)

type metric struct {
	read func(*result.Trial) float64
	// ms means that the limit is a duration, and floor that more is better.
	ms, floor bool
	// unmeasured says why the trial has no such figure, or "".
	unmeasured func(*result.Trial) string
	// unknown, if set, says why the figure is only a lower bound, or "".
	unknown func(*result.Trial) string
}

func untimed(t *result.Trial) string {
	switch {
	case t.Params.Scripted():
		return "a scripted trial has no load"
	case t.Acquire.Count == 0:
		return "no request ended in the measured window"
	}
	return ""
}

func unwatched(t *result.Trial) string {
	if !t.AvailabilityMeasured {
		return "the lock was not watched for outages"
	}
	return ""
}

func ungranted(t *result.Trial) string {
	if t.Exposure.Grants == 0 && t.Violations == 0 {
		return "no lock was granted"
	}
	return ""
}

// unserved keeps a short timeout from passing for a short wait.
func unserved(percentile float64) func(*result.Trial) string {
	return func(t *result.Trial) string {
		if n := t.Attempts.GaveUp + t.Attempts.NeverStarted; float64(n) > float64(t.Acquire.Count)*(1-percentile/100) {
			return result.Count(n, "request") + " never got the lock"
		}
		return ""
	}
}

func unrecovered(t *result.Trial) string {
	if t.Unrecovered {
		return "it never recovered"
	}
	return ""
}

func wait(percentile float64, read func(result.Latency) float64) metric {
	return metric{ms: true, unmeasured: untimed, unknown: unserved(percentile), read: func(t *result.Trial) float64 { return read(t.Acquire) }}
}

func safetyCount(read func(*result.Trial) int64) metric {
	return metric{unmeasured: ungranted, read: func(t *result.Trial) float64 { return float64(read(t)) }}
}

var metrics = map[string]metric{
	"p50":    wait(50, func(l result.Latency) float64 { return l.P50 }),
	"p90":    wait(90, func(l result.Latency) float64 { return l.P90 }),
	"p95":    wait(95, func(l result.Latency) float64 { return l.P95 }),
	"p99":    wait(99, func(l result.Latency) float64 { return l.P99 }),
	"p99.9":  wait(99.9, func(l result.Latency) float64 { return l.P999 }),
	"p99.99": wait(99.99, func(l result.Latency) float64 { return l.P9999 }),
	"max":    wait(100, func(l result.Latency) float64 { return l.Max }),

	"unavailable": {ms: true, unmeasured: unwatched, unknown: unrecovered, read: func(t *result.Trial) float64 { return t.UnavailableMS }},
	"recovery":    {ms: true, unmeasured: unwatched, unknown: unrecovered, read: func(t *result.Trial) float64 { return t.RecoveryMS }},

	"grants-per-second": {floor: true, unmeasured: untimed, read: func(t *result.Trial) float64 { return t.GrantsPerSecond }},
	"fairness":          {floor: true, unmeasured: untimed, read: func(t *result.Trial) float64 { return t.Fairness }},
	"gave-up":           {unmeasured: untimed, read: func(t *result.Trial) float64 { return float64(t.Attempts.GaveUp + t.Attempts.NeverStarted) }},

	"violations":  safetyCount(func(t *result.Trial) int64 { return t.Violations }),
	"lock-faults": safetyCount((*result.Trial).LockFaults),
	"unexplained": safetyCount(func(t *result.Trial) int64 { return t.Causes[result.Unexplained] }),
	"oversold":    safetyCount(func(t *result.Trial) int64 { return t.Oversold }),
	"leaked-keys": safetyCount(func(t *result.Trial) int64 { return t.LeakedKeys }),

	"fence-regressions": safetyCount(func(t *result.Trial) int64 { return t.FenceRegressions }),
}

// Threshold is a limit on one figure of a trial. Percentiles and max are of the
// acquire latency.
type Threshold struct {
	name, relation, limitText string
	limit                     float64
}

var thresholdSyntax = regexp.MustCompile(`^\s*([^<>=\s]+)\s*(<=|>=|<|>|=)\s*([^<>=]+)$`)

// ParseThreshold reads the likes of "p99<5ms" or "fairness>=0.9". With "=" the
// figure must be that good or better.
func ParseThreshold(text string) (t Threshold, err error) {
	parts := thresholdSyntax.FindStringSubmatch(text)
	if parts == nil {
		return t, fmt.Errorf(`%q is not a threshold; write it like "p99<5ms" or "oversold=0"`, text)
	}
	if t.name, err = Choose("figure", parts[1], slices.Sorted(maps.Keys(metrics))); err != nil {
		return t, err
	}
	m := metrics[t.name]
	t.relation, t.limitText = parts[2], strings.TrimSpace(parts[3])
	if t.relation == "=" && m.floor {
		t.relation = ">="
	} else if t.relation == "=" {
		t.relation = "<="
	}
	if !m.ms {
		t.limit, err = parseFloat(t.limitText, 0, 1e15)
		return t, err
	}
	d, err := workloads.ParseDuration(t.limitText)
	t.limit, t.limitText = result.MS(d), d.String()
	return t, err
}

func (t Threshold) String() string { return t.name + t.relation + t.limitText }

// Samples is how many requests it takes for a few to lie beyond the threshold's
// percentile. It is 0 for any other figure.
func (t Threshold) Samples() int64 { return 3 * t.fewestSamples() }

// fewestSamples is how many requests it takes for one to lie beyond the
// percentile. Of fewer, the percentile is just the longest wait.
func (t Threshold) fewestSamples() int64 {
	percentile, err := strconv.ParseFloat(strings.TrimPrefix(t.name, "p"), 64)
	if err != nil {
		return 0
	}
	return int64(math.Round(1 / (1 - percentile/100)))
}

// Allows reports whether waits are within the threshold, however few they are.
func (t Threshold) Allows(waits result.Latency) bool {
	waits.Count = math.MaxInt32
	return t.Check(&result.Trial{Acquire: waits}).Met
}

// Check holds a trial against the threshold. A miss that was seen stands, even
// in a short or unfinished trial; a pass needs a whole measurement.
func (t Threshold) Check(trial *result.Trial) result.Check {
	m := metrics[t.name]
	if why := m.unmeasured(trial); why != "" {
		return result.Check{Claim: t.String(), Unjudged: true, Observed: t.name + " was not measured: " + why}
	}
	value := m.read(trial)
	check := result.Check{
		Claim:    t.String(),
		Met:      value < t.limit && t.relation[0] == '<' || value > t.limit && t.relation[0] == '>' || value == t.limit && len(t.relation) == 2,
		Observed: t.name + " was " + strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64),
	}
	if m.ms {
		check.Observed += " ms"
	}
	switch {
	case m.unknown != nil && m.unknown(trial) != "" && t.relation[0] == '<':
		check.Met, check.Observed = false, check.Observed+" or more: "+m.unknown(trial)
	case !check.Met:
	case trial.Error != "":
		check.Met, check.Unjudged, check.Observed = false, true, t.name+" was not measured: the trial did not finish"
	case trial.Acquire.Count < t.fewestSamples():
		check.Met, check.Unjudged = false, true
		check.Observed = fmt.Sprintf("%s takes %s, and the trial had %s; raise duration",
			t.name, result.Count(t.fewestSamples(), "request"), result.Digits(float64(trial.Acquire.Count)))
	}
	return check
}

func addThreshold(field func(*Combination) *[]Threshold) func(*Combination, string) error {
	return func(c *Combination, text string) error {
		threshold, err := ParseThreshold(text)
		*field(c) = append(*field(c), threshold)
		return err
	}
}
