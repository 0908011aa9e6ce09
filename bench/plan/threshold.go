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
	// unknown, if set, says why the figure is only a lower bound, or "".
	unknown func(*result.Trial) string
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

var metrics = map[string]metric{
	"p50":    {ms: true, unknown: unserved(50), read: func(t *result.Trial) float64 { return t.Acquire.P50 }},
	"p90":    {ms: true, unknown: unserved(90), read: func(t *result.Trial) float64 { return t.Acquire.P90 }},
	"p95":    {ms: true, unknown: unserved(95), read: func(t *result.Trial) float64 { return t.Acquire.P95 }},
	"p99":    {ms: true, unknown: unserved(99), read: func(t *result.Trial) float64 { return t.Acquire.P99 }},
	"p99.9":  {ms: true, unknown: unserved(99.9), read: func(t *result.Trial) float64 { return t.Acquire.P999 }},
	"p99.99": {ms: true, unknown: unserved(99.99), read: func(t *result.Trial) float64 { return t.Acquire.P9999 }},
	"max":    {ms: true, unknown: unserved(100), read: func(t *result.Trial) float64 { return t.Acquire.Max }},

	"unavailable": {ms: true, unknown: unrecovered, read: func(t *result.Trial) float64 { return t.UnavailableMS }},
	"recovery":    {ms: true, unknown: unrecovered, read: func(t *result.Trial) float64 { return t.RecoveryMS }},

	"grants-per-second": {floor: true, read: func(t *result.Trial) float64 { return t.GrantsPerSecond }},
	"fairness":          {floor: true, read: func(t *result.Trial) float64 { return t.Fairness }},

	"violations":  {read: func(t *result.Trial) float64 { return float64(t.Violations) }},
	"unexplained": {read: func(t *result.Trial) float64 { return float64(t.Causes[result.Unexplained]) }},
	"oversold":    {read: func(t *result.Trial) float64 { return float64(t.Oversold) }},
	"leaked-keys": {read: func(t *result.Trial) float64 { return float64(t.LeakedKeys) }},
	"gave-up":     {read: func(t *result.Trial) float64 { return float64(t.Attempts.GaveUp + t.Attempts.NeverStarted) }},

	"fence-regressions": {read: func(t *result.Trial) float64 { return float64(t.FenceRegressions) }},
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
	if t.relation, t.limitText = parts[2], strings.TrimSpace(parts[3]); t.relation == "=" {
		t.relation = map[bool]string{false: "<=", true: ">="}[m.floor]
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
func (t Threshold) Samples() int64 {
	percentile, err := strconv.ParseFloat(strings.TrimPrefix(t.name, "p"), 64)
	if err != nil {
		return 0
	}
	return int64(math.Round(3 / (1 - percentile/100)))
}

// Check holds a trial against the threshold.
func (t Threshold) Check(trial *result.Trial) result.Check {
	m := metrics[t.name]
	value := m.read(trial)
	check := result.Check{
		Claim:    t.String(),
		Met:      value < t.limit && t.relation[0] == '<' || value > t.limit && t.relation[0] == '>' || value == t.limit && len(t.relation) == 2,
		Observed: t.name + " was " + strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64),
	}
	if m.ms {
		check.Observed += " ms"
	}
	if m.unknown != nil && m.unknown(trial) != "" && t.relation[0] == '<' {
		check.Met, check.Observed = false, check.Observed+" or more: "+m.unknown(trial)
	}
	return check
}

func addThreshold(field func(*Case) *[]Threshold) func(*Case, string) error {
	return func(c *Case, text string) error {
		threshold, err := ParseThreshold(text)
		*field(c) = append(*field(c), threshold)
		return err
	}
}
