package holdfile

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/lockbench/lockbench/internal/wording"
)

const (
	// maxSpread bounds the samples that are made of counts.
	maxSpread = 1_000_000
	// maxCount bounds one count, so that a file's sum of them fits an int64.
	maxCount = 1e12
)

// bucket is holds that took over from, and at most to. They all took the same time
// if the two are equal.
type bucket struct {
	from, to time.Duration
	count    int64
}

func wholeCount(x float64) (n int64, ok bool) {
	return int64(x), x >= 0 && x <= maxCount && x == math.Trunc(x)
}

// spread sets the times to those of buckets that do not overlap, evenly spaced in each
// and with the last at its top. Of over maxSpread holds it takes evenly spaced ranks,
// the longest among them.
func (s *Samples) spread(buckets []bucket) error {
	slices.SortFunc(buckets, func(a, b bucket) int { return cmp.Or(cmp.Compare(a.to, b.to), cmp.Compare(a.from, b.from)) })
	var total int64
	for _, b := range buckets {
		total += b.count
	}
	if total == 0 {
		return fmt.Errorf("%s counts no holds", s.Source)
	}
	n := min(total, maxSpread)
	if n < total {
		s.Notes = append(s.Notes, "they stand for "+wording.Count(total, "hold"))
	}
	s.Times = make([]time.Duration, n)
	var before int64 // holds in the buckets that have been passed
	for i := range n {
		rank := (i+1)*(total/n) + (i+1)*(total%n)/n
		for rank > before+buckets[0].count {
			before, buckets = before+buckets[0].count, buckets[1:]
		}
		b := buckets[0]
		s.Times[i] = b.from + time.Duration(math.Round(float64(b.to-b.from)*float64(rank-before)/float64(b.count)))
	}
	return nil
}
