package workloads

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// HoldTime is how long a holder works. The zero value is no time at all.
type HoldTime struct {
	fixed time.Duration
	// points pin a distribution. Between and beyond them the logarithm of the
	// time is linear in the normal score, so two points make a log-normal.
	points []point
	limit  time.Duration // of a distribution; 0 is MaxDuration
	// samples, sorted, are drawn from as they are.
	samples []time.Duration
}

type point struct {
	percent float64
	score   float64 // of percent, in the standard normal distribution
	time    time.Duration
}

// FixedHold always lasts d.
func FixedHold(d time.Duration) HoldTime { return HoldTime{fixed: d} }

// SampledHold draws from measured times.
func SampledHold(samples []time.Duration) HoldTime {
	sorted := slices.Clone(samples)
	slices.Sort(sorted)
	return HoldTime{samples: sorted}
}

// ParseDuration is time.ParseDuration for users: it allows a space before the
// unit and any letter case, refuses negatives, and says what is wrong.
func ParseDuration(text string) (time.Duration, error) {
	compact := strings.ToLower(strings.Join(strings.Fields(text), ""))
	d, err := time.ParseDuration(compact)
	if err != nil {
		if _, err := strconv.ParseFloat(compact, 64); err == nil {
			return 0, fmt.Errorf("%q needs a unit, as in %[2]sms or %[2]ss", text, compact)
		}
		return 0, fmt.Errorf("%q is not a duration; write it like 500us, 20ms, 1.5s or 2m", text)
	}
	if d < 0 {
		return 0, fmt.Errorf("%q is negative", text)
	}
	if d > MaxDuration {
		return 0, fmt.Errorf("%q is over the limit of %v", text, MaxDuration)
	}
	return d, nil
}

// ParseHold reads "0", a duration, or two or more percentiles with an optional
// cap, such as "p50=2ms p99=40ms max=1s".
func ParseHold(text string) (HoldTime, error) {
	if !strings.Contains(text, "=") {
		d, err := ParseDuration(text)
		return FixedHold(d), err
	}
	var h HoldTime
	for field := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(text, ", ", " "))) {
		name, value, _ := strings.Cut(field, "=")
		percent, err := strconv.ParseFloat(strings.TrimPrefix(name, "p"), 64)
		if name != "max" && (err != nil || name[0] != 'p' || !(percent >= 0.0001 && percent <= 99.9999)) {
			return HoldTime{}, fmt.Errorf("%q is not a percentile; write it like p50=2ms p99=40ms max=1s", field)
		}
		d, err := ParseDuration(value)
		if err != nil {
			return HoldTime{}, fmt.Errorf("%s: %w", name, err)
		}
		switch {
		case d == 0:
			return HoldTime{}, fmt.Errorf("%s must be more than 0", name)
		case name == "max":
			h.limit = d
		default:
			h.points = append(h.points, point{percent, normalScore(percent / 100), d})
		}
	}
	slices.SortFunc(h.points, func(a, b point) int { return cmp.Compare(a.percent, b.percent) })
	return h, h.checkPoints()
}

func (h HoldTime) checkPoints() error {
	if len(h.points) < 2 {
		return errors.New("a distribution needs two percentiles or more, as in p50=2ms p99=40ms")
	}
	for i, p := range h.points[1:] {
		before := h.points[i]
		if p.score <= before.score {
			return fmt.Errorf("p%v is given twice", p.percent)
		}
		if p.time < before.time {
			return fmt.Errorf("p%v cannot be shorter than p%v", p.percent, before.percent)
		}
	}
	if last := h.points[len(h.points)-1]; h.limit > 0 && h.limit < last.time {
		return fmt.Errorf("max cannot be shorter than p%v", last.percent)
	}
	return nil
}

func normalScore(q float64) float64 { return math.Sqrt2 * math.Erfinv(2*q-1) }

// String is what ParseHold reads, unless the hold time is sampled.
func (h HoldTime) String() string {
	switch {
	case len(h.samples) > 0:
		return fmt.Sprintf("%d samples, p50=%v p99=%v max=%v", len(h.samples), h.Quantile(0.5), h.Quantile(0.99), h.Quantile(1))
	case h.points == nil && h.fixed == 0:
		return "0"
	case h.points == nil:
		return h.fixed.String()
	}
	var fields []string
	for _, p := range h.points {
		fields = append(fields, fmt.Sprintf("p%s=%v", strconv.FormatFloat(p.percent, 'f', -1, 64), p.time))
	}
	if h.limit > 0 {
		fields = append(fields, "max="+h.limit.String())
	}
	return strings.Join(fields, " ")
}

// Sample draws one hold time.
func (h *HoldTime) Sample(source *rand.Rand) time.Duration {
	switch {
	case len(h.samples) > 0:
		return h.samples[source.IntN(len(h.samples))]
	case h.points != nil:
		return h.atScore(source.NormFloat64())
	}
	return h.fixed
}

// Quantile is the time that a share q of the holds, from 0 to 1, do not exceed.
func (h HoldTime) Quantile(q float64) time.Duration {
	switch {
	case len(h.samples) > 0:
		return h.samples[max(0, int(math.Ceil(q*float64(len(h.samples))))-1)]
	case h.points != nil:
		return h.atScore(max(-10, min(10, normalScore(q))))
	}
	return h.fixed
}

// Pinned is the share of the holds, from 0 to 1, up to which Quantile was given.
// Past it, Quantile extrapolates.
func (h HoldTime) Pinned() float64 {
	if h.points == nil {
		return 1
	}
	return h.points[len(h.points)-1].percent / 100
}

func (h *HoldTime) atScore(score float64) time.Duration {
	i := 1
	for i < len(h.points)-1 && h.points[i].score < score {
		i++
	}
	a, b := h.points[i-1], h.points[i]
	ns := float64(a.time) * math.Pow(float64(b.time)/float64(a.time), (score-a.score)/(b.score-a.score))
	return time.Duration(math.Round(min(ns, float64(cmp.Or(h.limit, MaxDuration)))))
}
