package result

import (
	"fmt"
	"math"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Counts decodes the stored histogram, whose values are nanoseconds.
func (l Latency) Counts() (*hdr.Histogram, error) {
	counts, err := hdr.Decode([]byte(l.Encoded))
	if err != nil {
		return nil, fmt.Errorf("damaged histogram: %w", err)
	}
	return counts, nil
}

// histogramOf adds up stored histograms at their own precision. A finer one
// would put each sample at the bottom of its old bucket, and so flatter.
func histogramOf(parts ...Latency) (*Histogram, error) {
	counts, err := parts[0].Counts()
	if err != nil {
		return nil, err
	}
	h := NewHistogram(int(counts.SignificantFigures()))
	for _, part := range parts {
		if err := h.Add(part); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// pool is the latency of all the parts' samples together.
func pool(parts []Latency) (Latency, error) {
	switch parts = filter(parts, func(l Latency) bool { return l.Count > 0 }); len(parts) {
	case 0:
		return Latency{}, nil
	case 1:
		return parts[0], nil
	}
	h, err := histogramOf(parts...)
	if err != nil {
		return Latency{}, err
	}
	return h.Latency()
}

// Quantile is one point of a latency spectrum. Nines is its percentile on the
// scale that spreads out the tail: 1 is p90, 2 is p99 and 4 is p99.99.
type Quantile struct{ Nines, MS float64 }

// MedianNines is where the median falls on that scale.
const MedianNines = math.Ln2 / math.Ln10

// Spectrum runs from the median out to p99.99, but stops where there
// are too few samples: p99.9 needs a thousand.
func (l Latency) Spectrum() ([]Quantile, error) {
	if l.Count == 0 {
		return nil, nil
	}
	h, err := histogramOf(l)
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
