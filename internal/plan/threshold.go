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
	"github.com/lockbench/lockbench/internal/metric"
	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/workloads"
)

// thresholdMetrics has the metrics that a threshold can name.
var thresholdMetrics = func() map[string]metric.Metric {
	named := map[string]metric.Metric{}
	for _, m := range metric.All {
		if m.Threshold != "" {
			named[m.Threshold] = m
		}
	}
	return named
}()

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
	t.name, err = Choose("figure", parts[1], slices.Sorted(maps.Keys(thresholdMetrics)))
	if err != nil {
		return t, err
	}
	m := thresholdMetrics[t.name]
	t.relation, t.limitText = parts[2], strings.TrimSpace(parts[3])
	if t.relation == "=" && m.HigherIsBetter {
		t.relation = ">="
	} else if t.relation == "=" {
		t.relation = "<="
	}
	if m.Unit != metric.Millis {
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
	percentile := thresholdMetrics[t.name].Percentile
	if percentile == 0 || percentile == 100 {
		return 0
	}
	return int64(math.Round(1 / (1 - percentile/100)))
}

// Allows reports whether waits are within the threshold, however few they are.
func (t Threshold) Allows(waits result.Latency) bool {
	waits.Count = math.MaxInt32
	return t.Check(&result.Trial{Acquire: waits}).Met
}

func (t Threshold) admits(value float64) bool {
	switch t.relation {
	case "<":
		return value < t.limit
	case "<=":
		return value <= t.limit
	case ">":
		return value > t.limit
	}
	return value >= t.limit
}

// Check holds a trial against the threshold. A miss that was seen stands, even
// in a short or unfinished trial; a pass needs a whole measurement.
func (t Threshold) Check(trial *result.Trial) result.Check {
	m := thresholdMetrics[t.name]
	if why := m.WhyUnjudged(trial); why != "" {
		return t.unjudged(t.name + " was not measured: " + why)
	}
	value := m.Read(trial)
	check := result.Check{
		Claim:    t.String(),
		Met:      t.admits(value),
		Observed: t.name + " was " + strconv.FormatFloat(math.Round(value*1000)/1000, 'f', -1, 64),
	}
	if m.Unit == metric.Millis {
		check.Observed += " ms"
	}
	isCeiling := strings.HasPrefix(t.relation, "<")
	if why := m.WhyUnderstated(trial); why != "" && isCeiling {
		check.Met = false
		check.Observed += " or more: " + why
	}
	switch {
	case !check.Met:
		return check
	case trial.Error != "":
		return t.unjudged(t.name + " was not measured: the trial did not finish")
	case trial.Acquire.Count < t.fewestSamples():
		return t.unjudged(fmt.Sprintf("%s takes %s, and the trial had %s; raise duration",
			t.name, wording.Count(t.fewestSamples(), "request"), wording.Digits(float64(trial.Acquire.Count))))
	}
	return check
}

func (t Threshold) unjudged(why string) result.Check {
	return result.Check{Claim: t.String(), Unjudged: true, Observed: why}
}

func addThreshold(field func(*Combination) *[]Threshold) func(*Combination, string) error {
	return func(c *Combination, text string) error {
		threshold, err := ParseThreshold(text)
		*field(c) = append(*field(c), threshold)
		return err
	}
}
