package summary

import (
	"math"
	"slices"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/internal/label"
	"github.com/lockbench/lockbench/internal/lists"
)

// AcrossFsync splits a section's groups into those that differ only in fsync mode.
func AcrossFsync(groups []*Group) [][]*Group {
	return lists.Partition(groups, func(g *Group) label.Label { return label.Label{Place: g.Label.Place, Rest: g.Label.Rest} })
}

// Sets splits a section's groups into sets of at most size, to be plotted
// together. Groups that differ only in fsync mode share a set if they fit.
func Sets(groups []*Group, size int) (sets [][]*Group) {
	for _, alike := range AcrossFsync(groups) {
		for part := range slices.Chunk(alike, size) {
			if last := len(sets) - 1; last >= 0 && len(sets[last])+len(part) <= size {
				sets[last] = append(sets[last], part...)
			} else {
				sets = append(sets, part)
			}
		}
	}
	return sets
}

// Moment is a trial's speed in one stretch of time. P99MS is 0 if no request
// ended in it.
type Moment struct{ StartMS, EndMS, GrantsPerSecond, P99MS float64 }

// OverTime is the trial over time, in at most limit moments. Where intervals
// must share a moment it takes their worst figures, so no stall is smoothed away.
func OverTime(t *result.Trial, limit int) []Moment {
	var moments []Moment
	for run := range slices.Chunk(t.Intervals, max(1, (len(t.Intervals)+limit-1)/limit)) {
		m := Moment{StartMS: run[0].StartMS, EndMS: run[len(run)-1].EndMS, GrantsPerSecond: run[0].GrantsPerSecond}
		for _, interval := range run {
			m.GrantsPerSecond = min(m.GrantsPerSecond, interval.GrantsPerSecond)
			m.P99MS = max(m.P99MS, interval.Acquire.P99)
		}
		moments = append(moments, m)
	}
	return moments
}

// Quantile is one point of a latency spectrum. Nines is its percentile on the
// scale that spreads out the tail: 1 is p90, 2 is p99 and 4 is p99.99.
type Quantile struct{ Nines, MS float64 }

// MedianNines is where the median falls on that scale.
const MedianNines = math.Ln2 / math.Ln10

// Spectrum runs from the median out to p99.99, but stops where there
// are too few samples: p99.9 needs a thousand.
func Spectrum(l result.Latency) ([]Quantile, error) {
	if l.Count == 0 {
		return nil, nil
	}
	h, err := result.HistogramOf(l)
	if err != nil {
		return nil, err
	}
	points := []Quantile{{MedianNines, h.Percentile(50)}}
	for tenths := 4.0; tenths <= 40 && math.Pow(10, tenths/10) <= float64(l.Count); tenths++ {
		nines := tenths / 10
		points = append(points, Quantile{nines, h.Percentile(100 - 100*math.Pow(10, -nines))})
	}
	return points, nil
}
