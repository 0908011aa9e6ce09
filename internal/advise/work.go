package advise

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/lockbench/lockbench/internal/wording"
	"github.com/lockbench/lockbench/workloads"
)

// leastRisk is the smallest share that the tail is followed to.
const leastRisk = 1e-12

// work is how long the user's holders take, with a tail past what is known.
type work struct {
	hold    workloads.HoldTime
	samples []time.Duration // sorted; nil if hold was described
	mean    time.Duration
	// known is the share of holds up to which times were given or sampled.
	known float64
}

func newWork(hold workloads.HoldTime, samples []time.Duration) work {
	w := work{hold: hold, known: hold.Pinned()}
	var mean float64
	if n := float64(len(samples)); n > 0 {
		w = work{hold: workloads.SampledHold(samples), samples: slices.Clone(samples), known: n / (n + 1)}
		slices.Sort(w.samples)
		for _, sample := range samples {
			mean += float64(sample) / n
		}
	} else {
		const step = 0.01 // of the normal score
		for score := -7.0; score < 7; score += step {
			mean += float64(hold.Quantile(distuv.UnitNormal.CDF(score))) * distuv.UnitNormal.Prob(score) * step
		}
	}
	w.mean = time.Duration(math.Round(mean))
	return w
}

// Quantile is the time that a share q of the holds do not exceed. Past the
// longest sample it follows the log-normal through that sample and the p90, or
// the median if that gives a longer tail.
func (w work) Quantile(q float64) time.Duration {
	if w.samples == nil || q <= w.known {
		return w.hold.Quantile(q)
	}
	score := distuv.UnitNormal.Quantile
	longest, slope := float64(w.hold.Quantile(1)), 0.0
	for _, from := range []float64{0.5, 0.9} {
		if t := float64(w.hold.Quantile(from)); t > 0 && t < longest {
			slope = max(slope, math.Log(longest/t)/(score(w.known)-score(from)))
		}
	}
	return time.Duration(min(longest*math.Exp(slope*(score(q)-score(w.known))), float64(workloads.MaxDuration)))
}

// Estimate is a predicted share of the holds.
type Estimate struct {
	Share float64
	// Extrapolated means that it lies past the samples or the given percentiles.
	Extrapolated bool
}

func (e Estimate) String() string {
	return Odds(e.Share) + when(e.Extrapolated, " (extrapolated)")
}

// shareOver predicts the share of holds that take longer than t. It is never below
// leastRisk.
func (w work) shareOver(t time.Duration) Estimate {
	low, high := math.Log(leastRisk), 0.0
	for range 50 { // bisect the logarithm of the share
		middle := (low + high) / 2
		if w.Quantile(1-math.Exp(middle)) > t {
			low = middle
		} else {
			high = middle
		}
	}
	return Estimate{math.Exp(high), t > w.Quantile(w.known)}
}

// trialShareOver is the share of a trial's holds that should take longer than t. Trials
// draw from samples as they are, with no tail past them.
func (w work) trialShareOver(t time.Duration) float64 {
	if w.samples == nil {
		return w.shareOver(t).Share
	}
	within, _ := slices.BinarySearch(w.samples, t+1)
	return 1 - float64(within)/float64(len(w.samples))
}

func (w work) String() string {
	if w.samples == nil {
		return w.hold.String()
	}
	return fmt.Sprintf("%s, with a p50 of %s, a p99 of %s and none over %s", wording.Count(len(w.samples), "sample"),
		about(w.hold.Quantile(0.5)), about(w.hold.Quantile(0.99)), span(w.hold.Quantile(1)))
}

// setting is the work as the hold setting takes it. Samples become percentiles,
// so that a command or a plan needs no file beside it.
func (w work) setting() string {
	if w.samples == nil {
		return w.hold.String()
	}
	longest := tidy(w.hold.Quantile(1))
	if tidy(w.samples[0]) == longest {
		return longest.String()
	}
	top := min(99.9999, math.Round(1e4*(100-significant(100*(1-w.known), 2, math.Ceil)))/1e4)
	var fields []string
	for _, percent := range []float64{1, 10, 25, 50, 70, 80, 90, 93, 95, 97, 98, 99, 99.5, 99.9, 99.99} {
		if percent < top {
			fields = append(fields, fmt.Sprintf("p%v=%v", percent, max(time.Nanosecond, tidy(w.hold.Quantile(percent/100)))))
		}
	}
	return fmt.Sprintf("%s p%s=%v max=%[3]v", strings.Join(fields, " "), strconv.FormatFloat(top, 'f', -1, 64), longest)
}
