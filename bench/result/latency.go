package result

import (
	"fmt"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

// Latency summarises a histogram, in milliseconds, and stores it whole.
// Percentiles are the top of their bucket, so they never flatter; Max is exact.
type Latency struct {
	Count int64   `json:"count"`
	Mean  float64 `json:"mean"`
	P50   float64 `json:"p50"`
	P90   float64 `json:"p90"`
	P95   float64 `json:"p95"`
	P99   float64 `json:"p99"`
	P999  float64 `json:"p99.9"`
	P9999 float64 `json:"p99.99"`
	Max   float64 `json:"max"`
	// Encoded is the histogram of nanoseconds in HdrHistogram's compressed V2
	// form, as base64.
	Encoded string `json:"histogram,omitempty"`
}

// MS converts to the unit of results.
func MS(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// topBucket is about 13 days, far past the longest trial. A larger sample is
// counted there, and Max keeps its true value.
const topBucket = 1 << 50

// Histogram records durations. It is not safe for concurrent use.
type Histogram struct {
	counts *hdr.Histogram
	max    time.Duration
}

// NewHistogram keeps the given number of significant digits, from 1 to 5.
func NewHistogram(digits int) *Histogram {
	return &Histogram{counts: hdr.New(1, topBucket, digits)}
}

// Record adds a sample. None is ever dropped.
func (h *Histogram) Record(d time.Duration) {
	h.max = max(h.max, d)
	_ = h.counts.RecordValue(min(max(int64(d), 0), topBucket)) // in range, so it cannot fail
}

// Add merges a stored histogram into h.
func (h *Histogram) Add(l Latency) error {
	if l.Count == 0 {
		return nil
	}
	counts, err := hdr.Decode([]byte(l.Encoded))
	if err != nil {
		return fmt.Errorf("damaged histogram: %w", err)
	}
	// A finer histogram would put each sample at the bottom of its old bucket.
	if counts.SignificantFigures() != h.counts.SignificantFigures() {
		return fmt.Errorf("damaged histogram: it has %d digits, not %d", counts.SignificantFigures(), h.counts.SignificantFigures())
	}
	if dropped := h.counts.Merge(counts); dropped > 0 || counts.TotalCount() != l.Count {
		return fmt.Errorf("damaged histogram: it does not hold the %d samples that it should", l.Count)
	}
	h.max = max(h.max, time.Duration(l.Max*float64(time.Millisecond)+0.5))
	return nil
}

// Percentile returns, in milliseconds, the least value that p percent of the
// samples do not exceed.
func (h *Histogram) Percentile(p float64) float64 {
	n := float64(h.counts.TotalCount())
	if n == 0 {
		return 0
	}
	// The library rounds the rank to the nearest, which can leave out the one
	// slow sample of a short trial. Round it up instead.
	rank := max(1, float64(int64(p/100*n+1-1e-6)))
	return MS(min(time.Duration(h.counts.ValueAtPercentile(100*rank/n)), h.max))
}

// Latency summarises and encodes h.
func (h *Histogram) Latency() (Latency, error) {
	if h.counts.TotalCount() == 0 {
		return Latency{}, nil
	}
	encoded, err := h.counts.EncodeV2()
	if err != nil {
		return Latency{}, fmt.Errorf("encode histogram: %w", err)
	}
	return Latency{
		Count: h.counts.TotalCount(), Mean: MS(time.Duration(h.counts.Mean())),
		P50: h.Percentile(50), P90: h.Percentile(90), P95: h.Percentile(95), P99: h.Percentile(99),
		P999: h.Percentile(99.9), P9999: h.Percentile(99.99), Max: MS(h.max), Encoded: string(encoded),
	}, nil
}

// Counts decodes the stored histogram, whose values are nanoseconds.
func (l Latency) Counts() (*hdr.Histogram, error) {
	counts, err := hdr.Decode([]byte(l.Encoded))
	if err != nil {
		return nil, fmt.Errorf("damaged histogram: %w", err)
	}
	return counts, nil
}

// HistogramOf adds up one or more stored histograms at their own precision.
// A finer one would put each sample at the bottom of its old bucket, and so
// understate the latency.
func HistogramOf(parts ...Latency) (*Histogram, error) {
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
