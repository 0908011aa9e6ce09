package holdfile

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/workloads"
)

// maxOverflow is the share of holds that may lie past a histogram's last bound.
const maxOverflow = 0.01

// exposition finds the text that Prometheus scrapes, even if grep has taken its comments.
var exposition = regexp.MustCompile(`(?m)^\s*(# TYPE \S+ (?i:histogram|summary|counter|gauge|untyped)|[\w:]+\{.*\b(le|quantile)=")`)

// reading is one line of that text.
type reading struct {
	name   string
	labels map[string]string
	value  float64
	line   int
}

// eachReading parses a line at a time, since a whole scrape takes many times its size
// once parsed, and so that a histogram reads the same without its # TYPE line.
func eachReading(text string, visit func(reading) error) error {
	parser := expfmt.NewTextParser(model.UTF8Validation)
	for number, line := range numberedLines(text) {
		if strings.HasPrefix(line, "#") || isRemark(line) {
			continue
		}
		line, _, _ = strings.Cut(line, " # {") // an OpenMetrics exemplar
		families, err := parser.TextToMetricFamilies(strings.NewReader(line + "\n"))
		if malformed, ok := errors.AsType[expfmt.ParseError](err); ok {
			err = errors.New(malformed.Msg)
		}
		if err != nil {
			return fmt.Errorf("line %d is not as Prometheus writes it: %.100w; give the text of /metrics as it is", number, err)
		}
		for name, family := range families {
			metric := family.GetMetric()[0]
			r := reading{name, map[string]string{}, metric.GetUntyped().GetValue(), number}
			for _, label := range metric.GetLabel() {
				r.labels[label.GetName()] = label.GetValue()
			}
			if err := visit(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func readHistogram(text string, where []condition, options Options) (Samples, error) {
	if options.Count != "" {
		return Samples{}, errors.New("a histogram has its own counts; drop --hold-count")
	}
	name, err := chooseHistogram(text, options.Column)
	if err != nil {
		return Samples{}, err
	}
	unit, err := bareUnit(name, options.Unit)
	if err != nil {
		return Samples{}, err
	} else if unit == 0 {
		return Samples{}, fmt.Errorf("histogram %.60q names no unit; add --hold-unit s (or ns, us, ms, min)", name)
	}
	h := histogram{name: name, unit: unit, where: where, series: map[uint64]map[float64]int64{}, labels: map[string]*distinct{}}
	if err := eachReading(text, h.add); err != nil {
		return Samples{}, err
	}
	if err := h.checkLabels(); err != nil {
		return Samples{}, err
	}
	return h.samples()
}

// chooseHistogram returns the name that is wanted, or else the only one.
func chooseHistogram(text, wanted string) (string, error) {
	var names distinct
	var found string
	err := eachReading(text, func(r reading) error {
		if name, isBucket := strings.CutSuffix(r.name, "_bucket"); isBucket && r.labels[model.BucketLabel] != "" {
			names.add(name)
			if wanted == name || wanted == r.name {
				found = name
			}
		}
		return nil
	})
	switch {
	case err != nil || found != "":
		return found, err
	case len(names) == 0:
		return "", errors.New("these metrics have no histogram, whose lines have _bucket and le; " + giveAsPercentiles)
	case wanted != "":
		return "", fmt.Errorf("no histogram is called %.60q; give --hold-column one of %s", wanted, quoted(names))
	case len(names) > 1:
		return "", fmt.Errorf("more than one histogram could be the time of the work; give --hold-column one of %s", quoted(names))
	}
	return names[0], nil
}

// histogram gathers the series of one name that meet the conditions.
type histogram struct {
	name  string
	unit  time.Duration
	where []condition

	// series has the cumulative count at each bound, by the signature of the labels.
	series map[uint64]map[float64]int64
	labels map[string]*distinct
	sum    float64 // of all holds, in unit
}

func (h *histogram) add(r reading) error {
	if slices.ContainsFunc(h.where, func(c condition) bool { return !c.admits(r.labels[c.name]) }) {
		return nil
	}
	if r.name == h.name+"_sum" && !math.IsNaN(r.value) {
		h.sum += r.value
	}
	if r.name != h.name+"_bucket" {
		return nil
	}
	bound, err := strconv.ParseFloat(r.labels[model.BucketLabel], 64)
	if err != nil || !(bound >= 0) {
		return fmt.Errorf("line %d: le=%.60q is not a time", r.line, r.labels[model.BucketLabel])
	}
	count, ok := wholeCount(r.value)
	if !ok {
		return fmt.Errorf("line %d: %v is not a count of holds; give the counters themselves, not their rate", r.line, r.value)
	}
	delete(r.labels, model.BucketLabel)
	signature := model.LabelsToSignature(r.labels)
	if h.series[signature] == nil {
		h.addSeries(signature, r.labels)
	}
	if _, again := h.series[signature][bound]; again {
		return fmt.Errorf("line %d: this bucket is there twice; give one scrape, the latest", r.line)
	}
	h.series[signature][bound] = count
	return nil
}

func (h *histogram) addSeries(signature uint64, labels map[string]string) {
	for name := range labels {
		if h.labels[name] == nil && len(h.labels) < maxColumns {
			h.labels[name] = new(distinct)
			if len(h.series) > 0 {
				h.labels[name].add("") // as the series before had it
			}
		}
	}
	for name, values := range h.labels {
		values.add(labels[name])
	}
	h.series[signature] = map[float64]int64{}
}

// checkLabels refuses to pool series that the conditions do not speak of.
func (h *histogram) checkLabels() error {
	if len(h.series) == 0 {
		return fmt.Errorf("no series of %.60q meets --hold-where; check the names and values of its labels", h.name)
	}
	for _, c := range h.where {
		if h.labels[c.name] == nil && c.value != "" {
			return fmt.Errorf("--hold-where: %.60q has no label %.60q", h.name, c.name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(h.labels)) {
		values := *h.labels[name]
		if len(values) > 1 && !slices.ContainsFunc(h.where, func(c condition) bool { return c.name == name }) {
			return fmt.Errorf("the series of %.60q differ in label %.60q (%s); %s", h.name, name, quoted(values), askWhere(name))
		}
	}
	return nil
}

// pooled returns the bounds, of which the last is infinite, and the holds that each
// has beyond the one before.
func (h *histogram) pooled() (bounds []float64, counts []int64, err error) {
	for _, series := range h.series {
		own := slices.Sorted(maps.Keys(series))
		if bounds == nil {
			bounds, counts = own, make([]int64, len(own))
		}
		switch {
		case len(own) < 2 || !math.IsInf(own[len(own)-1], 1):
			return nil, nil, fmt.Errorf(`a series of %.60q lacks its bounds or its le="+Inf" bucket; give all of its lines`, h.name)
		case !slices.Equal(own, bounds):
			return nil, nil, fmt.Errorf("the series of %.60q have different buckets; choose one with --hold-where", h.name)
		}
		var below int64
		for i, bound := range bounds {
			if series[bound] < below {
				return nil, nil, fmt.Errorf(`the count of %.60q falls at le="%v", but each bucket includes those before it; give one scrape as it is`, h.name, bound)
			}
			counts[i], below = counts[i]+series[bound]-below, series[bound]
		}
	}
	return bounds, counts, nil
}

func (h *histogram) samples() (Samples, error) {
	bounds, counts, err := h.pooled()
	if err != nil {
		return Samples{}, err
	}
	s := Samples{Source: fmt.Sprintf("histogram %.60q", h.name), Notes: []string{"spread evenly in each bucket"}}
	last := len(bounds) - 1
	if counts[last] > 0 {
		if bounds[last], err = h.overflowBound(bounds[:last], counts); err != nil {
			return Samples{}, err
		}
	}
	var buckets []bucket
	for i, bound := range bounds {
		if counts[i] == 0 {
			continue
		}
		if bound*float64(h.unit) > float64(workloads.MaxDuration) {
			return Samples{}, fmt.Errorf("%s reaches over the limit of %v; check the unit, and --hold-column", s.Source, workloads.MaxDuration)
		}
		b := bucket{to: h.duration(bound), count: counts[i]}
		if i > 0 {
			b.from = h.duration(bounds[i-1])
		}
		if i == last {
			s.Notes = append(s.Notes, fmt.Sprintf("%s past the last bound, %v, taken to end by %v", wording.Count(b.count, "hold"), b.from, b.to))
		}
		buckets = append(buckets, b)
	}
	err = s.spread(buckets)
	return s, err
}

func (h *histogram) duration(bound float64) time.Duration {
	return time.Duration(math.Round(bound * float64(h.unit)))
}

// overflowBound estimates the end of the bucket past the finite bounds. It is one more
// step like the last, or further if the sum proves that its holds took longer.
func (h *histogram) overflowBound(finite []float64, counts []int64) (float64, error) {
	top, overflow := finite[len(finite)-1], float64(counts[len(finite)])
	total, unexplained := overflow, h.sum
	for i, bound := range finite {
		total += float64(counts[i])
		unexplained -= float64(counts[i]) * bound
	}
	if overflow > maxOverflow*total {
		return 0, fmt.Errorf("%s%% of the holds in %.60q are past its last bound, le=\"%v\", so their times are unknown; add longer buckets, or %s",
			wording.Digits(100*overflow/total), h.name, top, giveAsPercentiles)
	}
	step := 2.0
	if len(finite) > 1 && finite[len(finite)-2] > 0 {
		step = top / finite[len(finite)-2]
	}
	return max(top*step, 2*unexplained/overflow-top), nil
}
